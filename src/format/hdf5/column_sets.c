#include "format/hdf5/column_sets.h"

#include "base/hash.h"
#include "format/hdf5/attributes.h"
#include "format/hdf5/cells.h"
#include "format/output.h"
#include "hdf5/aligned.h"
#include "hdf5/file.h"

#include <math.h>
#include <stdio.h>

/* A double gives back any decimal of so many digits, if its power of ten is exact too. */
#define LEAST_OF_16_DIGITS 1000000000000000
#define MOST_SCALE 22
#define MOST_CELLS_IN_ROW (MIB / 8)
#define MAX_STORED_ROW (2 * GIB)

struct stored_kind {
    enum duck_type_id id;
    enum run_kind cell;
    const char *name;  /* for COLUMN_TYPE_MARK, where the cells do not tell; or NULL */
    const char *units; /* as NetCDF's users know them; or NULL */
};

static const struct stored_kind kinds[] = {
    {DUCK_BOOLEAN, .cell = RUN_INT8},
    {DUCK_TINYINT, .cell = RUN_INT8},
    {DUCK_SMALLINT, .cell = RUN_INT16},
    {DUCK_INTEGER, .cell = RUN_INT32},
    {DUCK_NULL, .cell = RUN_INT32},
    {DUCK_BIGINT, .cell = RUN_INT64},
    {DUCK_UTINYINT, .cell = RUN_UINT8},
    {DUCK_USMALLINT, .cell = RUN_UINT16},
    {DUCK_UINTEGER, .cell = RUN_UINT32},
    {DUCK_UBIGINT, .cell = RUN_UINT64},
    {DUCK_HUGEINT, RUN_INT64, .name = "HUGEINT"},
    {DUCK_UHUGEINT, RUN_UINT64, .name = "UHUGEINT"},
    {DUCK_FLOAT, .cell = RUN_FLOAT},
    {DUCK_DOUBLE, .cell = RUN_DOUBLE},
    {DUCK_DECIMAL, RUN_DOUBLE, .name = "DECIMAL"},
    {DUCK_VARCHAR, .cell = RUN_STRING_POINTER},
    {DUCK_UUID, RUN_STRING_POINTER, .name = "UUID"},
    {DUCK_DATE, RUN_INT32, "DATE", "days since 1970-01-01"},
    {DUCK_TIME, RUN_INT64, "TIME", "microseconds"},
    {DUCK_TIMESTAMP_S, RUN_INT64, "TIMESTAMP_S", "seconds since 1970-01-01"},
    {DUCK_TIMESTAMP_MS, RUN_INT64, "TIMESTAMP_MS", "milliseconds since 1970-01-01"},
    {DUCK_TIMESTAMP, RUN_INT64, "TIMESTAMP", "microseconds since 1970-01-01"},
    {DUCK_TIMESTAMP_NS, RUN_INT64, "TIMESTAMP_NS", "nanoseconds since 1970-01-01"},
    {DUCK_TIMESTAMP_TZ, RUN_INT64, "TIMESTAMP WITH TIME ZONE",
     "microseconds since 1970-01-01 00:00:00 UTC"},
};

struct stored_column {
    struct column_set set;
    const struct layout *layout, *leaf; /* the second is within any arrays, or the list */
    const struct stored_kind *kind;
    size_t leaf_size; /* as stored */
    char leaf_type[32];
};

/* ---- Types ---- */

static hid_t type_of_cell(const struct stored_kind *kind)
{
    const hid_t numbers[] = {h5.T_NATIVE_INT8,   h5.T_NATIVE_INT16,  h5.T_NATIVE_INT32,
                             h5.T_NATIVE_INT64,  h5.T_NATIVE_UINT8,  h5.T_NATIVE_UINT16,
                             h5.T_NATIVE_UINT32, h5.T_NATIVE_UINT64, h5.T_NATIVE_FLOAT,
                             h5.T_NATIVE_DOUBLE};
    return kind->id == DUCK_BOOLEAN           ? hdf5_boolean_type()
           : kind->cell == RUN_STRING_POINTER ? cell_type(FARO_TEXT)
                                              : h5.Tcopy(numbers[kind->cell]);
}

/* NaN, or the integer that is least likely to be a value. */
static void choose_blank(struct stored_column *column)
{
    enum run_kind cell = column->kind->cell;
    struct column_set *set = &column->set;
    set->may_mark_blank = cell < RUN_FLOAT && column->kind->id != DUCK_BOOLEAN;
    if (cell == RUN_FLOAT)
        memcpy(&set->blank, &(float){NAN}, sizeof(float));
    else if (cell == RUN_DOUBLE)
        memcpy(&set->blank, &(double){NAN}, sizeof(double));
    else if (set->may_mark_blank)
        set->blank = cell < RUN_UINT8 ? (uint64_t)1 << (8 * column->leaf_size - 1) : UINT64_MAX;
}

static const char *advice_for(const struct layout *layout)
{
    if (layout->id == DUCK_STRUCT)
        return "select its fields, as with unnest(), or make it text with to_json()";
    return layout->child_count ? "make it text with to_json(), or write Parquet"
                               : "cast it to VARCHAR, or write Parquet";
}

static int choose_storage(struct stored_column *column, const struct typed_column *given,
                          struct error *error)
{
    struct column_set *set = &column->set;
    bool is_list = column->layout->id == DUCK_LIST;
    const struct layout *leaf = is_list ? column->layout->children : column->layout;
    uint64_t cells = 1;
    for (set->axes = 1; !is_list && leaf->id == DUCK_ARRAY && set->axes < H5S_MAX_RANK &&
                        (cells *= leaf->size) <= MOST_CELLS_IN_ROW;
         leaf = leaf->children)
        set->shape[set->axes++] = leaf->size;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        column->kind = kinds[i].id == leaf->id ? &kinds[i] : column->kind;
    if (!column->kind || (is_list && column->kind->cell == RUN_STRING_POINTER) ||
        (leaf->id == DUCK_DECIMAL && duckdb.decimal_scale(leaf->type) > MOST_SCALE))
        return error_permanent(error, "HDF5 output cannot keep column '%s', which is %.200s; %s",
                               given->name, given->type, advice_for(column->layout));
    column->leaf = leaf;
    snprintf(column->leaf_type, sizeof column->leaf_type, "%.*s",
             column->kind->name || starts_with(given->type, "JSON") ? (int)strcspn(given->type, "[")
                                                                    : 0,
             given->type);
    hid_t cell = type_of_cell(column->kind);
    column->leaf_size = h5.Tget_size(cell);
    set->type = is_list ? h5.Tvlen_create(cell) : h5.Tcopy(cell);
    hdf5_close(cell);
    if (!is_list)
        choose_blank(column);
    return 0;
}

static int add_column(struct column_sets *sets, const struct typed_column *given,
                      const struct layout *layout, struct error *error)
{
    const char *name = given->name;
    if (strchr(name, '/') || !strcmp(name, ".") || !strcmp(name, NULLS_GROUP))
        return error_permanent(
            error, "an HDF5 dataset cannot be named '%s'; give the column another name with AS",
            name);
    if (!ARRAY_PUSH(&sets->columns, (struct stored_column){.layout = layout}))
        return error_no_memory(error);
    struct stored_column *column = &sets->columns.items[sets->columns.count - 1];
    return (column->set.name = strdup(name)) ? choose_storage(column, given, error)
                                             : error_no_memory(error);
}

int column_sets_init(struct column_sets *sets, const struct params *params, struct error *error)
{
    *sets = (struct column_sets){0};
    struct column_list given = {0};
    json_t *json = json_loads(params_get(params, PARAM_OUTPUT_COLUMNS), 0, NULL);
    bool failed = column_list_from_json(&given, json, error) || duck_open(&sets->duck, error) ||
                  layout_of_columns(&sets->row, &sets->duck, &given, error) ||
                  batch_cursor_init(&sets->cursor, &sets->row, error);
    for (size_t i = 0; !failed && i < given.list.count; i++)
        failed = add_column(sets, &given.list.items[i], &sets->row.children[i], error);
    json_decref(json);
    column_list_free(&given);
    return failed ? -1 : 0;
}

uint64_t column_sets_memory(const struct params *params)
{
    const char *columns = params_get(params, PARAM_OUTPUT_COLUMNS);
    json_t *json = columns ? json_loads(columns, 0, NULL) : NULL;
    uint64_t memory = json_array_size(json) * 2 * COLUMN_CHUNK_SIZE;
    json_decref(json);
    return memory;
}

/* ---- Values as they are stored ---- */

static int128 load_signed(const char *at, size_t size)
{
    int128 number = at[size - 1] & 0x80 ? -1 : 0;
    return *(int128 *)memcpy(&number, at, size);
}

static int convert_numbers(const struct stored_column *column, faro_bytes values, char *to,
                           struct error *error)
{
    const struct layout *leaf = column->leaf;
    double unit = leaf->id == DUCK_DECIMAL ? pow(10, duckdb.decimal_scale(leaf->type)) : 1;
    for (size_t at = 0; at < values.size; at += leaf->size, to += column->leaf_size) {
        int128 number = load_signed(values.data + at, leaf->size);
        if (leaf->id != DUCK_DECIMAL &&
            number !=
                (leaf->id == DUCK_HUGEINT ? (int128)(int64_t)number : (int128)(uint64_t)number))
            return error_permanent(error, "an integer has more than the 64 bits that HDF5 output "
                                          "keeps; cast the column to VARCHAR or DOUBLE");
        if (leaf->id != DUCK_DECIMAL) {
            store64(to, (uint64_t)number);
            continue;
        }
        if (number >= LEAST_OF_16_DIGITS || number <= -LEAST_OF_16_DIGITS)
            return error_permanent(error, "a decimal has more than the 15 digits that a double "
                                          "keeps; cast the column to DOUBLE to have it rounded, or "
                                          "to VARCHAR");
        memcpy(to, &(double){(double)(int64_t)number / unit}, sizeof(double));
    }
    return 0;
}

/* DuckDB keeps its first bit turned over. */
static void append_uuid(struct buffer *to, const char *at)
{
    unsigned long long high = load64(at + 8) ^ (uint64_t)1 << 63, low = load64(at);
    buffer_printf(to, "%08llx-%04llx-%04llx-%04llx-%012llx", high >> 32, high >> 16 & 0xffff,
                  high & 0xffff, low >> 48, low & 0xffffffffffff);
}

static int convert_strings(struct column_sets *sets, const struct stored_column *column,
                           struct column_cursor from, size_t count, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t size = 0;
        if (column->leaf->id == DUCK_UUID) {
            append_uuid(&sets->texts, from.values.data + i * column->leaf->size);
        } else {
            memcpy(&size, from.values.data + i * sizeof size, sizeof size);
            if (size && memchr(from.strings, '\0', size))
                return error_permanent(error, "a text has a NUL, which an HDF5 string cannot hold");
            buffer_append(&sets->texts, from.strings, size);
            from.strings += size;
        }
        buffer_append(&sets->texts, "", 1);
    }
    if (sets->texts.failed)
        return error_no_memory(error);
    const char *text = sets->texts.data, **to = (const char **)(void *)sets->values.data;
    for (size_t i = 0; i < count; i++, text += strlen(text) + 1)
        to[i] = text;
    return 0;
}

/* Puts those of a column's rows that are not NULL into `values`. */
static int convert_leaves(struct column_sets *sets, const struct stored_column *column,
                          const struct column_cursor *from, struct error *error)
{
    for (const struct layout *layout = column->layout; layout != column->leaf;
         layout = layout->children)
        if ((from = from->children)->validity)
            return error_permanent(error, "HDF5 output cannot keep a NULL within a list or an "
                                          "array; replace it, or write Parquet");
    const struct layout *leaf = column->leaf;
    size_t count =
        from->values.size / (leaf->form == LAYOUT_STRING ? sizeof(uint32_t) : leaf->size);
    char *to = buffer_extend(&sets->values, count * column->leaf_size + 1);
    if (!to)
        return error_no_memory(error);
    if (column->kind->cell == RUN_STRING_POINTER)
        return convert_strings(sets, column, *from, count, error);
    if (leaf->id == DUCK_DECIMAL || leaf->size != column->leaf_size)
        return convert_numbers(column, from->values, to, error);
    if (count)
        memcpy(to, from->values.data, from->values.size);
    return 0;
}

/* ---- Rows ---- */

static void blank_row(const struct stored_column *column, char *to, size_t size)
{
    static const char *const no_text = "";
    const void *blank = column->kind->cell == RUN_STRING_POINTER ? (const void *)&no_text
                                                                 : (const void *)&column->set.blank;
    for (size_t at = 0; at < size; at += column->leaf_size)
        memcpy(to + at, blank, column->leaf_size);
}

/* Makes `cells` and `is_null`, from `values`. */
static int lay_out_rows(struct column_sets *sets, const struct stored_column *column,
                        const struct column_cursor *from, size_t rows, struct error *error)
{
    size_t row_size = column_set_row_size(&column->set);
    char *to = buffer_extend(&sets->cells, rows * row_size), *values = sets->values.data;
    char *is_null = buffer_extend(&sets->is_null, rows);
    const char *lengths = from->values.data;
    if (!to || !is_null)
        return error_no_memory(error);
    for (size_t row = 0; row < rows; row++, to += row_size) {
        is_null[row] = (char)(from->validity && !from->validity[row]);
        if (is_null[row]) {
            blank_row(column, to, row_size);
        } else if (column->layout->id == DUCK_LIST) {
            uint32_t length;
            memcpy(&length, lengths, sizeof length);
            memcpy(to, &(hvl_t){length, values}, sizeof(hvl_t));
            lengths += sizeof length;
            values += length * column->leaf_size;
        } else {
            memcpy(to, values, row_size);
            values += row_size;
        }
    }
    return 0;
}

int column_sets_add_batch(struct column_sets *sets, faro_bytes batch, struct error *error)
{
    if (batch_cursor_start(&sets->cursor, batch, error))
        return -1;
    size_t rows = sets->cursor.rows;
    for (size_t i = 0; rows && i < sets->columns.count; i++) {
        struct stored_column *column = &sets->columns.items[i];
        const struct column_cursor *from = &sets->cursor.columns[i];
        bool is_plain = !from->validity && column->layout->id != DUCK_LIST;
        sets->values.size = sets->texts.size = sets->cells.size = sets->is_null.size = 0;
        if (convert_leaves(sets, column, from, error))
            return error_prefix(error, "column '%s'", column->set.name);
        if ((!is_plain && lay_out_rows(sets, column, from, rows, error)) ||
            column_set_append(&column->set, sets->place,
                              (is_plain ? sets->values : sets->cells).data,
                              is_plain ? NULL : sets->is_null.data, rows, error))
            return -1;
    }
    return 0;
}

/* ---- Joining ---- */

static int copy_column(struct column_sets *sets, struct column_set *column, hid_t file,
                       const char *path, volatile uint64_t *activity, struct error *error)
{
    struct buffer own = {0}, nulls = {0}, names = {0};
    struct params params = {0};
    struct aligned aligned = {0};
    buffer_printf(&own, "/%s", column->name);
    append_path_of_nulls(&nulls, buffer_text(&own));
    aligned_append_name(&names, buffer_text(&own));
    int status = dataset_exists(file, (struct dataset_choice){.name = buffer_text(&nulls)}, error);
    if (status > 0)
        aligned_append_name(&names, buffer_text(&nulls));
    if (status >= 0)
        status = params_set(&params, PARAM_HDF5_DATASET, buffer_text(&names), error) ||
                         params_set(&params, PARAM_HDF5_UNPACK, "false", error) ||
                         aligned_open(&aligned, path, &params, error) ||
                         aligned_prepare(&aligned, 0, aligned.rows * aligned.stored_row_size,
                                         MAX_STORED_ROW, &params, error)
                     ? -1
                     : 1;
    if (status > 0 && slab_row_size(aligned.slabs) != column_set_row_size(column))
        status = error_permanent(error, "%s has other datasets than the job writes", path);
    while (status > 0 && (status = aligned_next(&aligned, error)) > 0) {
        if (column_set_append(column, sets->place, aligned.slabs->elements,
                              aligned.count > 1 ? aligned.slabs[1].elements : NULL,
                              aligned.shown.rows, error))
            status = -1;
        if (activity)
            ++*activity;
    }
    aligned_close(&aligned);
    params_free(&params);
    buffer_free(&own);
    buffer_free(&nulls);
    buffer_free(&names);
    return status;
}

int column_sets_add_part(struct column_sets *sets, const char *path, volatile uint64_t *activity,
                         struct error *error)
{
    hid_t file = hdf5_open(path, error);
    int status = file < 0 ? -1 : 0;
    for (size_t i = 0; !status && i < sets->columns.count; i++)
        status = copy_column(sets, &sets->columns.items[i].set, file, path, activity, error);
    hdf5_close(file);
    return status;
}

/* ---- The end ---- */

static int describe_column(const struct stored_column *column, size_t index, struct error *error)
{
    char version[16], number[24];
    snprintf(version, sizeof version, "%d", COLUMN_LAYOUT_VERSION);
    snprintf(number, sizeof number, "%zu", index + 1);
    const char *units = column->kind->units;
    const char *const attributes[][2] = {
        {COLUMN_VERSION_MARK, version},
        {COLUMN_NUMBER_MARK, number},
        {COLUMN_TYPE_MARK, *column->leaf_type ? column->leaf_type : NULL},
        {"units", units},
        {"calendar", units && strstr(units, "since") ? "proleptic_gregorian" : NULL}};
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        if (attributes[i][1] &&
            hdf5_write_attribute(column->set.set, attributes[i][0], attributes[i][1], error))
            return -1;
    return 0;
}

int column_sets_finish(struct column_sets *sets, const struct params *params, struct error *error)
{
    for (size_t i = 0; i < sets->columns.count; i++)
        if (column_set_finish(&sets->columns.items[i].set, sets->place, error) ||
            describe_column(&sets->columns.items[i], i, error))
            return -1;
    return attributes_write_own(sets->place.group, params, error);
}

int column_sets_close(struct column_sets *sets, int status, struct error *error)
{
    for (size_t i = 0; i < sets->columns.count; i++)
        status = column_set_close(&sets->columns.items[i].set, sets->place, status, error);
    ARRAY_FREE(&sets->columns);
    if (sets->cursor.layout)
        batch_cursor_free(&sets->cursor);
    layout_free(&sets->row);
    duck_close(&sets->duck);
    struct buffer *buffers[] = {&sets->values, &sets->texts, &sets->cells, &sets->is_null};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    return status;
}
