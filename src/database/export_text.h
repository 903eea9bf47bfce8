/* An export's columns that come from CSV or JSON. A type that is inferred from text can change its
 * values, so these reach the database as they are written, and it converts them. */
#ifndef FARO_DATABASE_EXPORT_TEXT_H
#define FARO_DATABASE_EXPORT_TEXT_H

#include "database/export.h"

/* For a sink's `type_for`: numbers with any digits. */
#define ANY_NUMBERS "NUMERIC"

/* Whether one of the input's columns is of CSV or JSON, and the user has given it no type. */
bool has_inferred_type(const struct table *input, size_t place);

/* The rest is for such a column. This gives the type, as DuckDB has them, for a new table. */
const char *type_without_loss(struct database *db, const char *inferred);
/* How it is read for the match, whose writing is that of the table's column, if there is one. */
struct writing choose_writing(struct target *target, const struct table *input, size_t place,
                              const struct match *match);

#endif
