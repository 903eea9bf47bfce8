/* What is left to do once all of a job's parts are published. */
#include "api/job_kind.h"
#include "api/output/array_output.h"
#include "attempt/single_file.h"
#include "commit/commit.h"
#include "vfs/vfs.h"

/* Also gives the parameters and the number of records for the file that is to be made. */
static int check_totals(const struct job_spec *job, faro_bytes encoded, struct params *params,
                        uint64_t *records, struct buffer *notes, struct error *error)
{
    const struct job_kind *kind = job_kind_find(job->name, &job->params);
    struct counters totals = {0};
    bool failed =
        counters_decode(&totals, &(struct wire){encoded, false}, error) ||
        (kind && kind->check_totals && kind->check_totals(&job->params, &totals, notes, error)) ||
        params_copy(params, &job->params, error) || add_output_attributes(params, &totals, error);
    *records = (uint64_t)totals.values[job->reducers ? REDUCE_OUTPUT_RECORDS : MAP_OUTPUT_RECORDS];
    counters_free(&totals);
    error->permanent = failed;
    return failed ? -1 : 0;
}

static int join_parts(const struct job_spec *job, const struct task_spec *spec,
                      struct output_request request, struct error *error)
{
    const struct output_format *format = job_output_format(&job->params, error);
    bool may_merge = !strcmp(job->name, COPYING_JOB) ||
                     (job->reducers && !job->unsorted && !job->boundaries.count);
    struct buffer staged = {0};
    staged_part_path(&staged, job->output, spec->epoch, spec->id);
    request.path = staged.data;
    bool failed = !format || (staged.failed && error_no_memory(error)) ||
                  format->join(job->output, &request, may_merge, error) ||
                  (spec->syncs && vfs_sync_path(staged.data, VFS_ITSELF, error));
    buffer_free(&staged);
    if (failed && !(format && format->writes_elsewhere))
        error_prefix(error, "cannot make %s", job->joined_name);
    return failed ? -1 : 0;
}

/* As a set, whose list tells later that the file is the job's. */
static int join_pieces(const struct attempt_runner *runner, const struct task_spec *spec,
                       struct output_request request, struct counters *counters,
                       struct buffer *notes, struct error *error)
{
    const struct job_spec *job = &runner->spec;
    struct staged_set set = {.output = job->output, .epoch = spec->epoch, .attempt = spec->id};
    struct buffer path = {0};
    uint64_t size = 0;
    bool failed = staged_set_add(&set, job->joined_name, &path, error);
    request.path = path.data;
    failed = failed || single_file_write(runner, request, &size, notes, error) ||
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
    struct params params = {0};
    struct output_request request = job_output_request(&runner->job, &runner->spec);
    request.params = &params;
    request.scratch = runner->host->store->scratch_directory;
    request.activity = &runner->status->activity;
    uint64_t untaken = 0;
    request.records_untaken = &untaken;
    request.notes = notes;
    request.job = *runner->spec.driver ? runner->spec.driver : runner->spec.name;
    request.epoch = spec->epoch;
    request.skips_sync = !spec->syncs;
    int status =
        check_totals(&runner->spec, spec->input, &params, &request.records, notes, &task->error);
    if (!status && job_makes_single_file(&runner->spec))
        status = join_pieces(runner, spec, request, &task->counters, notes, &task->error);
    else if (!status && *runner->spec.joined_name)
        status = join_parts(&runner->spec, spec, request, &task->error);
    if (!status && untaken)
        status = counters_add_user(&task->counters, UNTAKEN_GROUP, UNTAKEN_ROWS, (int64_t)untaken,
                                   &task->error);
    params_free(&params);
    return status;
}
