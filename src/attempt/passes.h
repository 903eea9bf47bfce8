/* Runs a front end that goes over its input in memory in passes of its own, as a join must. */
#ifndef FARO_ATTEMPT_PASSES_H
#define FARO_ATTEMPT_PASSES_H

#include "api/context.h"

/* Calls the .run of the task's kind. A reducer's segments are in the order of their maps, and
 * `damaged_map`, which may be NULL, gets the one whose output was at fault. */
int run_in_passes(faro_task *task, const struct run_store *store, const segment_list *segments,
                  uint32_t *damaged_map);

#endif
