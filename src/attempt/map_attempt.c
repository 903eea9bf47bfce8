#include "attempt/attempt.h"

#include "api/job_kind.h"
#include "api/registry.h"
#include "attempt/partition_input.h"
#include "attempt/passes.h"
#include "attempt/task_output.h"
#include "commit/checkpoint.h"

static int map_split(faro_task *task, const struct input_format *format, faro_bytes split)
{
    struct task_status *status = task->status;
    struct input_range range;
    struct input_file file;
    for (uint64_t done = 0; split_next_input(&split, &range, &file); done += range.length) {
        status->range++;
        status->position = range.start;
        status->origin = done - range.start;
        if (map_range(task, format, &range, &file))
            return -1;
        uint64_t read = file.sample_end.records ? status->position - range.start : range.length;
        task->counters.values[BYTES_READ] += *range.path ? (int64_t)MIN(read, range.length) : 0;
    }
    status->range = 0;
    return 0;
}

static int map_segments(struct attempt_runner *runner, const struct edge *edge, uint32_t map,
                        const segment_list *segments)
{
    struct partition_reader reader;
    partition_reader_open(&reader, runner->host->store, segments);
    int status = map_partition(&runner->task, &reader, edge, map - edge->first_map);
    partition_reader_close(&reader);
    return status;
}

/* A map reads either a split, or the segments of a partition that an earlier step has left. */
static int map_input(struct attempt_runner *runner, const struct task_spec *spec,
                     const segment_list *segments)
{
    faro_task *task = &runner->task;
    const struct edge *edge = edge_of_map(&runner->spec.inputs, spec->id.task);
    const struct input_format *format = NULL;
    bool finds_own_way = task->kind && task->kind->run;
    if (!edge->step && !finds_own_way &&
        !(format = map_input_format(task->job, &task->spec->params, &task->error)))
        return -1;
    struct input_range range;
    for (faro_bytes rest = spec->input; split_next_range(&rest, &range);)
        task->status->total += range.length;
    for (size_t i = 0; i < segments->count; i++)
        task->status->total += segments->items[i].extent.size;
    task->status->in_batch = task->job->map_batch || task->job->map_slab;
    task->union_index = (uint32_t)(edge - runner->spec.inputs.items);
    task_step(task);
    explain_split(task, format, spec->input);
    explain_listen(task);
    if (task_call(task, "map_setup", task->job->map_setup) ||
        (finds_own_way ? run_in_passes(task, runner->host->store, segments, NULL)
         : edge->step  ? map_segments(runner, edge, spec->id.task, segments)
                       : map_split(task, format, spec->input)) ||
        task_call(task, "map_cleanup", task->job->map_cleanup))
        return -1;
    task->counters.values[MAP_OUTPUT_RECORDS] = (int64_t)task->out.records;
    task->counters.values[MAP_OUTPUT_BYTES] = (int64_t)task->out.bytes;
    task_step(task);
    return 0;
}

static int ask_job_for_partition(const struct partitioner *base, faro_bytes key)
{
    faro_task *task = ((const struct job_partitioner *)base)->task;
    /* The partitioner runs inside faro_emit, which it must not enter again. */
    struct emitter outer = task->out;
    task->out = (struct emitter){.target = EMIT_FORBIDDEN};
    int partition = task->job->partition(task, key, (int)base->partitions);
    task->out = outer;
    if (partition < 0 || (uint32_t)partition >= base->partitions)
        return faro_reject(task, "partition returned %d, but the reducers are 0 to %u", partition,
                           base->partitions - 1);
    return task->failed ? -1 : partition;
}

static const struct partitioner *choose_partitioner(struct attempt_runner *runner)
{
    const struct job_spec *spec = &runner->spec;
    const faro_job *job = &runner->job;
    if (job->partition) {
        /* A front end's is Faro's own, and goes by the key. */
        runner->by_job = (struct job_partitioner){
            {ask_job_for_partition, spec->reducers, .has_state = !runner->task.kind},
            &runner->task};
        return &runner->by_job.base;
    }
    if (!job_partitions_by_range(job, &spec->params)) {
        hash_partitioner_init(&runner->by_hash, spec->reducers, job->key_type);
        return &runner->by_hash.base;
    }
    if (range_partitioner_init(&runner->by_range, spec->reducers, spec->boundaries.items,
                               spec->boundaries.count, job->compare, job->group,
                               &runner->task.error))
        return NULL;
    return &runner->by_range.base;
}

static int prepare_collector(struct attempt_runner *runner)
{
    task_combiner_init(&runner->combiner, &runner->task);
    if (runner->collector_ready)
        return 0;
    sorter_free(&runner->sorter);
    struct collector_config config = {
        .memory = runner->memory,
        .partitioner = choose_partitioner(runner),
        .compare = runner->job.compare,
        .combiner = runner->job.combine ? &runner->combiner.base : NULL,
        .writer = &runner->writer,
        .error = &runner->task.error,
        .splits = runner->spec.maps,
        .unsorted = runner->spec.unsorted,
    };
    runner->collector_ready = true;
    return config.partitioner ? collector_init(&runner->collector, &config) : -1;
}

void release_collector(struct attempt_runner *runner)
{
    collector_free(&runner->collector);
    range_partitioner_free(&runner->by_range);
    runner->collector_ready = false;
}

static int map_span(struct attempt_runner *runner, const segment_list *input,
                    struct task_result *result)
{
    for (result->splits = 1;; result->splits++) {
        uint64_t digest;
        task_emit_to_collector(&runner->task, &runner->collector);
        if (map_input(runner, &runner->split, input) ||
            collector_end_split(&runner->collector, &digest) || runner->task.failed)
            return -1;
        digest = hash_chain(digest, runner->spec.layout);
        char *room = buffer_extend(&runner->digests, sizeof digest);
        if (!room)
            return error_no_memory(&runner->task.error);
        store64(room, digest);
        result->digests = buffer_bytes(&runner->digests);
        result->outcome.digest =
            span_digest_add(result->outcome.digest, result->splits - 1, digest);
        if (!attempt_claim_split(runner))
            return 0;
        if (attempt_next_split(runner))
            return -1;
    }
}

static int map_into_runs(struct attempt_runner *runner, const struct task_spec *spec,
                         const segment_list *input, struct task_result *result)
{
    faro_task *task = &runner->task;
    runner->split = *spec;
    /* --explain shows all the segments, and its input is small. */
    runner->writer.indexes_early = !task->explanation;
    if (prepare_collector(runner) || map_span(runner, input, result))
        return -1;
    if (collector_finish(&runner->collector) || task->failed) {
        /* Any of the splits may be the cause. */
        task->error.permanent &= result->splits == 1;
        return -1;
    }
    task_step(task);
    explain_runs(task, &runner->writer.segments);

    int64_t *counters = task->counters.values;
    counters[COMBINE_INPUT_RECORDS] = (int64_t)runner->combiner.base.input_records;
    counters[COMBINE_OUTPUT_RECORDS] = (int64_t)runner->combiner.base.output_records;
    counters[SPILLED_RECORDS] = (int64_t)runner->writer.records;
    counters[MAP_OUTPUT_MATERIALIZED_BYTES] = (int64_t)runner->writer.bytes;
    return 0;
}

/* A saved span comes back whole, so no cut may fall in it meanwhile. */
static bool restore_span(struct attempt_runner *runner, struct checkpoint_entry *entry)
{
    span_word *span = &runner->status->span;
    if (!entry->place.epoch || !span_claim(span, entry->splits))
        return false;
    if (!checkpoint_restore(entry, &runner->writer))
        return true;
    span_claim(span, 1);
    return false;
}

/* A checkpoint only saves time, so one that cannot be read is passed over. */
static int restore_or_map(struct attempt_runner *runner, const struct task_spec *spec,
                          const segment_list *input, struct task_result *result)
{
    struct error *error = &runner->task.error;
    struct checkpoint_entry entry = {spec->checkpoints, spec->restore, runner->spec.layout,
                                     spec->id.task, .splits = MAX(spec->splits, 1)};
    if (restore_span(runner, &entry)) {
        result->restored = true;
    } else {
        run_writer_free(&runner->writer);
        if (run_writer_init(&runner->writer, runner->host, spec->id.task, error) ||
            map_into_runs(runner, spec, input, result))
            return -1;
        entry.digest = result->outcome.digest;
        entry.splits = result->splits;
        entry.place = (struct checkpoint_place){0};
        if (*spec->checkpoints) {
            entry.place = (struct checkpoint_place){spec->epoch, runner->rank, runner->slot, 0};
            if (checkpoint_save(&entry, &runner->writer, spec->syncs))
                return -1;
        }
    }
    result->splits = entry.splits;
    result->outcome.digest = entry.digest;
    result->outcome.checkpoint = entry.place;
    return 0;
}

int run_map(struct attempt_runner *runner, const struct task_spec *spec, struct task_result *result,
            segment_list *segments)
{
    faro_task *task = &runner->task;
    if (runner->spec.records_itself)
        return run_recording_span(runner, spec, result);
    if (!runner->spec.reducers) {
        struct task_output output = {0};
        bool failed = task_output_open(&output, runner, spec) || map_input(runner, spec, segments);
        return task_output_close(&output, failed ? -1 : 0, result);
    }
    bool failed = run_writer_init(&runner->writer, runner->host, spec->id.task, &task->error) ||
                  restore_or_map(runner, spec, segments, result);
    if (failed)
        release_collector(runner);
    return hand_over_runs(runner, failed ? -1 : 0);
}
