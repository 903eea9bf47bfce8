/* What the cells of a column hold, by its type as DuckDB prints it. This needs no DuckDB. */
#ifndef FARO_FORMAT_TYPED_CELL_TYPE_H
#define FARO_FORMAT_TYPED_CELL_TYPE_H

#include "base/buffer.h"

#define MOST_DECIMAL_DIGITS 38

struct cell_type {
    enum cell_kind {
        CELL_TEXT,
        CELL_BOOLEAN,
        CELL_INTEGER,
        CELL_DECIMAL,
        CELL_DOUBLE,
        CELL_FLOAT,
        CELL_JSON,
        CELL_NESTED, /* as text, it is JSON too */
        CELL_OTHER   /* such as dates, as DuckDB prints them */
    } kind;
    unsigned size; /* of an integer or a decimal, in DuckDB's vectors */
    bool is_unsigned;
    unsigned digits, scale; /* of a decimal */
};

/* An empty type is text. */
struct cell_type cell_type_of(const char *type);

static inline bool holds_numbers(enum cell_kind kind)
{
    return kind >= CELL_INTEGER && kind <= CELL_FLOAT;
}

#endif
