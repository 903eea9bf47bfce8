#include "format/hdf5/cells.h"

#include "base/numbers/number.h"
#include "hdf5/file.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

#define DEFLATE_LEVEL 4
#define LONGEST_NUMBER 400
#define PACKED_HEAD 3

static bool parse_number(faro_bytes text, faro_type type, union cell *cell)
{
    char digits[LONGEST_NUMBER + 1], *end;
    if (text.size > LONGEST_NUMBER)
        return false;
    *(char *)mempcpy(digits, text.data, text.size) = '\0';
    errno = 0;
    if (type == FARO_LONG)
        cell->integer = strtoll(digits, &end, 10);
    else
        cell->real = strtod(digits, &end);
    bool overflows = errno && (type == FARO_LONG || isinf(cell->real));
    bool has_digits = end > digits;
    while (isspace((unsigned char)*end))
        end++;
    return has_digits && !overflows && end == digits + text.size;
}

/* Whether text that has been parsed is an integer, and its double is another. */
static bool is_rounded_integer(faro_bytes text, double number)
{
    if (!(fabs(number) >= 0x1p53) || isinf(number))
        return false;
    char given[LONGEST_NUMBER + 1], held[LONGEST_NUMBER + 1];
    *(char *)mempcpy(given, text.data, text.size) = '\0';
    const char *digits = given + strspn(given, " \t\n\v\f\r+-0");
    size_t count = strspn(digits, "0123456789");
    if (digits[count] && !isspace((unsigned char)digits[count]))
        return false;
    return (size_t)snprintf(held, sizeof held, "%.0f", fabs(number)) != count ||
           memcmp(held, digits, count) != 0;
}

int cell_parse(faro_bytes text, faro_type type, const char *param, union cell *cell,
               struct error *error)
{
    int shown = (int)MIN(text.size, 100);
    if (!parse_number(text, type, cell))
        return error_permanent(error, "'%.*s' is not a %s, which %s asks for", shown, text.data,
                               type == FARO_LONG ? "long" : "double", param);
    if (type == FARO_DOUBLE && is_rounded_integer(text, cell->real))
        return error_permanent(error,
                               "a double would turn the integer %.*s into %.0f; %s=long or "
                               "=text keeps it, and with a decimal point it is rounded",
                               shown, text.data, cell->real, param);
    return 0;
}

union cell cell_decode(faro_bytes encoded, faro_type type)
{
    union cell cell = {0};
    if (type == FARO_LONG)
        long_decode(encoded, &cell.integer);
    else
        double_decode(encoded, &cell.real);
    return cell;
}

hid_t cell_type(faro_type type)
{
    if (type != FARO_TEXT)
        return h5.Tcopy(type == FARO_LONG ? h5.T_NATIVE_INT64 : h5.T_NATIVE_DOUBLE);
    hid_t string = h5.Tcopy(h5.T_C_S1);
    h5.Tset_size(string, H5T_VARIABLE);
    h5.Tset_cset(string, H5T_CSET_UTF8);
    return string;
}

hid_t cell_layout(faro_type type, int axes, const hsize_t *chunk, bool compresses)
{
    hid_t creation = hdf5_timeless(h5.P_CLS_DATASET_CREATE_ID);
    if (chunk)
        h5.Pset_chunk(creation, axes, chunk);
    if (compresses && type != FARO_TEXT)
        h5.Pset_shuffle(creation);
    if (compresses)
        h5.Pset_deflate(creation, DEFLATE_LEVEL);
    return creation;
}

static bool take_packed_array(struct packed_array *array, faro_bytes value)
{
    if (value.size < PACKED_HEAD)
        return false;
    array->type = value.data[1] == 'l' ? FARO_LONG : value.data[1] == 'd' ? FARO_DOUBLE : FARO_TEXT;
    array->shape.dimensions = (unsigned char)value.data[2];
    size_t size = (size_t)array->shape.dimensions * sizeof(uint64_t), count = 0;
    if (array->shape.dimensions >= MOST_DIMENSIONS || value.size < PACKED_HEAD + size)
        return false;
    memcpy(array->shape.sizes, value.data + PACKED_HEAD, size);
    array->cells = bytes_after(value, PACKED_HEAD + size);
    for (size_t i = 0; array->type == FARO_TEXT && i < array->cells.size; i++)
        count += !array->cells.data[i];
    if (array->type != FARO_TEXT)
        count = array->cells.size / sizeof(union cell);
    return count && count == shape_cells(&array->shape, 0);
}

int packed_array_open(struct packed_array *array, faro_bytes value, struct error *error)
{
    return take_packed_array(array, value)
               ? 0
               : error_permanent(error, "a value has no cells, or more than %d dimensions",
                                 MOST_DIMENSIONS - 1);
}
