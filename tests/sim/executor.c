/* A model of an attempt that has its input. Its parts and saves are real files, with a digest each.
 */
#include "parts.h"

#include <inttypes.h>

#define SMALL_SIZE 100
#define LARGE_SIZE GIB

static struct model_task name_of_split(const struct model_attempt *attempt, uint32_t index)
{
    return (struct model_task){attempt->tag.step, attempt->spec.id.kind,
                               attempt->spec.id.task + index};
}

/* Of the split that it is at. */
static struct model_task name_of(const struct model_attempt *attempt)
{
    return name_of_split(attempt, span_read(&attempt->span).begun - 1);
}

static void fail(struct task_result *result, const char *cause)
{
    result->failed = true;
    result->cause = cause;
}

static struct error save_path(const struct task_spec *spec, struct checkpoint_place place)
{
    struct error path;
    error_set(&path, "%s/save-%" PRIu64, spec->checkpoints, place.offset);
    return path;
}

static void save(struct sim *sim, const struct task_spec *spec, struct task_result *result)
{
    result->outcome.checkpoint = (struct checkpoint_place){spec->epoch, .offset = ++sim->saves};
    if (!digest_write(save_path(spec, result->outcome.checkpoint).message, result->outcome.digest))
        fail(result, "cannot save its output");
}

static bool restore(struct rank *rank, const struct task_spec *spec, struct task_result *result)
{
    struct sim *sim = rank->sim;
    result->outcome.digest = digest_read(save_path(spec, spec->restore).message);
    result->outcome.checkpoint = spec->restore;
    if (result->outcome.digest && !random_chance(&sim->random, sim->scenario->bad_save_percent))
        return true;
    remark(rank, "finds a bad save");
    return false;
}

static void stage(const struct sim_job *job, const struct task_spec *spec, uint64_t digest,
                  struct task_result *result)
{
    struct buffer path = {0};
    staged_part_path(&path, job->output, spec->epoch, spec->id);
    if (!digest_write(path.data, digest))
        fail(result, "cannot stage its part");
    result->outcome.part_size = DIGEST_FILE_SIZE;
    result->outcome.counters.values[BYTES_WRITTEN] = DIGEST_FILE_SIZE;
    buffer_free(&path);
}

static void count(struct task_result *result, const char *name, int64_t amount)
{
    must(!counters_add_user(&result->outcome.counters, COUNTER_GROUP, name, amount,
                            &(struct error){0}));
}

static uint64_t compute_split(struct rank *rank, const struct model_attempt *attempt,
                              uint32_t index, struct task_result *result)
{
    struct sim_job *job = job_of(rank->sim, attempt->tag);
    struct model_task name = name_of_split(attempt, index);
    struct value value = worker_value_of_split(rank, attempt, index);
    for (uint32_t i = 0; i < job->model->random_count; i++) {
        if (task_name_equal(job->model->random_tasks[i], name)) {
            value.versions[i] = ++job->runs_of_random_tasks;
            count(result, i ? "version 1" : "version 0", value.versions[i]);
        }
    }
    count(result, "weight", task_weight(name));
    return value_digest(rank->sim, value);
}

static void compute(struct rank *rank, const struct model_attempt *attempt,
                    struct task_result *result, struct buffer *digests)
{
    struct sim *sim = rank->sim;
    struct sim_job *job = job_of(sim, attempt->tag);
    const struct model_step *step = &job->model->steps[attempt->tag.step];
    const struct task_spec *spec = &attempt->spec;
    uint64_t of_splits[MAX_TASKS];
    for (uint32_t i = 0; i < result->splits; i++) {
        char bytes[sizeof *of_splits];
        store64(bytes, of_splits[i] = compute_split(rank, attempt, i, result));
        buffer_append(digests, bytes, sizeof bytes);
    }
    result->digests = buffer_bytes(digests);
    result->outcome.digest = span_digest(sim, of_splits, result->splits);
    if (spec->id.kind != final_kind(step->reducers)) {
        result->outcome.counters.values[MAP_OUTPUT_MATERIALIZED_BYTES] =
            step->has_large_maps ? LARGE_SIZE : SMALL_SIZE;
        if (*spec->checkpoints)
            save(sim, spec, result);
    } else if (attempt->tag.step != OUTPUT_STEP) {
        result->outcome.part_size = step->is_large ? LARGE_SIZE : SMALL_SIZE;
        if (*spec->checkpoints && result->outcome.part_size <= spec->saves_up_to)
            save(sim, spec, result);
    } else if (!(job->model->empty_parts >> spec->id.task & 1)) {
        stage(job, spec, result->outcome.digest, result);
    }
}

static void join_parts(struct sim *sim, const struct model_attempt *attempt,
                       struct task_result *result)
{
    const struct sim_job *job = job_of(sim, attempt->tag);
    struct value joined = {0};
    for (uint32_t part = 0; part < MAX_TASKS; part++)
        if (read_part(job, part))
            value_add(&joined, value_of(sim, read_part(job, part)));
    if (job->model->joins_parts)
        stage(job, &attempt->spec, value_digest(sim, joined), result);
}

/* No task fails by chance so often that its job may. */
static bool fails_by_chance(struct sim *sim, const struct model_attempt *attempt, int percent)
{
    struct model_task name = name_of(attempt);
    uint8_t *failures = &job_of(sim, attempt->tag)->failures[name.step][name.kind][name.task];
    return *failures < MAX_ATTEMPTS - 1 && random_chance(&sim->random, percent) && ++*failures;
}

/* At the end of a split. False if the attempt goes on. */
static bool run(struct rank *rank, struct model_attempt *attempt, struct task_result *result,
                struct buffer *digests)
{
    struct sim *sim = rank->sim;
    const struct model_job *model = job_of(sim, attempt->tag)->model;
    const struct task_spec *spec = &attempt->spec;
    if (spec->id.kind == TASK_RESTORE) {
        result->permanent = !restore(rank, spec, result);
        if (result->permanent)
            fail(result, "cannot be restored");
    } else if (model->has_bad_task && task_name_equal(model->bad_task, name_of(attempt))) {
        fail(result, "is a bad task");
    } else if (fails_by_chance(sim, attempt, sim->scenario->failure_percent)) {
        fail(result, "fails by chance");
    } else if (spec->id.kind == TASK_REDUCE &&
               spec->inputs == model->steps[attempt->tag.step].maps && spec->inputs &&
               fails_by_chance(sim, attempt, sim->scenario->damage_percent)) {
        fail(result, "finds its input damaged");
        result->damaged_map = (uint32_t)random_between(&sim->random, 0, spec->inputs - 1);
    } else if (spec->id.kind == TASK_FINISH) {
        join_parts(sim, attempt, result);
    } else if (attempt->is_restoring) {
        attempt->is_restoring = false;
        result->restored = restore(rank, spec, result);
        if (result->restored && result->splits > 1)
            remark(rank, "restores a span");
        return result->restored || !span_claim(&attempt->span, 1);
    } else if (span_claim(&attempt->span, result->splits + 1)) {
        return false;
    } else {
        compute(rank, attempt, result, digests);
    }
    return true;
}

static void begin_split(struct rank *rank, struct model_attempt *attempt)
{
    struct sim *sim = rank->sim;
    int64_t time = sim->scenario->task_time;
    time *= random_chance(&sim->random, sim->scenario->slow_percent) ? 20 : 1;
    attempt->began = rank->now;
    attempt->ends = rank->now + random_between(&sim->random, time / 4, time);
}

bool executor_go_on(struct rank *rank, struct model_attempt *attempt)
{
    const struct task_spec *spec = &attempt->spec;
    if (!attempt->ends) {
        attempt->is_restoring = spec->id.kind == TASK_MAP && spec->restore.epoch &&
                                span_claim(&attempt->span, spec->splits);
        begin_split(rank, attempt);
    }
    if (rank->now < attempt->ends)
        return false;
    struct span_state span = span_read(&attempt->span);
    struct task_result result = {.damaged_map = NO_MAP, .splits = span.begun};
    struct buffer digests = {0};
    if (!run(rank, attempt, &result, &digests)) {
        begin_split(rank, attempt);
        return false;
    }
    if (result.failed && span.begun > 1 && span.begun < span.splits)
        remark(rank, "fails in the middle of a span");
    worker_report_result(rank, attempt, &result);
    buffer_free(&digests);
    return true;
}
