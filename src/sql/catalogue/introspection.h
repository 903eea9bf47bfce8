/* DuckDB's own lists of tables and columns, which know nothing of a warehouse. */
#ifndef FARO_SQL_CATALOGUE_INTROSPECTION_H
#define FARO_SQL_CATALOGUE_INTROSPECTION_H

#include "sql/catalogue/references.h"

/* Fails if the reference, which the catalogue lacks, is to one of those. */
int refuse_introspection(faro_bytes query, const struct reference *reference, struct error *error);

#endif
