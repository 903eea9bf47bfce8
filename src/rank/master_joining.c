/* A job's last step, for an output format that has one file over all the parts. That takes reading
 * each part, so an executor does it, in the way that it plans.
 * The master only publishes the file. */
#include "api/job_kind.h"
#include "commit/commit.h"
#include "format/output.h"
#include "plan/planner.h"
#include "rank/master_state.h"

/* NULL if nothing is to be joined. */
static const char *joined_name(const struct master *master)
{
    struct error ignored;
    const char *name = params_get(&master->spec.params, PARAM_OUTPUT_FORMAT);
    const struct output_format *format =
        name && !master->spec.step ? output_format_find(name, &ignored) : NULL;
    return format ? format->joined_name : NULL;
}

/* It is staged as the part of a reducer that no job has. */
static struct attempt_id joining_attempt(const struct master *master)
{
    return (struct attempt_id){
        .kind = TASK_REDUCE, .task = MAX_REDUCERS, .number = master->joining_attempts};
}

static int check_totals(struct master *master, struct error *error)
{
    const struct job_kind *kind = job_kind_find(master->spec.name, &master->spec.params);
    struct counters totals = {0};
    struct buffer notes = {0};
    bool failed = kind && (job_state_counters(master_job(master), &totals, error) ||
                           kind->check_totals(&totals, &notes, error));
    counters_free(&totals);
    master_log_notes(master, buffer_bytes(&notes));
    buffer_free(&notes);
    return failed ? -1 : 0;
}

void master_on_tasks_done(struct master *master)
{
    struct error error;
    if (check_totals(master, &error)) {
        master_fail(master, &error);
        return;
    }
    if (!joined_name(master)) {
        master_decide(master, STATUS_SUCCEEDED, "all tasks are done");
        return;
    }
    master->joining_attempts++;
    struct buffer staged = {0};
    staged_part_path(&staged, master->spec.output, master->tenure.epoch, joining_attempt(master));
    const char *path = buffer_text(&staged);
    master_order_planning(
        master, &(struct job_request){.job = JOINING_JOB,
                                      .inputs = {&path, 1, 1},
                                      .output = master->spec.output,
                                      .params = master->spec.params,
                                      .skips_sync = master->job.settings->request.skips_sync});
    buffer_free(&staged);
}

void master_on_joined(struct master *master, struct wire report)
{
    struct task_result result;
    struct error error;
    wire_get_string(&report);
    task_result_decode(&result, &report);
    counters_free(&result.outcome.counters);
    if (master->decided)
        return;
    if (result.failed && !result.permanent &&
        master->joining_attempts < master->job.settings->max_attempts[TASK_REDUCE])
        master_on_tasks_done(master);
    else if (result.failed)
        master_decide(master, STATUS_FAILED, "cannot make %s: %s", joined_name(master),
                      result.cause);
    else if (output_publish_part(master->spec.output, master->tenure.epoch, joining_attempt(master),
                                 joined_name(master), &error))
        master_fail(master, &error);
    else
        master_decide(master, STATUS_SUCCEEDED, "all tasks are done");
}
