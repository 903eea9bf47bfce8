/* Types as DuckDB prints them, such as STRUCT(a HUGEINT, "b c" DECIMAL(9,2)[]). */
#ifndef FARO_DUCKDB_TYPE_TEXT_H
#define FARO_DUCKDB_TYPE_TEXT_H

#include "base/buffer.h"

/* `from` is a type without parts, or the start of another, such as "UNION(". "DECIMAL" stands for
 * any width and scale. */
struct type_change {
    const char *from, *to;
};

/* Appends the type, with these changes at any depth. */
void append_changed_type(struct buffer *to, const char *type, const struct type_change *changes,
                         size_t count);

/* Cuts the first part off what lies between the parentheses of a struct, a map or a union, and
 * returns its type. The name becomes that of the part, or empty. */
faro_bytes cut_part_of_type(faro_bytes *parts, struct buffer *name);

#endif
