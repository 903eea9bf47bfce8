/* Parquet files as a table. DuckDB reads them itself, so it pushes filters and columns down. */
#include "base/escape.h"
#include "duckdb/quoting.h"
#include "format/parquet/range.h"
#include "format/parquet/stored_types.h"
#include "sql/tables/scan.h"

static bool starts_as_parquet(faro_bytes start)
{
    return start.size >= strlen(PARQUET_MAGIC) &&
           !memcmp(start.data, PARQUET_MAGIC, strlen(PARQUET_MAGIC));
}

/* The columns are the first file's. The rows go by the largest, since the first may have none. */
static int describe(struct table *table, struct duck *duck, struct error *error)
{
    const struct input_file *files = table->files.files.items, *largest = files;
    for (size_t i = 0; i < table->files.files.count; i++) {
        /* It would get no split, and is most likely what a failed copy has left. */
        if (!files[i].size)
            return error_permanent(error, "%s is empty, which no whole Parquet file is",
                                   files[i].path);
        largest = files[i].size > largest->size ? &files[i] : largest;
    }
    struct parquet_range first, sampled = {.copy = -1};
    bool failed =
        parquet_range_open(&first, duck, &(struct input_range){files->path, 0, 0}, error) ||
        parquet_range_open(&sampled, duck, &(struct input_range){largest->path, 0, 0}, error);
    table->rows = (uint64_t)((double)sampled.rows_in_file / (double)largest->size *
                             (double)table->files.total_bytes);
    if (!table->columns.list.count) {
        table->columns = first.columns;
        first.columns = (struct column_list){0};
    }
    parquet_range_close(&first);
    parquet_range_close(&sampled);
    return failed ? -1 : 0;
}

static int check_names(const struct table *table, const struct column_list *columns,
                       const char *path, struct error *error)
{
    static const char advice[] = "To read such files together, with NULL for what one lacks, say "
                                 "read_parquet(..., union_by_name = true)";
    for (size_t i = 0; i < table->own_columns; i++)
        if (column_list_find(columns, table->columns.list.items[i].name) < 0)
            return error_permanent(error, "%s lacks the column '%s', which %s has. %s", path,
                                   table->columns.list.items[i].name, table->first_file, advice);
    for (size_t i = 0; i < columns->list.count; i++)
        if (column_list_find(&table->columns, columns->list.items[i].name) < 0)
            return error_permanent(error, "%s has a column '%s', which %s lacks. %s", path,
                                   columns->list.items[i].name, table->first_file, advice);
    return 0;
}

/* Of a type that Parquet lacks, which only a catalogue's table has. It needs no check, and a union
 * could not be cast back for one. */
static bool is_stored_form(const char *type, const char *wanted)
{
    struct buffer stored = {0}, given = {0};
    append_stored_type(&stored, wanted, false);
    append_given_type(&given, wanted);
    bool is_so =
        !strcmp(buffer_text(&stored), type) || (!given.failed && strcmp(given.data, wanted) != 0);
    buffer_free(&stored);
    buffer_free(&given);
    return is_so;
}

static void append_plain_cast(const struct typed_column *wanted, struct buffer *to)
{
    buffer_printf(to, "CAST(");
    append_sql_name(to, wanted->name);
    buffer_printf(to, " AS %s) AS ", wanted->type);
}

/* A cast may round, or drop a struct's field, so a value fits only if it can be cast back. */
static void append_checked_cast(const struct typed_column *wanted, const char *type,
                                const char *path, struct buffer *to)
{
    struct buffer name = {0}, message = {0};
    append_sql_name(&name, wanted->name);
    append_as_utf8(&message, faro_text(path));
    buffer_printf(&message, ": column '%s' is %s there and %s in the table, which cannot hold ",
                  wanted->name, type, wanted->type);
    const char *column = buffer_text(&name);
    buffer_printf(to,
                  "CASE WHEN TRY_CAST(TRY_CAST(%s AS %s) AS %s) IS NOT DISTINCT FROM %s THEN "
                  "TRY_CAST(%s AS %s) ELSE error(",
                  column, wanted->type, type, column, column, wanted->type);
    append_sql_text(to, buffer_text(&message));
    buffer_printf(to, " || %s::VARCHAR) END AS ", column);
    to->failed |= name.failed || message.failed;
    buffer_free(&name);
    buffer_free(&message);
}

struct kept_range {
    struct scan_resource resource;
    struct parquet_range range;
};

static void release_range(struct scan_resource *resource)
{
    parquet_range_close(&((struct kept_range *)resource)->range);
    free(resource);
}

static int select_range(struct scan *scan, const struct input_range *range,
                        const struct input_file *file, struct buffer *sql, struct error *error)
{
    (void)file;
    struct kept_range *kept = allocate_zeroed(sizeof *kept, error);
    if (!kept)
        return -1;
    kept->resource.release = release_range;
    scan_keep(scan, &kept->resource);
    const struct column_list *columns = &kept->range.columns;
    if (parquet_range_open(&kept->range, scan->duck, range, error) ||
        check_names(scan->table, columns, range->path, error))
        return -1;
    buffer_printf(sql, "SELECT %s", scan->wanted.list.count ? "" : "NULL");
    for (size_t i = 0; i < scan->wanted.list.count; i++) {
        const struct typed_column *wanted = &scan->wanted.list.items[i];
        const char *type = columns->list.items[column_list_find(columns, wanted->name)].type;
        buffer_printf(sql, "%s", i ? ", " : "");
        if (strcmp(type, wanted->type) != 0 && is_stored_form(type, wanted->type))
            append_plain_cast(wanted, sql);
        else if (strcmp(type, wanted->type) != 0)
            append_checked_cast(wanted, type, range->path, sql);
        append_sql_name(sql, wanted->name);
    }
    buffer_printf(sql, " FROM %s", buffer_text(&kept->range.rows_sql));
    scan->rows += kept->range.rows;
    return kept->range.rows > 0;
}

const struct table_format parquet_table_format = {
    .name = "parquet",
    .extensions = (const char *const[]){".parquet", ".parq", ".pq", NULL},
    .functions = (const char *const[]){"read_parquet", "parquet_scan", NULL},
    .starts_so = starts_as_parquet,
    .cutting = CUT_ANYWHERE,
    .is_columnar = true,
    .describe = describe,
    .select = select_range,
};
