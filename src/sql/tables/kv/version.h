/* Which version of a keyed table a query reads. The choice is part of the job's moment, so it holds
 * wherever the query names the table, for a driver that starts again, and after --resume. */
#ifndef FARO_SQL_TABLES_KV_VERSION_H
#define FARO_SQL_TABLES_KV_VERSION_H

#include "api/front_end.h"
#include "keyed/table.h"

/* As kv_table_open. The version stays on disk until the job in `output` has succeeded. */
int open_version_of_query(struct kv_table *table, const char *path, uint64_t asked,
                          faro_task *driver, const char *output, struct error *error);
/* Once that job has succeeded or has been removed. Other hosts may be unable to see that, and would
 * keep its versions. */
void release_versions_of_query(const char *moment);

bool query_reads_keyed_tables(faro_task *driver);
/* For such a query. Its plan is then not compared with an earlier one, so the moment must stand for
 * all that may differ between two runs of one command. */
int add_engine_to_moment(faro_task *driver, uint64_t engine, struct error *error);

#endif
