/* DuckDB's values as JSON. Its own to_json gives a FLOAT the digits of a DOUBLE, rounds the numbers
 * within a JSON value, and gives all fields of a struct without names the same key. */
#ifndef FARO_FORMAT_JSONL_SQL_VALUE_H
#define FARO_FORMAT_JSONL_SQL_VALUE_H

#include "format/typed/cell_type.h"

/* Appends SQL that makes text of a value, which is SQL too. A NULL stays one. The text may have a
 * bare NaN and the like, which append_json_cell mends. */
void append_as_json(struct buffer *to, const char *value, const char *type);

/* The same for a moment's text in UTC, without quotes. For other types it appends nothing, and
 * gives false. DuckDB's own text is in the query's time zone, and drops the seconds of an old
 * offset. */
bool append_moment_as_text(struct buffer *to, const char *value, faro_bytes type);

/* CELL_NESTED for the types that take that way. The others' usual text will do. */
enum cell_kind json_cell_kind(const char *type);

#endif
