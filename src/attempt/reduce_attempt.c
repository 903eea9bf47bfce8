#include "attempt/attempt.h"

#include "api/job_kind.h"
#include "api/output/continued_groups.h"
#include "api/output/continuing.h"
#include "attempt/hot_key.h"
#include "attempt/passes.h"
#include "attempt/task_output.h"
#include "sort/summed_values.h"

/* Measuring progress visits every segment,
 * so after the first steps it is done only now and then. */
#define PROGRESS_STEPS 1024

static inline void step(faro_task *task, const struct merger *merger, uint64_t steps)
{
    if (UNLIKELY(steps % PROGRESS_STEPS == 0 || steps < PROGRESS_STEPS))
        task->status->position = merger_consumed(merger);
    task_step(task);
}

/* For a job without .reduce whose input is one sorted whole. */
static int pass_all_on(faro_task *task, struct merger *merger)
{
    for (struct record record; merger_next_of_only_source(merger, &record);) {
        if (faro_emit(task, record.key, record.value))
            return -1;
        step(task, merger, merger->records);
    }
    return 0;
}

/* The same for a ready-made reducer of longs, which then takes no call for each value. It stops
 * before a group whose sum overflows on the way, and leaves the rest to that reducer itself. */
static int fold_groups(faro_task *task, struct merger *merger, enum fold fold)
{
    struct sorted_records *sorted = merger->only;
    for (struct record first, record; sorted_next_record(sorted, &first);) {
        const struct sort_item *start = sorted->next - 1;
        int64_t total, value;
        bool fits = long_decode(first.value, &total);
        while (fits && sorted->next != sorted->end && sorted->next->repeats_key)
            fits = sorted_next_record(sorted, &record) && long_decode(record.value, &value) &&
                   fold_long(fold, &total, value);
        if (UNLIKELY(!fits)) {
            sorted->next = start;
            return 0;
        }
        merger->records += (uint64_t)(sorted->next - start);
        if (largest_group_is_outdone(&merger->largest, merger->records))
            largest_group_keep(&merger->largest, first.key);
        if (sorted->next - start == 1 ? faro_emit(task, first.key, first.value)
                                      : faro_emit_long(task, first.key, total))
            return -1;
        step(task, merger, ++merger->groups);
    }
    return 0;
}

struct merger_feed {
    struct group_feed base;
    faro_task *task;
    struct merger *merger;
};

static faro_values *next_group(struct group_feed *base, faro_bytes *key)
{
    struct merger_feed *feed = (struct merger_feed *)base;
    step(feed->task, feed->merger, feed->merger->groups);
    return !feed->task->failed && merger_next_group(feed->merger, key) ? &feed->merger->values
                                                                       : NULL;
}

static int reduce_with_front_end(faro_task *task, struct merger *merger)
{
    struct merger_feed feed = {{next_group}, task, merger};
    if (task_check(task, "reduce", task->kind->reduce(task, &feed.base)))
        return -1;
    /* Should it stop early: damage to a segment shows only at its end. */
    for (faro_bytes key; next_group(&feed.base, &key);)
        continue;
    return merger->failed ? -1 : 0;
}

static int reduce_groups(faro_task *task, struct merger *merger, struct summed_values *summed)
{
    int (*reduce)(faro_task *, faro_bytes, faro_values *) = task->job->reduce;
    if (faro_continues(task) && !(task->kind && task->kind->continues_itself)) {
        struct merger_feed feed = {{next_group}, task, merger};
        return reduce_continued_groups(task, &feed.base, NULL) || merger->failed ? -1 : 0;
    }
    if (task->kind && task->kind->reduce)
        return reduce_with_front_end(task, merger);
    if (!reduce && merger->only)
        return pass_all_on(task, merger);
    bool folds =
        fold_of(reduce) && task->job->value_type == FARO_LONG && task->out.value_type == FARO_LONG;
    bool places = task_places_output(task) && !task->kind;
    if (folds && !places && merger->only && !merger->only->group &&
        fold_groups(task, merger, fold_of(reduce)))
        return -1;
    bool gets_totals = job_reduces_totals(task->job);
    for (faro_bytes key; merger_next_group(merger, &key);) {
        if (places)
            task_place_output(task, key);
        if (reduce) {
            faro_values *values =
                gets_totals ? summed_values_start(summed, &merger->values) : &merger->values;
            if (task_check(task, "reduce", reduce(task, key, values)))
                return -1;
            task->groups_reduced++;
        } else {
            while (merger->values.next(&merger->values))
                if (faro_emit(task, merger->values.current.key, merger->values.current.value))
                    return -1;
        }
        step(task, merger, merger->groups);
    }
    if (places)
        part_writer_place(task->part, (struct place){.kind = PLACE_AFTER_KEYS, FARO_EMPTY});
    return merger->failed ? -1 : summed->key.failed ? error_no_memory(&task->error) : 0;
}

int run_reduce(struct attempt_runner *runner, const struct task_spec *spec,
               struct task_result *result, segment_list *segments)
{
    faro_task *task = &runner->task;
    const faro_job *job = &runner->job;
    release_collector(runner);

    int64_t *counters = task->counters.values;
    for (size_t i = 0; i < segments->count; i++)
        counters[REDUCE_SHUFFLE_BYTES] += (int64_t)segments->items[i].extent.size;
    task->status->total = (uint64_t)counters[REDUCE_SHUFFLE_BYTES];
    task_step(task);

    /* Once the input has failed, whatever reduce then complains of is only a consequence. */
    struct error input_error;
    struct merge_config config = {.host = runner->host,
                                  .compare = job->compare,
                                  .group = job->group,
                                  .memory = runner->memory,
                                  .sorter = &runner->sorter,
                                  .fan_in = spec->fan_in,
                                  .unsorted = runner->spec.unsorted,
                                  .position = &task->status->position};
    if (!runner->sorter.memory &&
        sorter_init(&runner->sorter, sorter_share(config.memory), &task->error))
        return -1;
    struct merger merger;
    struct summed_values summed = {0};
    struct task_output output = {0};
    bool input_failed = merger_open(&merger, &config, segments, &input_error);
    bool failed = input_failed || task_output_open(&output, runner, spec) ||
                  (faro_continues(task) && task_begin_continuing(task));
    explain_listen(task);
    failed = failed || task_call(task, "reduce_setup", job->reduce_setup) ||
             (task->kind && task->kind->run
                  ? run_in_passes(task, runner->host->store, segments, &merger.damaged_map)
                  : reduce_groups(task, &merger, &summed)) ||
             task_call(task, "reduce_cleanup", job->reduce_cleanup);
    if (!failed)
        explain_groups(task, segments);
    if (!failed && merger.groups)
        result->hot_key = find_hot_key(task, &merger.largest, &runner->hot_key_words);
    task_step(task);
    if (failed && !input_failed)
        merger_blame_damage(&merger);
    if (input_failed || merger.failed)
        task->error = input_error;

    result->damaged_map = merger.damaged_map;
    counters[SHUFFLED_MAPS] = spec->inputs;
    counters[REDUCE_INPUT_GROUPS] = (int64_t)merger.groups;
    counters[REDUCE_INPUT_RECORDS] = (int64_t)merger.records;
    counters[REDUCE_OUTPUT_RECORDS] = (int64_t)task->out.records;
    counters[SPILLED_RECORDS] = (int64_t)merger.rewritten_records;
    merger_close(&merger);
    buffer_free(&summed.key);
    return task_output_close(&output, failed ? -1 : 0, result);
}
