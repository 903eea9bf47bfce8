/* Runs one attempt of a map or a reduce, inside an executor. */
#ifndef FARO_ATTEMPT_ATTEMPT_H
#define FARO_ATTEMPT_ATTEMPT_H

#include "attempt/explain.h"
#include "attempt/map_input.h"
#include "attempt/slot_memory.h"

struct job_partitioner {
    struct partitioner base;
    faro_task *task;
};

/* What an executor keeps from one attempt to the next. Everything points into it, so it never
 * moves. */
struct attempt_runner {
    struct allowance allowance; /* first, so that it leads back here */
    struct slot_memory slot_memory;
    struct run_host *host;
    struct task_status *status;
    uint64_t memory, job_memory; /* for sorting, and for the job's own code */
    uint32_t rank, slot;
    bool never_repeats; /* a task, so a partition needs no digest */

    struct job_spec spec;
    faro_job job;
    faro_task task;
    struct job_cache cache;
    struct explanation explanation;
    index_list output; /* what the rank is to hold; the executor takes it after each attempt */

    /* Of a span. Each split has `task` afresh, so what must last for the attempt is kept here. */
    struct task_spec split;
    struct counters earlier_counters;
    struct buffer digests, side_inputs;
    size_t latest_side_inputs; /* where those of the latest split that differed begin */

    bool collector_ready;
    struct collector collector;
    struct run_writer writer;
    struct task_combiner combiner;
    struct hash_partitioner by_hash;
    struct range_partitioner by_range;
    struct job_partitioner by_job;

    struct sorter sorter; /* the reducers'; it and the collector never hold memory together */
    struct buffer hot_key_words; /* which a reducer's result borrows */
};

/* These two enclose the job's code for a task, or for one split of a span. The second, which also
 * follows an error, leaves in runner->task what is to be reported of the attempt so far. */
int attempt_begin_task(struct attempt_runner *runner, const struct task_spec *spec);
int attempt_end_task(struct attempt_runner *runner, int status);
/* False if the span has no further split. */
bool attempt_claim_split(struct attempt_runner *runner);
/* Ends the task of one split, and begins that of the next. */
int attempt_next_split(struct attempt_runner *runner);
/* Frees runner->task, and all else that was kept for the attempt. */
void attempt_free(struct attempt_runner *runner);

/* Both are called between the first two above, and leave errors and counters in runner->task.
 * Any input in memory is in `segments`. */
int run_map(struct attempt_runner *runner, const struct task_spec *spec, struct task_result *result,
            segment_list *segments);
int run_reduce(struct attempt_runner *runner, const struct task_spec *spec,
               struct task_result *result, segment_list *segments);

/* In place of an attempt: keeps again the partition that an earlier one saved. */
int run_restore(struct attempt_runner *runner, const struct task_spec *spec,
                struct task_result *result);
/* Appends any notes for the summary. */
int run_finish(struct attempt_runner *runner, const struct task_spec *spec, struct buffer *notes);

/* A self-recording job's maps, and its finishing task. */
int run_recording_span(struct attempt_runner *runner, const struct task_spec *spec,
                       struct task_result *result);
int run_conclusion(struct attempt_runner *runner, const struct task_spec *spec,
                   struct task_result *result, struct buffer *failure);

/* One of these comes before each task, and lets codecs ask for memory. The first is for a task with
 * no job loaded. The second also sets the runner's memory, and may refuse the output's codec. */
void allow_codecs_afresh(struct attempt_runner *runner);
int divide_memory(struct attempt_runner *runner, enum task_kind kind, struct error *error);

/* Frees what maps keep between attempts. */
void release_collector(struct attempt_runner *runner);

#endif
