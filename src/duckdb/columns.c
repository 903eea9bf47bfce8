#include "duckdb/columns.h"

#include "duckdb/quoting.h"

#include <strings.h>

int column_list_add(struct column_list *columns, const char *name, const char *type,
                    struct error *error)
{
    struct typed_column column = {strdup(name), strdup(type)};
    if (column.name && column.type && ARRAY_PUSH(&columns->list, column))
        return 0;
    free(column.name);
    free(column.type);
    return error_no_memory(error);
}

void column_list_free(struct column_list *columns)
{
    for (size_t i = 0; i < columns->list.count; i++) {
        free(columns->list.items[i].name);
        free(columns->list.items[i].type);
    }
    ARRAY_FREE(&columns->list);
}

ptrdiff_t column_list_find(const struct column_list *columns, const char *name)
{
    for (size_t i = 0; i < columns->list.count; i++)
        if (!strcasecmp(columns->list.items[i].name, name))
            return (ptrdiff_t)i;
    return -1;
}

json_t *column_list_to_json(const struct column_list *columns)
{
    json_t *json = json_array();
    for (size_t i = 0; i < columns->list.count; i++) {
        const struct typed_column *column = &columns->list.items[i];
        if (json_array_append_new(json, json_pack("[ss]", column->name, column->type))) {
            json_decref(json);
            return NULL;
        }
    }
    return json;
}

int column_list_from_json(struct column_list *columns, const json_t *json, struct error *error)
{
    for (size_t i = 0; i < json_array_size(json); i++) {
        const char *name, *type;
        if (json_unpack(json_array_get(json, i), "[ss]", &name, &type))
            return error_permanent(error, "column %zu lacks a name or a type", i + 1);
        if (column_list_add(columns, name, type, error))
            return -1;
    }
    return 0;
}

void column_list_append_nulls(const struct column_list *columns, struct buffer *to)
{
    for (size_t i = 0; i < columns->list.count; i++) {
        buffer_printf(to, "%s CAST(NULL AS %s) AS ", i ? "," : "SELECT",
                      columns->list.items[i].type);
        append_sql_name(to, columns->list.items[i].name);
    }
}
