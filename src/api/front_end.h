/* What a front end, such as Streaming, may ask of a task beyond faro.h. The task stays opaque to
 * it. All that these give is borrowed until the attempt ends. */
#ifndef FARO_API_FRONT_END_H
#define FARO_API_FRONT_END_H

#include "graph/job_spec.h"
#include "graph/task_spec.h"

const struct job_spec *task_job_spec(const faro_task *task);
const struct task_spec *task_attempt(const faro_task *task);

/* ---- Failure ---- */

/* For the engine's functions to fill, after which comes task_failed. */
struct error *task_error(faro_task *task);
/* Notes that the error was filled, and returns -1. */
int task_failed(faro_task *task);
bool task_has_failed(const faro_task *task);

/* ---- What it may use ---- */

const char *task_scratch(const faro_task *task);
uint64_t task_record_limit(const faro_task *task);
/* For a front end that can use more than faro_memory, where the budget is large. It takes the
 * quarter of the budget that codecs may go beyond it by: a slot's share, or all if it runs alone.
 */
uint64_t task_most_memory(const faro_task *task, bool is_alone);

/* The version that faro_kv_get looks keys up in. NULL after failing the task. */
struct kv_table *task_keyed_table(faro_task *task, const char *path);

/* ---- Progress and counters ---- */

/* As faro_progress. A failure from now on is blamed on the input's record at that position. */
void task_reach_record(faro_task *task, uint64_t position);
/* For long work outside the job API to raise, in place of calling faro_progress. */
volatile uint64_t *task_activity(faro_task *task);
uint64_t task_position(const faro_task *task);
/* Blames a failure on no record. */
void task_leave_input(faro_task *task);
/* In place of what the engine has counted; for a job_kind's end_attempt. */
void task_set_counter(faro_task *task, enum counter counter, int64_t value);

/* What Hadoop's Writable for the type would take, for MAP_OUTPUT_BYTES. */
static inline uint64_t writable_size(faro_bytes bytes, faro_type type)
{
    if (type != FARO_TEXT)
        return type == FARO_NONE ? 0 : 8;
    return bytes.size + 1 + (bytes.size < 128 ? 0 : 8 - (size_t)__builtin_clzll(bytes.size) / 8);
}

/* For --explain: takes the packed records of a map that combines before it emits. NULL if nobody
 * listens. */
struct record_sink *task_uncombined_listener(faro_task *task);

/* Emits the records of a batch of pairs as they are. */
int task_emit_batch(faro_task *task, const struct batch *batch);

/* ---- Input in memory, for a job_kind's .run ---- */

/* The members of a union from `first` up to, and without, `past`. */
struct member_range {
    uint32_t first, past;
};

/* False if the map's partition, or all that the reducer has, is empty. */
bool task_has_own_input(const faro_task *task);
/* Each starts a pass, for faro_next_value and faro_value_key, and any number can be under way. The
 * first is over a map's partition, or over what a reducer has from those members, which may come
 * with records of their neighbours. NULL after failing the task. */
faro_values *task_begin_pass(faro_task *task, struct member_range members);
faro_values *task_begin_broadcast_pass(faro_task *task);
/* Fails the task if what it gave was damaged. */
void task_end_pass(faro_values *pass);

/* ---- A driver that finds its own input ---- */

/* One of the command's INPUTs, which must be there. */
const char *driver_argument(const faro_task *driver, size_t number);
/* For listing files as if they were further INPUT arguments, so that a driver that starts again
 * gets the same ones. All is borrowed. */
struct input_request driver_request_files(faro_task *driver, const char *const *arguments,
                                          size_t count, const struct params *params);
/* Splits that the driver has cut itself, for a job_kind's .run. They are borrowed until the job
 * that reads them has started. */
faro_data *driver_input_of_splits(faro_task *driver, const struct input_plan *splits);
/* For the summary. It is logged along with the next job. */
void driver_note(faro_task *driver, const char *text);
/* A note that warns of nothing, so that --quiet leaves it out. */
void driver_remark(faro_task *driver, const char *text);
/* When the job was first launched, in microseconds since 1970. Resuming does not change it. */
int64_t driver_first_launch(const faro_task *driver);
/* The last PARAM_MOMENT of this job, or "". */
const char *driver_earlier_moment(const faro_task *driver);
/* After faro_finish, for a driver that holds something for the last job's tasks: starts that job
 * now. The driver is killed when the job ends, and may return only by failing. */
int driver_start_last_job(faro_task *driver);

/* ---- Output files ---- */

/* False for a map whose output goes to reducers. Those below need it to be true. */
bool task_writes_files(const faro_task *task);
/* For a part that waits for its first record, whose types show only then. The caller must see to it
 * that all parts agree. */
void task_choose_part_types(faro_task *task, faro_type key_type, faro_type value_type);
/* Whether the reducers' records are to be merged into a single file. If so, the second says at
 * which key those that follow belong. Keys that do not rise leave the file in the reducers' order.
 */
bool task_places_output(const faro_task *task);
void task_place_output(faro_task *task, faro_bytes key);
/* As faro_put_name, with a type as DuckDB prints it. */
void task_put_typed_name(faro_task *task, const char *name, const char *type);
/* Makes the part now, where that would wait for a record. Errors fail the task. */
int task_create_part(faro_task *task);
/* Publishes a copy of a file along with the part. Errors fail the task. */
int task_publish_copy(faro_task *task, const char *name, const char *path);

#endif
