/* A column's type as a tree, by which JSON is read. */
#ifndef FARO_SQL_TABLES_JSON_SHAPE_H
#define FARO_SQL_TABLES_JSON_SHAPE_H

#include "format/typed/name_table.h"
#include "sql/tables/text/values.h"

/* It owns its parts. Its holder frees it, also after an error. */
struct shape {
    enum { SHAPE_VALUE, SHAPE_TEXT, SHAPE_JSON, SHAPE_LIST, SHAPE_MAP, SHAPE_STRUCT } form;
    faro_bytes type; /* borrowed */
    struct value_type value;
    ARRAY(struct shape) parts; /* an item; a key and a value; or the fields */
    struct name_table keys;    /* of those fields */
    uint64_t last_object;      /* for its reader: the latest that had it as a field */
};

/* From a type as DuckDB prints it. False if memory ran out. */
bool shape_of_type(struct shape *shape, const char *type, const struct notation *notation);
void shape_free(struct shape *shape);

/* Appends the type in which it is read. That is its own, unless DuckDB must cast some of it. */
void append_type_as_read(struct buffer *to, const struct shape *shape);

#endif
