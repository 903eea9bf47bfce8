/* What is left to do once all of a job's parts are published. */
#include "api/job_kind.h"
#include "attempt/single_file.h"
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

/* As a set, whose list tells later that the file is the job's. */
static int join_pieces(const struct attempt_runner *runner, const struct task_spec *spec,
                       struct counters *counters, struct buffer *notes, struct error *error)
{
    const struct job_spec *job = &runner->spec;
    struct staged_set set = {.output = job->output, .epoch = spec->epoch, .attempt = spec->id};
    struct buffer path = {0};
    uint64_t size = 0;
    bool failed = staged_set_add(&set, job->joined_name, &path, error) ||
                  single_file_write(runner, path.data, &size, notes, error) ||
                  staged_set_finish(&set, error) ||
                  (spec->syncs && staged_files_sync(job->output, spec->epoch, spec->id, error));
    counters->values[BYTES_WRITTEN] = (int64_t)size;
    buffer_free(&set.list);
    buffer_free(&path);
    return failed ? error_prefix(error, "cannot make %s", job->joined_name) : 0;
}

int run_finish(struct attempt_runner *runner, const struct task_spec *spec, struct buffer *notes)
{
    faro_task *task = &runner->task;
    if (check_totals(&runner->spec, spec->input, notes, &task->error))
        return -1;
    if (job_makes_single_file(&runner->spec))
        return join_pieces(runner, spec, &task->counters, notes, &task->error);
    return *runner->spec.joined_name ? join_parts(runner, spec, &task->error) : 0;
}
