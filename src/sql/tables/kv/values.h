/* SQL's values as the text that a keyed table keeps, and back. It is the text that they get on
 * their way from Parquet, so a list or a struct is JSON. */
#ifndef FARO_SQL_TABLES_KV_VALUES_H
#define FARO_SQL_TABLES_KV_VALUES_H

#include "sql/tables/kv/columns.h"

/* The type that a keyed table notes for a column of a result. */
const char *kept_type_of(const char *type);
/* Appends SQL that makes text of a value, which is SQL too. */
void append_as_kept_text(struct buffer *to, const char *value, const char *type);

/* Appends SQL that makes a value of a text. If that does not fit, it fails with a message that
 * starts with `place`. Both are SQL too. */
void append_from_kept_text(struct buffer *to, const struct table *table,
                           const struct typed_column *column, const char *text, const char *place);

#endif
