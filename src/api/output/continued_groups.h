/* The groups of a reducer that adds to the output of earlier jobs. Each has what the job's combiner
 * makes of the key's kept values and its new ones, and that is kept in turn. A few groups come once
 * more at the end, for a trial: see api/output/continuing.h. */
#ifndef FARO_API_OUTPUT_CONTINUED_GROUPS_H
#define FARO_API_OUTPUT_CONTINUED_GROUPS_H

#include "api/job_kind.h"

/* In place of the job's callbacks, for a kind that .continues_itself. */
struct own_reducer {
    /* Appends the one value that stands for all. If it fails and leaves the task as it is, the
     * groups end, and .reduce must fail. */
    int (*combine)(faro_task *task, faro_bytes key, faro_values *values, struct buffer *total);
    /* What it emits belongs to the group that it took last. It calls task_digest_record, and only
     * this job's keys are tried, so that its digests need not last. */
    int (*reduce)(faro_task *task, struct group_feed *groups);
};

/* Runs the job's combiner and reduce, unless there is an own reducer. */
int reduce_continued_groups(faro_task *task, struct group_feed *new_groups,
                            const struct own_reducer *own);

#endif
