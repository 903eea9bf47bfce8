/* How the values of a type lie in DuckDB's vectors. */
#ifndef FARO_DUCKDB_LAYOUT_H
#define FARO_DUCKDB_LAYOUT_H

#include "duckdb/connection.h"

/* A row's layout is a struct's, whose children are the columns. It owns them. */
struct layout {
    enum { LAYOUT_FIXED, LAYOUT_STRING, LAYOUT_LIST, LAYOUT_ARRAY, LAYOUT_STRUCT } form;
    duck_type type;       /* NULL for a row */
    enum duck_type_id id; /* of that */
    size_t size;          /* the bytes of a fixed value, or the elements of an array */
    struct layout *children;
    size_t child_count;
};

/* These fill one that the caller frees, also after an error. A VARIANT has none. */
int layout_of_query(struct layout *row, struct duck_query *query, struct error *error);
int layout_of_columns(struct layout *row, struct duck *duck, const struct column_list *columns,
                      struct error *error);
void layout_free(struct layout *layout);

#endif
