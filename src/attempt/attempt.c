#include "attempt/attempt.h"

int attempt_begin_task(struct attempt_runner *runner, const struct task_spec *spec)
{
    faro_task *task = &runner->task;
    if (task_begin(task, &runner->job, &runner->spec, runner->status))
        return -1;
    task->attempt = spec;
    task->scratch = runner->host->store->scratch_directory;
    task->job_memory =
        runner->spec.reducers ? runner->job_memory : runner->job_memory + runner->memory;
    task->overdraft = budget_overdraft(runner->slot_memory.budget);
    task->slots = runner->slot_memory.slots;
    task->cache = &runner->cache;
    return 0;
}

/* The splits of a span mostly read the same files, which are then described once. */
static void keep_side_inputs(struct attempt_runner *runner)
{
    struct buffer *all = &runner->side_inputs, *own = &runner->task.side_inputs;
    task_describe_side_inputs(&runner->task);
    all->failed |= own->failed;
    if (bytes_equal(buffer_bytes(own), bytes_after(buffer_bytes(all), runner->latest_side_inputs)))
        return;
    runner->latest_side_inputs = all->size;
    buffer_append(all, own->data, own->size);
}

int attempt_end_task(struct attempt_runner *runner, int status)
{
    faro_task *task = &runner->task;
    struct error error;
    if (task->kind && task->kind->end_attempt)
        task->kind->end_attempt(task);
    keep_side_inputs(runner);
    if (counters_add_all(&task->counters, &runner->earlier_counters, &error) && !status) {
        task->error = error;
        status = -1;
    }
    counters_free(&runner->earlier_counters);
    return status;
}

/* The progress is cleared first, so that the rank never takes the next split for done. */
bool attempt_claim_split(struct attempt_runner *runner)
{
    struct task_status *status = runner->status;
    struct span_state span = span_read(&status->span);
    if (span.begun == span.splits)
        return false;
    status->total = status->origin = status->position = 0;
    return span_claim(&status->span, span.begun + 1);
}

int attempt_next_split(struct attempt_runner *runner)
{
    faro_task *task = &runner->task;
    int status = attempt_end_task(runner, 0);
    struct error error = task->error;
    int64_t paced_until = task->paced_until;
    struct kept_reader reader = task->input_reader;
    runner->earlier_counters = task->counters;
    task->counters = (struct counters){0};
    task->input_reader = (struct kept_reader){0};
    task_end(task);

    task_spec_next_split(&runner->split);
    int begun = attempt_begin_task(runner, &runner->split);
    task->paced_until = paced_until;
    task->input_reader = reader;
    if (status)
        task->error = error;
    return status ? status : begun;
}

void attempt_free(struct attempt_runner *runner)
{
    task_end(&runner->task);
    buffer_free(&runner->digests);
    buffer_free(&runner->hot_key_words);
    buffer_free(&runner->side_inputs);
    runner->latest_side_inputs = 0;
}
