/* What a faro_task is: the state behind the job API during one attempt. An executor has one. */
#ifndef FARO_API_CONTEXT_H
#define FARO_API_CONTEXT_H

#include "api/front_end.h"
#include "api/memory/cache.h"
#include "api/tables.h"
#include "format/hdf5/shape.h"
#include "format/kept_reader.h"
#include "sort/collector.h"

/* Where faro_emit goes. */
struct emitter {
    enum { EMIT_FORBIDDEN, EMIT_TO_COLLECTOR, EMIT_TO_SINK, EMIT_COMBINED } target;
    bool collects_text_and_longs; /* the commonest case, which faro_emit_long tests first */
    struct collector *collector;
    struct record_sink *sink;
    faro_bytes combined_key;
    /* FARO_DEFAULT takes anything: the records get the types of the job that reads them. */
    faro_type key_type, value_type;
    bool has_longs, has_doubles; /* among such values */
    const char *type_fields;     /* the start of the types' names in FARO_JOB, for messages */
    uint64_t records, bytes;
};

struct faro_task {
    struct emitter out;
    struct task_status *status;
    bool failed, is_driver;
    struct error error; /* the first failure's */

    faro_task *outer; /* the one that was current when it began */
    const faro_job *job;
    const struct job_kind *kind; /* NULL for an ordinary job */
    const struct job_spec *spec;
    uint64_t record_limit;
    struct counters counters;
    void *state;
    void (*before_state)(faro_task *task); /* or NULL; faro_state calls it, and it clears this */
    const char *input_file;
    uint32_t input_number, union_index;
    struct broadcast_input *broadcast; /* in a map that has one */
    struct task_segments *segments;    /* during a job_kind's .run */
    struct reader *reader;             /* while its batches are being mapped */
    uint64_t reader_changes;
    struct kept_reader input_reader;
    struct buffer printed_key, printed_value; /* of a record whose numbers are wanted as text */
    uint64_t groups_reduced;
    struct file_view *input_view; /* during the job's .read */
    struct part_writer *part;     /* in an attempt that writes output */
    struct input_plan *plan;      /* during the job's .check, unless it is a driver's */
    struct lookup *lookups;
    struct keyed_lookup *keyed_lookups;
    struct buffer side_inputs; /* as they were when they were opened */
    struct task_tables tables;
    struct array_shape output_shape; /* once the job has asked for it */
    uint64_t table_bytes_read;       /* by faro_read_table, other than for faro_cached */
    int64_t paced_until;
    struct explanation *explanation; /* NULL without --explain */
    struct record_sink *uncombined_listener;

    const struct task_spec *attempt; /* NULL during planning */

    const char *scratch;
    uint64_t job_memory; /* of the slot's, which the engine leaves to the job's code */
    uint64_t overdraft;  /* of the rank's budget, for all its slots */
    uint32_t slots;
    struct job_cache *cache; /* the executor's, or else the task's own */
    struct job_cache own_cache;
    bool is_caching;  /* inside faro_cached's function */
    bool is_on_trial; /* as api/output/continuing.h tells */
};

/* Starts an attempt afresh. It is ended with task_end, also after an error. */
int task_begin(faro_task *task, const faro_job *job, const struct job_spec *spec,
               struct task_status *status);
void task_end(faro_task *task);
void task_close_lookups(faro_task *task);
void task_close_keyed_lookups(faro_task *task);
/* An empty list, as from a function of the API that has failed. */
faro_values *no_values(void);
/* Adds the side inputs once more, as they are now, so that a change during the attempt shows. */
void task_describe_side_inputs(faro_task *task);

/* Turns what a callback returned, and any failure during it, into 0 or -1. */
int task_check_failure(faro_task *task, const char *callback, int returned);
static inline int task_check(faro_task *task, const char *callback, int returned)
{
    return LIKELY(!returned && !task->failed) ? 0 : task_check_failure(task, callback, returned);
}
/* Runs a setup, cleanup or check function, if the job has it. */
int task_call(faro_task *task, const char *name, int (*callback)(faro_task *));

/* Makes the API read columns from it, or from none. Returns the one before. */
struct reader *task_use_reader(faro_task *task, struct reader *reader);
/* The format that the job's parameters name. NULL after failing the task. */
const struct input_format *task_input_format(faro_task *task);
/* Calls the job's .map_slab on the latest batch of the task's reader. */
int task_map_slab(faro_task *task, const faro_slab *slab);

void task_slow_down(faro_task *task);
/* Marks a step of work. */
static inline void task_step(faro_task *task)
{
    task->status->activity++;
    if (UNLIKELY(task->status->slowdown))
        task_slow_down(task);
}

void task_emit_to_collector(faro_task *task, struct collector *collector);
/* With the types of the map's output, or else of the job's. */
void task_emit_to_sink(faro_task *task, struct record_sink *sink, bool map_types);
/* Records must have the types of the map's output, and are dropped. */
void task_emit_to_nowhere(faro_task *task);

/* What a combiner or a reducer is known to do. */
enum fold fold_of(int (*reduce)(faro_task *, faro_bytes, faro_values *));

/* Whether its reduce gets, for each key, one double in place of the pieces of an exact sum. */
static inline bool job_reduces_totals(const faro_job *job)
{
    return job->combine == faro_sum && job->value_type == FARO_DOUBLE && job->reduce != faro_sum;
}

/* The job's combiner, for a collector. */
struct task_combiner {
    struct combiner base;
    faro_task *task;
};

void task_combiner_init(struct task_combiner *combiner, faro_task *task);

/* The task that began last in this thread and has not ended, or NULL. It is only for the functions
 * of faro.h that can fail and are given no task. */
faro_task *task_current(void);
/* For tasks that do not end in the order in which they began, such as a program's drivers. */
void task_make_current(faro_task *task);

/* A driver's side data, as a job's attachment. The second aligns it inside the message, which must
 * be writable. */
void shared_data_wrap(faro_bytes side_data, struct buffer *attachment);
void shared_data_align(struct job_spec *spec);

#endif
