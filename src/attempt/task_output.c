#include "attempt/task_output.h"

#include "attempt/partition_input.h"
#include "commit/checkpoint.h"

static int keep_record(struct record_sink *sink, faro_bytes key, faro_bytes value)
{
    struct task_output *output = (struct task_output *)sink;
    output->size += partition_record_size(key, value);
    return run_writer_put_last(&output->runner->writer, key, value);
}

static int digest_and_keep_record(struct record_sink *sink, faro_bytes key, faro_bytes value)
{
    struct task_output *output = (struct task_output *)sink;
    output->digest = hash_chain(hash_chain(output->digest, hash_bytes(key)), hash_bytes(value));
    return keep_record(sink, key, value);
}

int task_output_open(struct task_output *output, struct attempt_runner *runner,
                     const struct task_spec *spec)
{
    faro_task *task = &runner->task;
    if (!runner->spec.step)
        return part_writer_open(&output->part, task, spec);
    *output =
        (struct task_output){.kept = {runner->never_repeats ? keep_record : digest_and_keep_record},
                             .runner = runner,
                             .spec = spec};
    task_emit_to_sink(task, &output->kept, spec->id.kind == TASK_MAP);
    return run_writer_init(&runner->writer, runner->host, spec->id.task, &task->error) ||
                   run_writer_begin_segment(&runner->writer, spec->id.task, false)
               ? -1
               : 0;
}

int hand_over_runs(struct attempt_runner *runner, int status)
{
    struct run_writer *writer = &runner->writer;
    if (!status && !(status = run_writer_index(writer))) {
        runner->output = writer->indexes;
        writer->indexes = (index_list){0};
    }
    run_writer_free(writer);
    return status;
}

int task_output_close(struct task_output *output, int status, struct task_result *result)
{
    struct attempt_runner *runner = output->runner;
    if (!runner)
        return part_writer_close(&output->part, status, result);
    const struct task_spec *spec = output->spec;
    struct checkpoint_entry entry = {
        spec->checkpoints,   {spec->epoch, runner->rank, runner->slot, 0},
        runner->spec.layout, spec->id.task,
        output->digest,      1};
    bool saves = *spec->checkpoints && output->size <= spec->saves_up_to;
    bool failed = status || run_writer_end_run(&runner->writer) ||
                  (saves && checkpoint_save(&entry, &runner->writer, spec->syncs));
    result->outcome.digest = output->digest;
    result->outcome.part_size = output->size;
    if (saves)
        result->outcome.checkpoint = entry.place;
    return hand_over_runs(runner, failed ? -1 : 0);
}

int run_restore(struct attempt_runner *runner, const struct task_spec *spec,
                struct task_result *result)
{
    struct error *error = &runner->task.error;
    struct checkpoint_entry entry = {
        spec->checkpoints, spec->restore, runner->spec.layout, spec->id.task, 0, 1};
    bool failed = run_writer_init(&runner->writer, runner->host, spec->id.task, error) ||
                  checkpoint_restore(&entry, &runner->writer);
    result->outcome.digest = entry.digest;
    /* Running the step again is the cure. */
    error->permanent = true;
    return hand_over_runs(runner, failed ? -1 : 0);
}
