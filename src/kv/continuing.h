/* A job that *continues* a keyed table: its answer is that over its own input and over that of all
 * the jobs that continued the table before it. Each batch of --follow is such a job.
 *
 * Beside its rows, the table has a state for each of the map's keys; kv/states.h has that side. A
 * job that cannot continue is refused when it is planned, for which it needs no input. What shows
 * only as it runs fails it before anything is published. That it is the same job as before, with
 * the same parameters, is for its caller to see to. */
#ifndef FARO_KV_CONTINUING_H
#define FARO_KV_CONTINUING_H

#include "format/output.h"
#include "keyed/change.h"

/* "true", along with the "kv" output format. */
#define PARAM_KV_CONTINUES "faro.kv.continues"

/* For planning: refuses a table that other jobs have filled, and parameters that do not fit. */
int kv_check_continuing(const struct kv_table *table, const struct params *params,
                        struct error *error);
/* Whether the columns that it has say nothing yet, since only batches without input have written.
 */
bool kv_awaits_columns(const struct kv_table *table, const struct params *params);

/* Opens the version that all tasks of the job read. It leaves a zeroed table as it is if there are
 * no states yet. */
int kv_open_states(struct kv_table *table, const struct params *params, const char *work,
                   struct error *error);

/* For a reducer that has a key, with that table. States may hold fields in the order of the job's
 * header, so it refuses any other header than the one that they began with. */
int kv_keep_to_header(const struct kv_table *table, faro_bytes names, const char *work,
                      struct error *error);

/* These two are for the finishing task, and pass any job that does not continue. The first takes
 * the change once it has its layer. The second belongs in its edit, and refuses a table whose
 * states are not those that the job has read. */
int kv_check_continued_rows(struct kv_change *change, const struct output_request *request,
                            struct error *error);
int kv_note_continued(json_t *manifest, const struct kv_change *change, const struct params *params,
                      const char *work, struct error *error);

#endif
