#include "format/hdf5/shaped.h"

#include "format/hdf5/attributes.h"
#include "format/hdf5/parts.h"

#include <math.h>

#define BLOCK_CELLS (MIB / sizeof(union cell))

/* ---- Parameters ---- */

static const char *name_of(const struct params *params)
{
    const char *name = params_get(params, PARAM_HDF5_NAME);
    return name ? name : hdf5_column_names[1];
}

static int parse_fill(const struct shaped_array *array, union cell *fill, struct error *error)
{
    const char *text = params_get(array->request.params, PARAM_HDF5_FILL);
    *fill = (union cell){.real = NAN};
    if (!text || !cell_parse(faro_text(text), array->type, "", fill, error))
        return 0;
    return error_permanent(error,
                           PARAM_HDF5_FILL " must be %s, as the array's values are, not '%s'",
                           array->type == FARO_LONG ? "an integer" : "a number", text);
}

int shaped_begin(struct shaped_array *array, const struct output_request *request, faro_type type,
                 struct error *error)
{
    const struct params *params = request->params;
    const char *keys = params_get(params, PARAM_HDF5_KEYS);
    *array = (struct shaped_array){
        .request = *request,
        .type = type == FARO_TEXT ? FARO_DOUBLE : type,
        .has_numbered_cells = request->key_type == FARO_LONG || (keys && !strcmp(keys, "long")),
        .takes_packed_arrays = params_is_on(params, PARAM_PACKED_ARRAYS)};
    if (shape_from_params(&array->shape, params, error))
        return -1;
    array->store =
        (struct cell_store){.scratch = request->scratch, .size = shape_cells(&array->shape, 0)};
    if (request->key_type != FARO_LONG && request->key_type != FARO_TEXT)
        return error_permanent(error, "with " PARAM_HDF5_SHAPE ", keys say where values belong, so "
                                      "they must be of FARO_LONG, or be indexes as text");
    if (type == FARO_NONE)
        return error_permanent(error, "with " PARAM_HDF5_SHAPE ", the job must have values");
    if (!*name_of(params) || ends_with(name_of(params), "/"))
        return error_permanent(error, PARAM_HDF5_NAME " must name a dataset, and '%s' does not",
                               name_of(params));
    return parse_fill(array, &(union cell){0}, error);
}

void shaped_free(struct shaped_array *array)
{
    cell_store_free(&array->store);
}

/* ---- Records ---- */

static bool is_blank(char letter)
{
    return letter == ' ' || letter == '\t' || letter == '\r';
}

/* Commas and blanks part numbers. Between two commas there is one, though it may be empty. */
static bool cut_number(faro_bytes *list, faro_bytes *number)
{
    const char *at = list->data, *end = at + list->size;
    while (at < end && is_blank(*at))
        at++;
    if (at == end)
        return false;
    *number = bytes_of(at, 0);
    for (; at < end && *at != ',' && !is_blank(*at); at++)
        number->size++;
    while (at < end && is_blank(*at))
        at++;
    at += at < end && *at == ',';
    *list = bytes_of(at, (size_t)(end - at));
    return true;
}

/* Where a record's values go. */
struct stretch {
    uint64_t next;
    uint64_t count; /* that the key asks for, or 0 for any */
};

static int locate_by_number(const struct shaped_array *array, faro_bytes key,
                            struct stretch *stretch, struct error *error)
{
    union cell number = {0};
    if (array->request.key_type == FARO_LONG)
        number = cell_decode(key, FARO_LONG);
    else if (cell_parse(key, FARO_LONG, PARAM_HDF5_KEYS, &number, error))
        return -1;
    *stretch = (struct stretch){.next = (uint64_t)number.integer};
    return 0;
}

static int locate_by_indexes(const struct shaped_array *array, faro_bytes key,
                             struct stretch *stretch, struct error *error)
{
    int64_t indexes[MOST_DIMENSIONS + 1];
    int count = 0;
    bool are_integers = true;
    union cell index = {0};
    for (faro_bytes rest = key, text; count <= MOST_DIMENSIONS && cut_number(&rest, &text);) {
        are_integers &= !cell_parse(text, FARO_LONG, "", &index, error);
        indexes[count++] = index.integer;
    }
    if (!count || !are_integers)
        return error_permanent(error,
                               "the key '%.*s' is no index into the array; that is an integer for "
                               "each dimension, with commas between them",
                               (int)MIN(key.size, 100), key.data);
    stretch->count = shape_cells(&array->shape, count);
    return shape_locate(&array->shape, indexes, count, &stretch->next, error);
}

static int put_cell(struct shaped_array *array, struct stretch *stretch, union cell cell,
                    struct error *error)
{
    uint64_t number = stretch->next++;
    if (number >= array->store.size)
        return error_permanent(error, "cell number %lld lies outside the array's shape, %s",
                               (long long)number, shape_name(&array->shape).text);
    int put = cell_store_put(&array->store, number, cell, error);
    if (!put)
        error_permanent(error, "the array's cell (%s) is written twice; reduce each to one value",
                        shape_name_cell(&array->shape, number).text);
    return put > 0 ? 0 : -1;
}

static int put_packed(struct shaped_array *array, struct stretch *stretch, faro_bytes value,
                      struct error *error)
{
    struct packed_array packed;
    if (packed_array_open(&packed, value, error))
        return -1;
    if (packed.type == FARO_TEXT || (array->store.filled && packed.type != array->type))
        return error_permanent(error, "an array's values must be numbers of one type");
    array->type = packed.type;
    union cell cell;
    for (size_t at = 0; at + sizeof cell <= packed.cells.size; at += sizeof cell) {
        memcpy(&cell, packed.cells.data + at, sizeof cell);
        if (put_cell(array, stretch, cell, error))
            return -1;
    }
    return 0;
}

static uint64_t count_numbers(const struct shaped_array *array, faro_bytes value)
{
    if (array->request.value_type != FARO_TEXT)
        return 1;
    uint64_t count = 0;
    for (faro_bytes text; cut_number(&value, &text);)
        count++;
    return count;
}

int shaped_put(struct shaped_array *array, faro_bytes key, faro_bytes value, struct error *error)
{
    struct stretch stretch = {0};
    if (array->has_numbered_cells ? locate_by_number(array, key, &stretch, error)
                                  : locate_by_indexes(array, key, &stretch, error))
        return -1;
    if (array->takes_packed_arrays && is_packed_array(value))
        return put_packed(array, &stretch, value, error);
    uint64_t count = count_numbers(array, value), wanted = MAX(stretch.count, 1);
    if (stretch.count ? count != wanted : !count)
        return error_permanent(
            error,
            "from the cell (%s) on, a key stands for %llu of the shape %s, but has %llu values",
            shape_name_cell(&array->shape, stretch.next).text, (unsigned long long)wanted,
            shape_name(&array->shape).text, (unsigned long long)count);
    if (array->request.value_type != FARO_TEXT)
        return put_cell(array, &stretch, cell_decode(value, array->type), error);
    union cell cell;
    for (faro_bytes text; cut_number(&value, &text);)
        if (cell_parse(text, array->type, PARAM_HDF5_VALUES, &cell, error) ||
            put_cell(array, &stretch, cell, error))
            return -1;
    return 0;
}

/* ---- The dataset ---- */

static int check_gaps(struct shaped_array *array, struct error *error)
{
    uint64_t gaps = array->store.size - array->store.filled, first;
    if (!gaps || array->type == FARO_DOUBLE || params_get(array->request.params, PARAM_HDF5_FILL))
        return 0;
    if (cell_store_find_gap(&array->store, &first, error))
        return -1;
    return error_permanent(error,
                           "no value was written for %llu of the array's cells, first for (%s), "
                           "and integers have no NaN; -D " PARAM_HDF5_FILL "=0 makes them 0",
                           (unsigned long long)gaps, shape_name_cell(&array->shape, first).text);
}

/* A block is cells that follow one another: it is cut along one axis, and is whole in the later
 * ones. Gives that axis. */
static int choose_block(const struct array_shape *shape, hsize_t *block)
{
    int axis = 0;
    while (shape_cells(shape, axis + 1) > BLOCK_CELLS)
        axis++;
    for (int i = 0; i < shape->dimensions; i++)
        block[i] = i < axis ? 1 : shape->sizes[i];
    block[axis] = MIN(block[axis], BLOCK_CELLS / shape_cells(shape, axis + 1));
    return axis;
}

static int write_block(hid_t set, const hsize_t *start, const hsize_t *count, int axes,
                       const union cell *cells, struct error *error)
{
    hid_t in_memory = h5.Screate_simple(axes, count, NULL), in_file = h5.Dget_space(set);
    hid_t type = h5.Dget_type(set);
    bool failed = h5.Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, count, NULL) < 0 ||
                  h5.Dwrite(set, type, in_memory, in_file, H5P_DEFAULT, cells) < 0;
    int status = failed ? hdf5_fail(error, "cannot write the array") : hdf5_check_io(error);
    hdf5_close(type);
    hdf5_close(in_file);
    hdf5_close(in_memory);
    return status;
}

static int write_blocks(struct shaped_array *array, hid_t set, union cell fill, struct error *error)
{
    const struct array_shape *shape = &array->shape;
    hsize_t start[H5S_MAX_RANK] = {0}, count[H5S_MAX_RANK] = {0};
    int axis = choose_block(shape, count);
    hsize_t most = count[axis];
    union cell *cells = malloc(BLOCK_CELLS * sizeof *cells);
    int status = cells ? 0 : error_no_memory(error);
    for (uint64_t first = 0, size; !status && first < array->store.size; first += size) {
        for (int i = 0; i <= axis; i++)
            start[i] = first / shape_cells(shape, i + 1) % shape->sizes[i];
        count[axis] = MIN(most, shape->sizes[axis] - start[axis]);
        size = count[axis] * shape_cells(shape, axis + 1);
        if (cell_store_get(&array->store, first, size, fill, cells, error) ||
            write_block(set, start, count, shape->dimensions, cells, error))
            status = -1;
        output_note_activity(&array->request);
    }
    free(cells);
    return status;
}

int shaped_finish(struct shaped_array *array, const struct hdf5_draft *draft, bool compresses,
                  struct error *error)
{
    const struct params *params = array->request.params;
    union cell fill;
    if (parse_fill(array, &fill, error) || check_gaps(array, error) ||
        hdf5_make_groups(draft->file, name_of(params), error))
        return -1;
    int axes = array->shape.dimensions;
    hsize_t sizes[H5S_MAX_RANK], block[H5S_MAX_RANK] = {0};
    for (int i = 0; i < axes; i++)
        sizes[i] = array->shape.sizes[i];
    choose_block(&array->shape, block);
    hid_t space = h5.Screate_simple(axes, sizes, NULL), type = cell_type(array->type);
    hid_t creation = cell_layout(array->type, axes, compresses ? block : NULL, compresses);
    hid_t set =
        h5.Dcreate2(draft->file, name_of(params), type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    bool failed = (set < 0 && hdf5_fail(error, "cannot make the dataset %s", name_of(params))) ||
                  write_blocks(array, set, fill, error) || attributes_write_own(set, params, error);
    if (set >= 0 && h5.Dclose(set) < 0 && !failed)
        failed = hdf5_fail(error, "cannot write %s", draft->path);
    hdf5_close(creation);
    hdf5_close(type);
    hdf5_close(space);
    return failed ? -1 : 0;
}
