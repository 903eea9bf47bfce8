/* Columns whose values are in a file's path: those of directories named NAME=VALUE, as Hive writes
 * them, and the file's own name. */
#ifndef FARO_SQL_TABLES_DIRECTORIES_H
#define FARO_SQL_TABLES_DIRECTORIES_H

#include "sql/tables/table.h"

/* A directory's VALUE for NULL. */
#define NULL_IN_PATH "__HIVE_DEFAULT_PARTITION__"

/* Gives a table that has only its own columns those of its directories. One that the files have
 * too stays theirs. */
int add_directory_columns(struct table *table, struct duck *duck, struct error *error);
/* Appends, as SQL, what a file has in a column that is not one of its own. */
void append_value_in_path(const struct table *table, size_t column, const char *path,
                          struct buffer *to);
/* Refuses NAME=VALUE steps that are too long for an output, and says which column has the value. */
int check_directory_length(faro_bytes directory, struct error *error);

#endif
