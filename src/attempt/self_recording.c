/* The attempts of a self-recording job. */
#include "api/self_recording.h"

#include "api/job_kind.h"
#include "attempt/attempt.h"
#include "commit/commit.h"
#include "commit/writers.h"
#include "vfs/vfs.h"

int run_recording_span(struct attempt_runner *runner, const struct task_spec *spec,
                       struct task_result *result)
{
    faro_task *task = &runner->task;
    const struct self_recording *job = task->kind->self_recording;
    runner->split = *spec;
    for (result->splits = 1;; result->splits++) {
        /* Nothing is made of its output, so there is nothing to compare. */
        buffer_append(&runner->digests, &(uint64_t){0}, sizeof(uint64_t));
        if (runner->digests.failed)
            return error_no_memory(&task->error);
        result->digests = buffer_bytes(&runner->digests);
        task_step(task);
        if (job->run(task))
            return -1;
        if (!attempt_claim_split(runner))
            return job->end_span(task);
        if (attempt_next_split(runner))
            return -1;
    }
}

int run_conclusion(struct attempt_runner *runner, const struct task_spec *spec,
                   struct task_result *result, struct buffer *failure)
{
    const struct job_spec *job = &runner->spec;
    const struct self_recording *recording = job_kind_find(job->name, &job->params)->self_recording;
    struct error *error = &runner->task.error;
    struct conclusion conclusion = {0};
    struct buffer staged = {0};
    output_clear_writers(job->output, spec->epoch);
    staged_part_path(&staged, job->output, spec->epoch, spec->id);
    bool failed = (staged.failed && error_no_memory(error)) ||
                  recording->conclude(job, staged.data, spec->syncs, &conclusion, error) ||
                  (spec->syncs && vfs_sync_path(staged.data, VFS_ITSELF, error));
    buffer_free(&staged);
    runner->task.counters = conclusion.counters;
    *failure = conclusion.failure;
    result->fails_job = !failed && failure->size;
    if (!failed)
        return 0;
    buffer_free(failure);
    return error_prefix(error, "cannot make %s", job->joined_name);
}
