/* Planning a self-recording job, which says itself how many tasks it has left. */
#ifndef FARO_PLAN_OPEN_TASKS_H
#define FARO_PLAN_OPEN_TASKS_H

#include "api/self_recording.h"

/* Appends an encoded job_plan. A map's split has one empty range, whose path and start are the noun
 * and the number of its task. */
int plan_open_tasks(const struct self_recording *job, const struct job_request *request,
                    struct buffer *plan, struct error *error);

#endif
