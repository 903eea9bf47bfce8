/* faro_average(sum HUGEINT, count HUGEINT, unit DOUBLE) finishes a mean of integers or decimals
 * whose sum was made in pieces. It rounds as DuckDB's own avg does, which SQL's division cannot. */
#ifndef FARO_DUCKDB_AVERAGE_H
#define FARO_DUCKDB_AVERAGE_H

#include "duckdb/library.h"

#define AVERAGE_FUNCTION "faro_average"

int average_function_register(duck_connection connection);

#endif
