/* From the columns that one file has to those of its table. */
#ifndef FARO_SQL_TABLES_SELECTION_H
#define FARO_SQL_TABLES_SELECTION_H

#include "sql/tables/scan.h"

/* Adds the columns with their types as DuckDB prints them, so that they can be compared. */
int spell_types(const struct column_list *given, struct duck *duck, struct column_list *spelled,
                struct error *error);
/* Gives each column a type that also holds the other one of its name, if there is such a type. With
 * `unites`, that may be VARCHAR, and the other names are added. */
int widen_columns(struct column_list *columns, const struct column_list *others, bool unites,
                  struct duck *duck, struct error *error);

/* For a file that has a column which the table lacks, or the other way round. It returns -1. */
int refuse_other_columns(const struct table *table, const char *path, const char *column,
                         bool is_extra, struct error *error);

enum casts {
    CASTS_KEEP_VALUES,  /* each must come back from the table's type as it was */
    CASTS_FROM_PARQUET, /* the same, but for the forms in which Faro stores types that it lacks */
    CASTS_READ_TEXT
};

/* Appends a SELECT of the wanted columns, up to its FROM. One that the file lacks is NULL, and a
 * value that does not fit is an error that names the file. */
void append_selection(const struct column_list *wanted, const struct column_list *in_file,
                      const char *path, enum casts casts, struct buffer *to);

#endif
