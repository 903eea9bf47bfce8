/* The query whose result is the rows that an INSERT adds, with the table's names and types. */
#ifndef FARO_SQL_CATALOGUE_INSERTION_H
#define FARO_SQL_CATALOGUE_INSERTION_H

#include "sql/catalogue/statement.h"

/* Whether it has only VALUES, and so needs no `given`. */
bool inserts_plain_values(const struct statement *insert);
/* `given` are the columns of the statement's own query. */
int append_insertion(const struct statement *insert, const struct column_list *table,
                     const struct column_list *given, struct buffer *to, struct error *error);

#endif
