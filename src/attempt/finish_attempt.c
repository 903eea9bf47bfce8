/* What is left to do once all of a job's parts are published. */
#include "api/job_kind.h"
#include "attempt/attempt.h"
#include "commit/commit.h"
#include "vfs/vfs.h"

static int check_totals(const struct job_spec *job, faro_bytes encoded, struct buffer *notes,
                        struct error *error)
{
    const struct job_kind *kind = job_kind_find(job->name, &job->params);
    struct counters totals = {0};
    bool failed = kind && kind->check_totals &&
                  (counters_decode(&totals, &(struct wire){encoded, false}, error) ||
                   kind->check_totals(&job->params, &totals, notes, error));
    counters_free(&totals);
    error->permanent = failed;
    return failed ? -1 : 0;
}

static int join_parts(const struct attempt_runner *runner, const struct task_spec *spec,
                      struct error *error)
{
    const struct job_spec *job = &runner->spec;
    const struct output_format *format = job_output_format(&job->params, error);
    struct buffer staged = {0};
    staged_part_path(&staged, job->output, spec->epoch, spec->id);
    bool failed =
        !format || (staged.failed && error_no_memory(error)) ||
        format->join(job->output, staged.data, runner->host->store->scratch_directory, error) ||
        (spec->syncs && vfs_sync_path(staged.data, VFS_ITSELF, error));
    buffer_free(&staged);
    return failed ? error_prefix(error, "cannot make %s", job->joined_name) : 0;
}

int run_finish(const struct attempt_runner *runner, const struct task_spec *spec,
               struct buffer *notes, struct error *error)
{
    return check_totals(&runner->spec, spec->input, notes, error) ||
                   (*runner->spec.joined_name && join_parts(runner, spec, error))
               ? -1
               : 0;
}
