/* The groups of a reducer that adds to the output of earlier jobs. Each has what the job's combiner
 * makes of the key's kept values and its new ones, and that is kept in turn. A few groups come once
 * more at the end, for a trial: see api/continuing.h. */
#ifndef FARO_ATTEMPT_CONTINUED_GROUPS_H
#define FARO_ATTEMPT_CONTINUED_GROUPS_H

#include "api/job_kind.h"

/* Runs the job's reduce, or its kind's. What that emits belongs to the group that it took last. */
int reduce_continued_groups(faro_task *task, struct group_feed *new_groups);

#endif
