/* The "hdf5" output format: a part holds the datasets /keys and /values, a row for each record. */
#include "base/number.h"
#include "codec/codec.h"
#include "format/formats.h"
#include "format/hdf5/parts.h"
#include "format/parameters.h"
#include "hdf5/file.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

#define CHUNK_ROWS 8192
#define MOST_WAITING_TEXT MIB
#define DEFLATE_LEVEL 4
#define LONGEST_NUMBER 400

const char *const hdf5_column_names[HDF5_COLUMNS] = {"keys", "values"};
static const char *const type_params[HDF5_COLUMNS] = {PARAM_HDF5_KEYS, PARAM_HDF5_VALUES};

/* While it waits, a string is its offset in the column's text. */
union cell {
    int64_t integer;
    double real;
    size_t offset;
    const char *string;
};

_Static_assert(sizeof(union cell) == sizeof(const char *), "cells are written as plain arrays");

struct column {
    faro_type given, stored;
    hid_t type, set;
    ARRAY(union cell) cells;
    struct buffer text;
};

struct record_writer {
    struct hdf5_draft draft;
    struct column columns[HDF5_COLUMNS];
    hsize_t written, waiting;
    bool compresses;
};

/* ---- Parameters ---- */

static int choose_type(struct column *column, size_t index, const struct params *params,
                       struct error *error)
{
    const char *param = type_params[index], *wanted = params_get(params, param);
    column->stored = !wanted                     ? column->given
                     : !strcmp(wanted, "long")   ? FARO_LONG
                     : !strcmp(wanted, "double") ? FARO_DOUBLE
                     : !strcmp(wanted, "text")   ? FARO_TEXT
                                                 : FARO_DEFAULT;
    if (column->stored == FARO_DEFAULT)
        return error_permanent(error, "%s must be text, long or double, not '%s'", param, wanted);
    if (column->stored != column->given && column->given != FARO_TEXT)
        return error_permanent(error, "%s turns text into numbers, but the job's %s are %s", param,
                               hdf5_column_names[index], type_name(column->given));
    return 0;
}

static int configure(struct record_writer *writer, faro_type key_type, faro_type value_type,
                     const struct params *params, struct error *error)
{
    const struct codec *codec;
    writer->columns[0].given = key_type;
    writer->columns[1].given = value_type;
    if (choose_type(&writer->columns[0], 0, params, error) ||
        choose_type(&writer->columns[1], 1, params, error) ||
        codec_for_output(params, &codec, error))
        return -1;
    if (codec && codec->id != CODEC_GZIP && codec->id != CODEC_DEFLATE)
        return error_permanent(error,
                               "HDF5 output can be compressed with gzip, which every reader has, "
                               "but not with %s",
                               codec->name);
    writer->compresses = codec != NULL;
    return 0;
}

static int check_hdf5(const struct output_request *request, struct error *error)
{
    if (options_check_names(hdf5_parameters, "hdf5.", request->params, error))
        return -1;
    struct record_writer writer = {0};
    return configure(&writer, request->key_type, request->value_type, request->params, error)
               ? -1
               : hdf5_load(error);
}

/* ---- Datasets ---- */

static hid_t make_type(faro_type stored)
{
    if (stored != FARO_TEXT)
        return h5.Tcopy(stored == FARO_LONG ? h5.T_NATIVE_INT64 : h5.T_NATIVE_DOUBLE);
    hid_t type = h5.Tcopy(h5.T_C_S1);
    h5.Tset_size(type, H5T_VARIABLE);
    h5.Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

/* A part that is complete before its first write takes only the room of its rows. */
static int create_set(struct record_writer *writer, size_t index, bool is_whole,
                      struct error *error)
{
    struct column *column = &writer->columns[index];
    hsize_t most = is_whole ? writer->waiting : H5S_UNLIMITED, chunk = MIN(most, CHUNK_ROWS);
    hid_t space = h5.Screate_simple(1, &writer->waiting, &most);
    hid_t creation = hdf5_timeless(h5.P_CLS_DATASET_CREATE_ID);
    bool compresses = writer->compresses && chunk;
    if (compresses || !is_whole)
        h5.Pset_chunk(creation, 1, &chunk);
    if (compresses && column->stored != FARO_TEXT)
        h5.Pset_shuffle(creation);
    if (compresses)
        h5.Pset_deflate(creation, DEFLATE_LEVEL);
    column->type = make_type(column->stored);
    column->set = h5.Dcreate2(writer->draft.file, hdf5_column_names[index], column->type, space,
                              H5P_DEFAULT, creation, H5P_DEFAULT);
    int status = column->set < 0 ? hdf5_fail(error, "cannot write %s", writer->draft.path) : 0;
    hdf5_close(creation);
    hdf5_close(space);
    return status;
}

static int append_cells(const struct record_writer *writer, struct column *column,
                        struct error *error)
{
    hsize_t total = writer->written + writer->waiting;
    for (size_t i = 0; column->stored == FARO_TEXT && i < column->cells.count; i++)
        column->cells.items[i].string = column->text.data + column->cells.items[i].offset;
    if (writer->written && h5.Dset_extent(column->set, &total) < 0)
        return hdf5_fail(error, "cannot write %s", writer->draft.path);
    hid_t in_memory = h5.Screate_simple(1, &writer->waiting, NULL);
    hid_t in_file = h5.Dget_space(column->set);
    bool failed = h5.Sselect_hyperslab(in_file, H5S_SELECT_SET, &writer->written, NULL,
                                       &writer->waiting, NULL) < 0 ||
                  h5.Dwrite(column->set, column->type, in_memory, in_file, H5P_DEFAULT,
                            column->cells.items) < 0;
    int status =
        failed ? hdf5_fail(error, "cannot write %s", writer->draft.path) : hdf5_check_io(error);
    hdf5_close(in_file);
    hdf5_close(in_memory);
    return status;
}

static int flush(struct record_writer *writer, bool is_last, struct error *error)
{
    for (size_t i = 0; i < HDF5_COLUMNS; i++) {
        struct column *column = &writer->columns[i];
        if (column->stored == FARO_NONE)
            continue;
        if ((!column->set && create_set(writer, i, is_last, error)) ||
            (writer->waiting && append_cells(writer, column, error)))
            return -1;
        column->cells.count = 0;
        buffer_truncate(&column->text, 0);
    }
    writer->written += writer->waiting;
    writer->waiting = 0;
    return 0;
}

/* ---- Records ---- */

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

static int add_cell(struct column *column, size_t index, faro_bytes bytes, struct error *error)
{
    union cell cell = {.offset = column->text.size};
    int shown = (int)MIN(bytes.size, 100);
    if (column->stored == FARO_NONE)
        return 0;
    if (column->given == FARO_LONG) {
        long_decode(bytes, &cell.integer);
    } else if (column->given == FARO_DOUBLE) {
        double_decode(bytes, &cell.real);
    } else if (column->stored != FARO_TEXT) {
        if (!parse_number(bytes, column->stored, &cell))
            return error_permanent(error, "'%.*s' is not a %s, which %s asks for", shown,
                                   bytes.data, column->stored == FARO_LONG ? "long" : "double",
                                   type_params[index]);
        if (column->stored == FARO_DOUBLE && is_rounded_integer(bytes, cell.real))
            return error_permanent(error,
                                   "a double would turn the integer %.*s into %.0f; %s=long or "
                                   "=text keeps it, and with a decimal point it is rounded",
                                   shown, bytes.data, cell.real, type_params[index]);
    } else if (bytes.size && memchr(bytes.data, '\0', bytes.size)) {
        return error_permanent(error,
                               "one of the %s has a zero byte after '%.*s', which an HDF5 string "
                               "cannot hold; --output-format sequence takes any bytes",
                               hdf5_column_names[index], shown, bytes.data);
    } else {
        buffer_append(&column->text, bytes.data, bytes.size);
        buffer_append(&column->text, "", 1);
    }
    return !column->text.failed && ARRAY_PUSH(&column->cells, cell) ? 0 : error_no_memory(error);
}

static int write_hdf5(struct record_writer *writer, faro_bytes key, faro_bytes value,
                      struct error *error)
{
    struct column *keys = &writer->columns[0], *values = &writer->columns[1];
    bool failed = add_cell(keys, 0, key, error) || add_cell(values, 1, value, error) ||
                  (((writer->written + ++writer->waiting) % CHUNK_ROWS == 0 ||
                    keys->text.size + values->text.size > MOST_WAITING_TEXT) &&
                   flush(writer, false, error));
    writer->draft.failed |= failed;
    return failed ? -1 : 0;
}

static struct record_writer *open_hdf5(const struct output_request *request, struct error *error)
{
    struct record_writer *writer = allocate_zeroed(sizeof *writer, error);
    if (!writer)
        return NULL;
    if (!configure(writer, request->key_type, request->value_type, request->params, error) &&
        !hdf5_create(&writer->draft, request->path, request->scratch, error))
        return writer;
    free(writer);
    return NULL;
}

static int close_hdf5(struct record_writer *writer, uint64_t *size, struct error *error)
{
    struct error later;
    int status = writer->draft.failed ? 0 : flush(writer, true, error);
    for (size_t i = 0; i < HDF5_COLUMNS; i++) {
        struct column *column = &writer->columns[i];
        if (column->set > 0 && h5.Dclose(column->set) < 0 && !status)
            status = hdf5_fail(error, "cannot write %s", writer->draft.path);
        hdf5_close(column->type);
        ARRAY_FREE(&column->cells);
        buffer_free(&column->text);
    }
    writer->draft.failed |= status != 0;
    if (hdf5_finish(&writer->draft, status ? &later : error))
        status = -1;
    *size = writer->draft.size;
    free(writer);
    return status;
}

const struct output_format hdf5_output_format = {
    .name = "hdf5",
    .known_by = (const char *const[]){".h5", ".hdf5", NULL},
    .kind = DATA_ARRAYS,
    .compresses_inside = true,
    .check = check_hdf5,
    .open = open_hdf5,
    .write = write_hdf5,
    .close = close_hdf5,
    .extension = HDF5_PART_EXTENSION,
    .joined_name = HDF5_JOINED_NAME,
    .join = hdf5_join_parts,
};
