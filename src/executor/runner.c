#include "executor/runner.h"

#include "attempt/partition_input.h"
#include "plan/job_library.h"
#include "plan/sources.h"
#include "vfs/vfs.h"

void runner_empty(struct attempt_runner *runner)
{
    release_collector(runner);
    sorter_free(&runner->sorter);
    job_cache_empty(&runner->cache);
    job_spec_free(&runner->spec);
}

int runner_load_job(struct attempt_runner *runner, faro_bytes spec, struct error *error)
{
    runner_empty(runner);
    if (job_spec_decode(&runner->spec, spec, error) ||
        job_of_spec(&runner->spec, &runner->job, error) ||
        codec_for_map_output(&runner->spec.params, &runner->host->codec, error))
        return -1;
    shared_data_align(&runner->spec);
    return 0;
}

static bool lies_in_scratch(const segment_list *segments)
{
    for (size_t i = 0; i < segments->count; i++)
        if (segments->items[i].extent.medium != MEDIUM_ARENA)
            return true;
    return false;
}

static int run_attempt(struct attempt_runner *runner, const struct task_spec *spec,
                       struct task_result *result, struct task_input *input)
{
    faro_task *task = &runner->task;
    if (attempt_begin_task(runner, spec))
        return -1;
    vfs_set_write_behind(spec->syncs);
    /* Or the parts would push out of the page cache the scratch that later tasks must read. */
    vfs_set_drop_behind(lies_in_scratch(&input->own));
    explain_begin(&runner->explanation, task, runner->host, runner->rank);
    struct broadcast_input broadcast = {0};
    if (spec->id.kind == TASK_MAP)
        broadcast_input_open(&broadcast, task, runner->host->store, &input->broadcast);
    int status = spec->id.kind == TASK_MAP      ? run_map(runner, spec, result, &input->own)
                 : spec->id.kind == TASK_REDUCE ? run_reduce(runner, spec, result, &input->own)
                                                : run_restore(runner, spec, result);
    partition_reader_close(&broadcast.reader);
    status = attempt_end_task(runner, status);
    /* A changed file may also be why the attempt failed. */
    struct error change;
    if (!watched_files_check(runner->spec.watched, spec->id.kind, &change) ||
        (status && !change.source_changed))
        return status;
    task->error = change;
    return -1;
}

int runner_run_task(struct attempt_runner *runner, const struct task_spec *spec,
                    struct task_input *input, struct task_result *result, struct buffer *product)
{
    struct error *error = &runner->task.error;
    if (divide_memory(runner, spec->id.kind, error))
        return -1;
    if (spec->id.kind == TASK_FINISH && runner->spec.records_itself)
        return run_conclusion(runner, spec, result, product);
    return spec->id.kind == TASK_FINISH ? run_finish(runner, spec, product)
                                        : run_attempt(runner, spec, result, input);
}
