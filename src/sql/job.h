/* The job that runs one SELECT. Its driver plans the query, and each of its steps is a stage in
 * whose tasks DuckDB runs a piece of it. docs/internals.md has the way through. */
#ifndef FARO_SQL_JOB_H
#define FARO_SQL_JOB_H

#include "options/option.h"

#define SQL_JOB "sql"

/* ---- What a command sets ---- */

/* A query, or EXPLAIN [ANALYZE] and a query, without a semicolon. The job has no INPUT. */
#define SQL_QUERY "sql.query"
/* JSON: what the query's names stand for, by the name in lower case. Each is a view or a table:
 *   {"query": TEXT, "parameters": {NAME: VALUE}, "bases": {PATH: DIRECTORY}}
 *   {"paths": [PATH, ...], "columns": [[NAME, TYPE], ...], "partitions": N}
 * A view that has parameters reads its files by those, and not by the job's. Its bases are for the
 * paths in its query that were written as relative ones.
 * A table's paths are of Parquet files or directories, and there may be none. Its last N columns
 * have their values in the names of directories. */
#define SQL_CATALOGUE "sql.catalogue"
/* JSON: [NAME, ...]. The result's rows go to a directory NAME=VALUE for each of these columns. */
#define SQL_PARTITION_BY "sql.partition.by"
/* If true, the output format must be raw, and the parts together are CSV for the command to print:
 * a row of names, a row of types, and the result. An empty cell is NULL, and "" is the empty text.
 */
#define SQL_PRINTS "sql.prints"
/* If true, SQL_QUERY is several queries with semicolons, and none runs. The result has a row for
 * the first syntax error, if there is one: its offset in bytes, and its message. */
#define SQL_ONLY_PARSES "sql.only.parses"
/* The line of a text at which the query starts, if a syntax error is to name its own. */
#define SQL_FIRST_LINE "sql.first.line"
/* JSON: [[NAME, TYPE], ...]. The result's columns, as an earlier job has told them. */
#define SQL_DESCRIBED "faro.output.described"
/* If true, other statements have the same parameters, so one that is of no use here is no error. */
#define SQL_SHARES_PARAMETERS "sql.shares.parameters"

/* ---- What a user may set ---- */

#define SQL_BROADCAST_SIZE "sql.broadcast.size"
#define SQL_TIME_ZONE "sql.timezone"
/* For all of a query's tables, each as the option of that name does for one. */
#define SQL_TYPES "sql.types"
#define SQL_SAMPLE_SIZE "sql.sample_size"
#define SQL_ALL_VARCHAR "sql.all_varchar"
#define SQL_DATE_FORMAT "sql.dateformat"
#define SQL_TIMESTAMP_FORMAT "sql.timestampformat"
#define SQL_ENCODING "sql.encoding"
#define SQL_UNION_BY_NAME "sql.union_by_name"
extern const struct option sql_parameters[];
/* Whether it has a say in which rows, or which types, a table's files give. */
bool is_reading_parameter(const char *name);

/* ---- What the driver sets for a step ---- */

#define SQL_STAGE "sql.stage"       /* as task/stage.h tells */
#define SQL_SHUFFLES "sql.shuffles" /* set if it has reducers */

#endif
