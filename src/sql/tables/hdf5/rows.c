#include "sql/tables/hdf5/rows.h"

#include "base/json_text.h"
#include "format/hdf5/column_set.h"
#include "hdf5/aligned.h"
#include "hdf5/attribute.h"
#include "sql/tables/row_reader.h"

#include <fnmatch.h>

/* ---- Types ---- */

/* A file's text goes into SQL only if it is one of these. */
static bool is_marked_type(const char *type, const struct held *leaf, bool as_read)
{
    static const struct {
        const char *pattern;
        enum run_kind kind;
        bool needs_cast;
    } types[] = {{"DATE", RUN_INT32, false},
                 {"TIME", RUN_INT64, false},
                 {"TIMESTAMP?(_S|_MS|_NS| WITH TIME ZONE)", RUN_INT64, false},
                 {"HUGEINT", RUN_INT64, true},
                 {"UHUGEINT", RUN_UINT64, true},
                 {"DECIMAL\\(+([0-9]),+([0-9])\\)", RUN_DOUBLE, true},
                 {"@(UUID|JSON)", RUN_STRING_POINTER, true}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (!fnmatch(types[i].pattern, type, FNM_EXTMATCH))
            return !leaf->parts.count && leaf->run.kind == types[i].kind &&
                   !(as_read && types[i].needs_cast);
    return false;
}

int append_column_type(struct buffer *to, const struct hdf5_dataset *dataset,
                       const struct held *held, bool as_read, struct error *error)
{
    struct attribute version, type = {0};
    int status = attribute_read(&version, dataset->set, COLUMN_VERSION_MARK, error) ||
                         attribute_read(&type, dataset->set, COLUMN_TYPE_MARK, error)
                     ? -1
                     : 0;
    if (!status && version.count && *version.numbers > COLUMN_LAYOUT_VERSION)
        status = error_permanent(error, "a later version of Faro wrote it");
    const char *marked = buffer_text(&type.text);
    append_held_type(to, held, is_marked_type(marked, leaf_of(held), as_read) ? marked : NULL);
    attribute_free(&version);
    attribute_free(&type);
    return status ? dataset_blame(dataset, error) : to->failed ? error_no_memory(error) : 0;
}

/* ---- Columns ---- */

struct dataset_column {
    size_t dataset; /* among the table's */
    struct held row;
    const struct held *held; /* that row, or one of its members */
    size_t slab;
    ptrdiff_t nulls; /* the slab that marks them, or -1 */
};

struct hdf5_rows {
    struct row_reader base;
    struct params params;
    struct aligned aligned;
    struct dataset_column *columns;
    uint64_t rows_left; /* where there is no column */
    size_t rows_taken;  /* of the slabs */
};

/* The caller frees the column's row, also after an error. */
static int find_column(struct dataset_column *column, const struct table *table, const char *name,
                       const struct aligned *all, struct error *error)
{
    json_t *details = json_object_get(table->details, name);
    const char *member = json_string_value(json_object_get(details, "member"));
    *column = (struct dataset_column){(size_t)number_field(details, "dataset"), .nulls = -1};
    const struct hdf5_dataset *dataset = &all->slabs[column->dataset].dataset;
    if (held_of_row(&column->row, dataset, error))
        return -1;
    column->held = member ? NULL : &column->row;
    for (size_t i = 0; member && column->row.form == HELD_COMPOUND && i < column->row.parts.count;
         i++)
        if (!strcmp(column->row.parts.items[i].name, member))
            column->held = &column->row.parts.items[i];
    if (column->held)
        return 0;
    error_permanent(error, "it lacks the field '%s', which it has in %s", member,
                    table->first_file);
    return dataset_blame(dataset, error);
}

/* Lists the datasets that the wanted columns need, of all the table's. */
static int list_needed(struct hdf5_rows *rows, const struct aligned *all, struct buffer *names,
                       struct error *error)
{
    const struct column_list *wanted = rows->base.wanted;
    struct buffer nulls = {0};
    size_t slabs = 0;
    int status = 0;
    for (size_t i = 0; status >= 0 && i < wanted->list.count; i++) {
        struct dataset_column *column = &rows->columns[i];
        if ((status =
                 find_column(column, rows->base.table, wanted->list.items[i].name, all, error)))
            break;
        const struct hdf5_dataset *dataset = &all->slabs[column->dataset].dataset;
        if (i && column[-1].dataset == column->dataset) {
            column->slab = column[-1].slab;
            continue;
        }
        aligned_append_name(names, dataset->name);
        column->slab = slabs++;
        buffer_truncate(&nulls, 0);
        append_path_of_nulls(&nulls, dataset->name);
        if (attribute_exists(dataset->set, COLUMN_VERSION_MARK) &&
            (status = dataset_exists(
                 dataset->file, (struct dataset_choice){.name = buffer_text(&nulls)}, error)) > 0) {
            aligned_append_name(names, buffer_text(&nulls));
            column->nulls = (ptrdiff_t)slabs++;
        }
    }
    buffer_free(&nulls);
    return status < 0 ? -1 : names->failed ? error_no_memory(error) : 0;
}

static int check_nulls(const struct hdf5_rows *rows, struct error *error)
{
    for (size_t i = 0; i < rows->base.wanted->list.count; i++) {
        const struct slab *nulls = &rows->aligned.slabs[MAX(rows->columns[i].nulls, 0)];
        if (rows->columns[i].nulls >= 0 && slab_row_size(nulls) != 1) {
            error_permanent(error, "it does not have a boolean for each row");
            return dataset_blame(&nulls->dataset, error);
        }
    }
    return 0;
}

/* A range counts the bytes of all the table's datasets. */
static int open_rows(struct row_reader *base, struct error *error)
{
    struct hdf5_rows *rows = (struct hdf5_rows *)base;
    const struct input_range *range = base->range;
    struct aligned all = {0}, *needed = &rows->aligned;
    struct buffer names = {0};
    uint64_t limit;
    rows->columns = allocate_zeroed((base->wanted->list.count + 1) * sizeof *rows->columns, error);
    bool failed = !rows->columns || params_copy(&rows->params, &base->table->params, error) ||
                  record_limit(&rows->params, &limit, error) ||
                  aligned_open(&all, range->path, &rows->params, error) ||
                  list_needed(rows, &all, &names, error);
    uint64_t row_size = MAX(all.stored_row_size, 1), first = divide_up(range->start, row_size);
    rows->rows_left = divide_up(range->start + range->length, row_size) - first;
    bool has_compound = false;
    for (size_t i = 0; !failed && i < base->wanted->list.count; i++)
        has_compound |=
            h5.Tget_class(all.slabs[rows->columns[i].dataset].dataset.element.type) == H5T_COMPOUND;
    if (!has_compound)
        params_remove(&rows->params, PARAM_HDF5_FIELDS);
    aligned_close(&all);
    if (!failed && names.size)
        failed =
            params_set(&rows->params, PARAM_HDF5_DATASET, names.data, error) ||
            aligned_open(needed, range->path, &rows->params, error) || check_nulls(rows, error) ||
            aligned_prepare(needed, first * needed->stored_row_size,
                            rows->rows_left * needed->stored_row_size, limit, &rows->params, error);
    buffer_free(&names);
    return failed ? -1 : 0;
}

/* ---- Rows ---- */

static int add_column(struct hdf5_rows *rows, size_t index, size_t count, struct error *error)
{
    const struct dataset_column *column = &rows->columns[index];
    const struct slab *slab = &rows->aligned.slabs[column->slab];
    const char *is_null = column->nulls < 0 ? NULL : rows->aligned.slabs[column->nulls].elements;
    struct column_builder *to = &rows->base.builder.columns[index];
    for (size_t row = rows->rows_taken, past = row + count, end; row < past; row = end + 1) {
        for (end = is_null ? row : past; end < past && !is_null[end];)
            end++;
        struct held_values values = {slab->elements + row * column->row.size + column->held->offset,
                                     end - row, column->row.size};
        if (values.count && !add_held_values(to, column->held, values, slab)) {
            error_permanent(error, "a string in rows %llu to %llu is not UTF-8",
                            (unsigned long long)slab->shown.first_row + row,
                            (unsigned long long)slab->shown.first_row + end - 1);
            return dataset_blame(&slab->dataset, error);
        }
        if (end < past)
            column_add_null(to);
    }
    return 0;
}

static int add_rows(struct row_reader *base, struct error *error)
{
    struct hdf5_rows *rows = (struct hdf5_rows *)base;
    struct aligned *aligned = &rows->aligned;
    if (!aligned->count) {
        rows->rows_left -= base->builder.rows = MIN(rows->rows_left, CHUNK_ROWS);
        return 0;
    }
    if (rows->rows_taken == aligned->shown.rows) {
        rows->rows_taken = 0;
        if (aligned_next(aligned, error) < 0)
            return -1;
    }
    size_t count = MIN(aligned->shown.rows - rows->rows_taken, CHUNK_ROWS);
    for (size_t i = 0; i < base->wanted->list.count; i++)
        if (add_column(rows, i, count, error))
            return -1;
    rows->rows_taken += base->builder.rows = count;
    return 0;
}

static void close_rows(struct row_reader *base)
{
    struct hdf5_rows *rows = (struct hdf5_rows *)base;
    for (size_t i = 0; rows->columns && i < base->wanted->list.count; i++)
        held_free(&rows->columns[i].row);
    free(rows->columns);
    aligned_close(&rows->aligned);
    params_free(&rows->params);
}

/* Each file is read in its own types. */
int select_hdf5_rows(struct scan *scan, const struct input_range *range,
                     const struct input_file *file, struct buffer *sql, struct error *error)
{
    static const struct row_reading reading = {sizeof(struct hdf5_rows), CASTS_KEEP_VALUES,
                                               open_rows, add_rows, .close = close_rows};
    if (!range->length)
        return 0;
    struct aligned all;
    struct column_list given = {0}, described = {0};
    struct buffer text = {0};
    int status = aligned_open(&all, range->path, &scan->table->params, error);
    for (size_t i = 0; !status && i < scan->wanted.list.count; i++) {
        const char *name = scan->wanted.list.items[i].name;
        struct dataset_column column;
        buffer_truncate(&text, 0);
        if (find_column(&column, scan->table, name, &all, error) ||
            append_column_type(&text, &all.slabs[column.dataset].dataset, column.held, true,
                               error) ||
            column_list_add(&given, name, text.data, error))
            status = -1;
        held_free(&column.row);
    }
    aligned_close(&all);
    if (!status && !(status = spell_types(&given, scan->duck, &described, error)))
        status = select_rows(scan, range, file, &described, &reading, sql, error);
    column_list_free(&given);
    column_list_free(&described);
    buffer_free(&text);
    return status;
}
