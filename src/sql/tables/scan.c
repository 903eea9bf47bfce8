#include "sql/tables/scan.h"

#include "duckdb/quoting.h"
#include "sql/tables/directories.h"

static int list_wanted(struct scan *scan, struct error *error)
{
    for (size_t i = 0; i < scan->place_count; i++) {
        const struct typed_column *column = &scan->table->columns.list.items[scan->places[i]];
        if (scan->places[i] < scan->table->own_columns &&
            column_list_add(&scan->wanted, column->name, column->type, error))
            return -1;
    }
    return 0;
}

static void append_columns(const struct scan *scan, const char *path, struct buffer *to)
{
    const struct table *table = scan->table;
    for (size_t i = 0; i < scan->names->list.count; i++) {
        buffer_printf(to, i ? ", " : "SELECT ");
        if (i >= scan->place_count)
            buffer_printf(to, "CAST(NULL AS %s)", scan->names->list.items[i].type);
        else if (scan->places[i] < table->own_columns)
            append_sql_name(to, table->columns.list.items[scan->places[i]].name);
        else
            append_value_in_path(table, scan->places[i], path, to);
        buffer_printf(to, " AS ");
        append_sql_name(to, scan->names->list.items[i].name);
    }
}

int scan_add_range(struct scan *scan, const struct input_range *range,
                   const struct input_file *file, struct error *error)
{
    if (!scan->wanted.list.count && list_wanted(scan, error))
        return -1;
    struct buffer *sql = &scan->sql, own = {0};
    struct vfs_pin pin;
    vfs_pin_size(&pin, range->path, file->stamp.size);
    int status = scan->table->format->select(scan, range, file, &own, error);
    vfs_unpin(&pin);
    if (status > 0) {
        buffer_printf(sql, "%s", sql->size ? " UNION ALL " : "");
        append_columns(scan, range->path, sql);
        buffer_printf(sql, " FROM (%s)", buffer_text(&own));
        status = sql->failed || own.failed ? error_no_memory(error) : 0;
    }
    buffer_free(&own);
    return status;
}

void scan_keep(struct scan *scan, struct scan_resource *resource)
{
    resource->earlier = scan->resources;
    scan->resources = resource;
}

void scan_explain(struct scan *scan, struct error *error)
{
    struct error damage;
    for (struct scan_resource *resource = scan->resources; resource; resource = resource->earlier)
        if (resource->check && resource->check(resource, scan, &damage))
            *error = damage;
}

void scan_free(struct scan *scan)
{
    for (struct scan_resource *resource; (resource = scan->resources);) {
        scan->resources = resource->earlier;
        resource->release(resource);
    }
    column_list_free(&scan->wanted);
    buffer_free(&scan->sql);
}
