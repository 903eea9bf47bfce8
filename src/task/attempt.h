/* Runs one attempt of a map or a reduce, inside an executor. */
#ifndef FARO_TASK_ATTEMPT_H
#define FARO_TASK_ATTEMPT_H

#include "task/explain.h"
#include "task/map_input.h"

struct job_partitioner {
    struct partitioner base;
    faro_task *task;
};

/* What an executor keeps from one attempt to the next. Everything points into it, so it never
 * moves. */
struct workbench {
    struct run_host *host;
    struct task_status *status;
    uint64_t memory;
    uint32_t rank, slot;

    struct job_spec spec;
    faro_job job;
    faro_task task;
    struct explanation explanation;

    bool collector_ready;
    struct collector collector;
    struct run_writer writer;
    struct task_combiner combiner;
    struct hash_partitioner by_hash;
    struct range_partitioner by_range;
    struct job_partitioner by_job;
};

/* Both are called between task_begin and task_end, and leave errors and counters in bench->task.
 * A reduce has its input in `segments`. Both leave there the output that the rank is to hold. */
int run_map(struct workbench *bench, const struct task_spec *spec, struct task_result *result,
            segment_list *segments);
int run_reduce(struct workbench *bench, const struct task_spec *spec, struct task_result *result,
               segment_list *segments);

/* Frees what maps keep between attempts. */
void release_collector(struct workbench *bench);

#endif
