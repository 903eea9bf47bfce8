/* Parquet files as a table. DuckDB reads them itself, so it pushes filters and columns down. */
#include "base/ascii.h"
#include "duckdb/quoting.h"
#include "format/parquet/range.h"
#include "sql/tables/options.h"
#include "sql/tables/selection.h"

/* Whose types are compared, unless the user asks for all. */
#define DESCRIBED_FILES 8

static const struct table_option options[] = {
    {"union_by_name", SQL_UNION_BY_NAME, spell_switch},
    {0},
};

static bool starts_as_parquet(faro_bytes start)
{
    return bytes_start_with(start, PARQUET_MAGIC);
}

/* The columns are the first file's, with types that are wide enough for some others. The rows go by
 * the largest, since the first may have none. */
static int describe(struct table *table, struct duck *duck, struct error *error)
{
    const struct input_file *files = table->files.files.items, *largest = largest_file(table);
    bool is_declared = table->columns.list.count;
    bool unites = params_is_on(&table->params, SQL_UNION_BY_NAME);
    int status = 0;
    for (size_t i = 0; !status && i < table->files.files.count; i++) {
        /* It would get no split, and is most likely what a failed copy has left. */
        if (!files[i].size)
            return error_permanent(error, "%s is empty, which no whole Parquet file is",
                                   files[i].path);
        if (&files[i] != largest &&
            (is_declared || !(unites || is_spread_file(table, i, DESCRIBED_FILES))))
            continue;
        struct parquet_range top;
        status = parquet_range_open(&top, duck, &(struct input_range){files[i].path, 0, 0}, error);
        if (&files[i] == largest)
            table->rows = (uint64_t)((double)top.rows_in_file / (double)largest->size *
                                     (double)table->files.total_bytes);
        if (!status && !is_declared)
            status = widen_columns(&table->columns, &top.columns, unites || !i, duck, error);
        parquet_range_close(&top);
    }
    return status;
}

static int check_names(const struct table *table, const struct column_list *columns,
                       const char *path, struct error *error)
{
    if (params_is_on(&table->params, SQL_UNION_BY_NAME))
        return 0;
    for (size_t i = 0; i < table->own_columns; i++)
        if (column_list_find(columns, table->columns.list.items[i].name) < 0)
            return refuse_other_columns(table, path, table->columns.list.items[i].name, false,
                                        error);
    for (size_t i = 0; i < columns->list.count; i++)
        if (column_list_find(&table->columns, columns->list.items[i].name) < 0)
            return refuse_other_columns(table, path, columns->list.items[i].name, true, error);
    return 0;
}

/* Other input may grow, since only its planned bytes are read. DuckDB would go by the new end. */
static int check_size(const char *path, const struct input_file *file, struct error *error)
{
    struct vfs_status status;
    if (vfs_stat(path, &status, error))
        return -1;
    if (status.size == file->stamp.size)
        return 0;
    error_permanent(error, "input %s has changed since the query began", path);
    error->source_changed = true;
    return -1;
}

struct kept_range {
    struct scan_resource resource;
    struct parquet_range range;
    const char *path;
};

static void release_range(struct scan_resource *resource)
{
    parquet_range_close(&((struct kept_range *)resource)->range);
    free(resource);
}

/* DuckDB does not say which file it could not decode, so each is read again alone. */
static int check_range(struct scan_resource *resource, struct scan *scan, struct error *error)
{
    const struct kept_range *kept = (struct kept_range *)resource;
    struct buffer sql = {0};
    buffer_printf(&sql, "SELECT max(hash(0");
    for (size_t i = 0; i < scan->wanted.list.count; i++) {
        if (column_list_find(&kept->range.columns, scan->wanted.list.items[i].name) >= 0) {
            buffer_printf(&sql, ", ");
            append_sql_name(&sql, scan->wanted.list.items[i].name);
        }
    }
    buffer_printf(&sql, ")) FROM %s", buffer_text(&kept->range.rows_sql));
    bool is_damaged =
        !sql.failed && duck_run(scan->duck, sql.data, error) && !duck_ran_out_of_memory(error);
    buffer_free(&sql);
    return is_damaged ? error_prefix(error, "%s cannot be read", kept->path) : 0;
}

static int select_range(struct scan *scan, const struct input_range *range,
                        const struct input_file *file, struct buffer *sql, struct error *error)
{
    struct kept_range *kept = allocate_zeroed(sizeof *kept, error);
    if (!kept)
        return -1;
    *kept = (struct kept_range){{.release = release_range}, {.copy = -1}, range->path};
    scan_keep(scan, &kept->resource);
    const struct column_list *columns = &kept->range.columns;
    if (check_size(range->path, file, error) ||
        parquet_range_open(&kept->range, scan->duck, range, error) ||
        check_names(scan->table, columns, range->path, error))
        return -1;
    append_selection(&scan->wanted, columns, range->path, CASTS_FROM_PARQUET, sql);
    buffer_printf(sql, " FROM %s", buffer_text(&kept->range.rows_sql));
    kept->resource.check = check_range;
    scan->rows += kept->range.rows;
    return kept->range.rows > 0;
}

const struct table_format parquet_table_format = {
    .name = "parquet",
    .extensions = (const char *const[]){".parquet", ".parq", ".pq", NULL},
    .functions = (const char *const[]){"read_parquet", "parquet_scan", NULL},
    .options = options,
    .starts_so = starts_as_parquet,
    .cutting = CUT_ANYWHERE,
    .is_columnar = true,
    .describe = describe,
    .select = select_range,
};
