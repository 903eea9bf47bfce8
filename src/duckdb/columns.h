/* The names and types of a table's columns, as plain data. */
#ifndef FARO_DUCKDB_COLUMNS_H
#define FARO_DUCKDB_COLUMNS_H

#include "base/buffer.h"

#include <jansson.h>

/* A type is SQL as DuckDB prints it, such as DECIMAL(9,2), and goes into statements as it is. */
struct typed_column {
    char *name, *type;
};

/* A zeroed one is empty. It owns copies of its strings, and its holder frees it. */
struct column_list {
    ARRAY(struct typed_column) list;
};

int column_list_add(struct column_list *columns, const char *name, const char *type,
                    struct error *error);
void column_list_free(struct column_list *columns);
/* Ignores the case of ASCII letters, as SQL does. -1 if it is not there. */
ptrdiff_t column_list_find(const struct column_list *columns, const char *name);

/* As [[NAME, TYPE], ...]. The caller owns it; NULL if memory ran out. */
json_t *column_list_to_json(const struct column_list *columns);
int column_list_from_json(struct column_list *columns, const json_t *json, struct error *error);

/* Appends a SELECT of one row of NULLs, with these columns. */
void column_list_append_nulls(const struct column_list *columns, struct buffer *to);

#endif
