/* The jobs that import a database's rows into files, and export files into a table. Each is a SQL
 * job under a driver of its own. docs/internals.md has the way through. */
#ifndef FARO_DATABASE_JOB_H
#define FARO_DATABASE_JOB_H

#include "graph/job_spec.h"

#define IMPORT_JOB "import"
#define EXPORT_JOB "export"

/* ---- What a command sets ---- */

/* As url.h leaves it: without a password, and with an absolute path for SQLite. Each of libpq's
 * variables that is to hold goes under PARAM_PRIVATE and its name. */
#define DATABASE_URL "database.url"
#define DATABASE_TABLE "database.table"     /* as the user typed it */
#define DATABASE_COLUMNS "database.columns" /* likewise */

#define IMPORT_QUERY "database.query" /* in place of a table */
#define IMPORT_WHERE "database.where"
#define IMPORT_AS_TEXT "database.as.text"
#define IMPORT_INCREMENTAL "database.incremental" /* a column */
#define IMPORT_AFTER "database.after"
#define IMPORT_AFTER_IMPORT "database.after.import" /* an OUTPUT */

#define EXPORT_REPLACES "database.replace"
#define EXPORT_IDENTITY "database.identity"   /* the same whenever the command means the same */
#define EXPORT_DIRECTORY "database.directory" /* as export_records.h tells */
#define EXPORT_LOG "last"                     /* the job's OUTPUT, in that directory */
#define EXPORT_FORMAT "database"              /* its output format */

/* ---- What a driver sets for its tasks ---- */

#define DATABASE_PLAN "database.plan" /* JSON, as import.h and export.h tell */

/* For the command, once an export has failed: drops what it has staged, if it can. */
void export_tidy_up(const struct params *params);

/* Of the text, and of what in the parameters says which table of which database is meant. */
uint64_t hash_database_table(const struct params *params, const char *input);

#endif
