/* The "hdf5" output format. A file holds a table of the records, or an array that they fill. */
#include "codec/codec.h"
#include "format/formats.h"
#include "format/hdf5/attributes.h"
#include "format/hdf5/column_sets.h"
#include "format/hdf5/shaped.h"
#include "format/hdf5/table.h"
#include "format/parameters.h"

static const char *const type_params[HDF5_COLUMNS] = {PARAM_HDF5_KEYS, PARAM_HDF5_VALUES};

struct record_writer {
    struct hdf5_draft draft;
    const struct params *params;
    faro_type given[HDF5_COLUMNS];
    bool takes_packed_arrays;
    struct hdf5_table table;
    struct shaped_array array; /* in its place, if it has dimensions */
    bool has_columns;
    struct column_sets columns; /* or else these */
};

/* ---- Parameters ---- */

static bool is_shaped(const struct params *params)
{
    return params_get(params, PARAM_HDF5_SHAPE);
}

static int choose_type(struct record_writer *writer, size_t index, struct error *error)
{
    const char *param = type_params[index], *wanted = params_get(writer->params, param);
    faro_type given = writer->given[index];
    faro_type stored = !wanted                     ? given
                       : !strcmp(wanted, "long")   ? FARO_LONG
                       : !strcmp(wanted, "double") ? FARO_DOUBLE
                       : !strcmp(wanted, "text")   ? FARO_TEXT
                                                   : FARO_DEFAULT;
    if (stored == FARO_DEFAULT)
        return error_permanent(error, "%s must be text, long or double, not '%s'", param, wanted);
    if (stored != given && given != FARO_TEXT)
        return error_permanent(error, "%s turns text into numbers, but the job's %s are %s", param,
                               hdf5_column_names[index], type_name(given));
    writer->table.columns[index].type = stored;
    return 0;
}

static int configure(struct record_writer *writer, const struct output_request *request,
                     struct error *error)
{
    const struct params *params = request->params;
    const struct codec *codec;
    *writer =
        (struct record_writer){.params = params,
                               .given = {request->key_type, request->value_type},
                               .takes_packed_arrays = params_is_on(params, PARAM_PACKED_ARRAYS)};
    if (choose_type(writer, 0, error) || choose_type(writer, 1, error) ||
        codec_for_output(params, &codec, error))
        return -1;
    if (codec && codec->id != CODEC_GZIP && codec->id != CODEC_DEFLATE)
        return error_permanent(error,
                               "HDF5 output can be compressed with gzip, which every reader has, "
                               "but not with %s",
                               codec->name);
    writer->table.compresses = codec != NULL;
    writer->has_columns = params_get(params, PARAM_OUTPUT_COLUMNS);
    if (writer->has_columns && is_shaped(params))
        return error_permanent(error,
                               "rows with columns cannot fill the array of " PARAM_HDF5_SHAPE);
    if (is_shaped(params))
        return shaped_begin(&writer->array, request, writer->table.columns[1].type, error);
    if (params_get(params, PARAM_HDF5_NAME) || params_get(params, PARAM_HDF5_FILL))
        return error_permanent(error,
                               PARAM_HDF5_NAME " and " PARAM_HDF5_FILL
                                               " are for an array, and so need " PARAM_HDF5_SHAPE);
    return 0;
}

static int check_hdf5(const struct output_request *request, struct error *error)
{
    struct record_writer writer;
    if (options_check_names(hdf5_parameters, "hdf5.", request->params, error) ||
        attributes_check(request->params, error) || configure(&writer, request, error) ||
        hdf5_load(error))
        return -1;
    int status = writer.has_columns ? column_sets_init(&writer.columns, request->params, error) : 0;
    return column_sets_close(&writer.columns, status, error);
}

/* ---- Records ---- */

static int add_packed_row(struct hdf5_table *table, faro_bytes value, struct error *error)
{
    struct table_column *values = &table->columns[1];
    struct packed_array row;
    if (packed_array_open(&row, value, error))
        return -1;
    if (!table->written && !table->waiting) {
        values->type = row.type;
        values->row = row.shape;
    } else if (row.type != values->type || !shapes_equal(&row.shape, &values->row)) {
        return error_permanent(error, "the rows differ in their types or shapes");
    }
    hdf5_table_add_row(values, &row.cells);
    return 0;
}

static int add_cell(struct record_writer *writer, size_t index, faro_bytes bytes,
                    struct error *error)
{
    struct table_column *column = &writer->table.columns[index];
    union cell cell;
    if (column->type == FARO_NONE)
        return 0;
    if (writer->given[index] != FARO_TEXT) {
        hdf5_table_add_number(column, cell_decode(bytes, column->type));
    } else if (index && writer->takes_packed_arrays &&
               (is_packed_array(bytes) || column->row.dimensions)) {
        return add_packed_row(&writer->table, bytes, error);
    } else if (column->type != FARO_TEXT) {
        if (cell_parse(bytes, column->type, type_params[index], &cell, error))
            return -1;
        hdf5_table_add_number(column, cell);
    } else if (bytes.size && memchr(bytes.data, '\0', bytes.size)) {
        return error_permanent(error,
                               "one of the %s has a zero byte after '%.*s', which an HDF5 string "
                               "cannot hold; --output-format sequence takes any bytes",
                               hdf5_column_names[index], (int)MIN(bytes.size, 100), bytes.data);
    } else {
        hdf5_table_add_text(column, bytes);
    }
    return 0;
}

static int write_hdf5(struct record_writer *writer, faro_bytes key, faro_bytes value,
                      struct error *error)
{
    bool failed = writer->has_columns ? column_sets_add_batch(&writer->columns, value, error)
                  : writer->array.shape.dimensions
                      ? shaped_put(&writer->array, key, value, error)
                      : add_cell(writer, 0, key, error) || add_cell(writer, 1, value, error) ||
                            hdf5_table_end_row(&writer->table, error);
    writer->draft.failed |= failed;
    return failed ? -1 : 0;
}

/* ---- The file ---- */

static struct record_writer *open_hdf5(const struct output_request *request, struct error *error)
{
    struct record_writer *writer = allocate_zeroed(sizeof *writer, error);
    if (!writer)
        return NULL;
    if (configure(writer, request, error) ||
        (writer->has_columns &&
         (hdf5_load(error) || column_sets_init(&writer->columns, request->params, error))) ||
        hdf5_create(&writer->draft, request->path, request->scratch, error)) {
        column_sets_close(&writer->columns, -1, error);
        free(writer);
        return NULL;
    }
    writer->table.group = writer->draft.file;
    writer->table.path = writer->draft.path;
    writer->columns.place =
        (struct set_place){writer->draft.file, writer->draft.path, writer->table.compresses};
    return writer;
}

static int write_the_rest(struct record_writer *writer, struct error *error)
{
    int status =
        writer->has_columns ? column_sets_finish(&writer->columns, writer->params, error)
        : writer->array.shape.dimensions
            ? shaped_finish(&writer->array, &writer->draft, writer->table.compresses, error)
            : hdf5_table_finish(&writer->table, writer->params, error);
    return status ? -1 : attributes_write_placed(writer->draft.file, writer->params, error);
}

static int close_hdf5(struct record_writer *writer, uint64_t *size, struct error *error)
{
    struct error later;
    int status = writer->draft.failed ? 0 : write_the_rest(writer, error);
    status = hdf5_table_close(&writer->table, status, error);
    status = column_sets_close(&writer->columns, status, error);
    shaped_free(&writer->array);
    writer->draft.failed |= status != 0;
    if (hdf5_finish(&writer->draft, status ? &later : error))
        status = -1;
    *size = writer->draft.size;
    free(writer);
    return status;
}

const struct output_format hdf5_output_format = {
    .name = "hdf5",
    .known_by = (const char *const[]){".h5", ".hdf5", ".nc", NULL},
    .kind = DATA_ARRAYS,
    .compresses_inside = true,
    .needs_single_file = is_shaped,
    .typed_rows = TYPED_ROWS_AS_BATCHES,
    .check = check_hdf5,
    .memory = column_sets_memory,
    .open = open_hdf5,
    .write = write_hdf5,
    .close = close_hdf5,
    .extension = HDF5_PART_EXTENSION,
    .joined_name = HDF5_JOINED_NAME,
    .join = hdf5_join_parts,
};
