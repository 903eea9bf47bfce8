/* The master's side of planning, which is a task on its own rank. It ends with the plan of the step
 * that writes the output; a driver proposes the others on the way. */
#include "master/state.h"

void step_plan_free(struct step_plan *plan)
{
    job_spec_free(&plan->spec);
    job_plan_free(&plan->plan);
    buffer_free(&plan->encoded);
}

void master_plan(struct master *master)
{
    struct job_request request = master_settings(master)->request;
    struct buffer earlier = {0}, encoded = {0};
    earlier_plan_encode(master_history(master), master->succession, master->job.launch_time,
                        &earlier);
    request.earlier = buffer_bytes(&earlier);
    request.launch = master->job.launch_id;
    request.starts_afresh = master->starts_afresh;
    job_request_encode(&request, &encoded);
    master_got_memory(master, !earlier.failed && !encoded.failed);
    master->planner.number++;
    master->planning_since = master_now(master);
    master_launch(master, OUTPUT_STEP, master_cluster(master)->leader,
                  (struct task_spec){master->planner, .input = buffer_bytes(&encoded)});
    buffer_free(&earlier);
    buffer_free(&encoded);
}

void master_propose(struct master *master, faro_bytes encoded)
{
    struct step_plan *proposal = &master->proposal;
    struct error ignored; /* it comes from this very program, so only memory can fail it */
    assert(!proposal->encoded.size);
    buffer_append(&proposal->encoded, encoded.data, encoded.size);
    master_got_memory(
        master, !job_plan_decode(&proposal->plan, buffer_bytes(&proposal->encoded), &ignored) &&
                    !job_spec_decode(&proposal->spec, proposal->plan.spec, &ignored));
}

void master_on_planned(struct master *master, const struct reported_result *reported)
{
    const struct task_result *result = &reported->result;
    const char *printed = reported->printed;
    struct error ignored;
    if (result->failed && !result->permanent &&
        ++master->planning_failures < master_settings(master)->max_attempts[TASK_MAP]) {
        chain_rewind(master);
        return;
    }
    master_got_memory(
        master, !counters_add_all(&master->driver_counters, &result->outcome.counters, &ignored));
    if (result->failed) {
        if (starts_with(result->cause, DEATH_IN_PLANNING) ||
            (master->chain.length && !result->bad_path))
            master->failed_task = (struct task_name){.kind = TASK_PLAN, .splits = 1};
        master_abort(master, result->bad_path ? master_status_for_bad_path(master) : STATUS_FAILED,
                     "%s%s%s", result->cause, *printed ? "\n" : "", printed);
        return;
    }
    master_show_printed(master, NULL, printed);
    master_propose(master, result->product);
}

void master_admit_proposal(struct master *master)
{
    struct step_plan *proposal = &master->proposal;
    struct step *step = master_step_numbered(master, proposal->spec.step);
    if (!step || !master_check_proposal(master))
        return;
    master_log_moment(master);
    if (!proposal->spec.records_itself)
        master_log_sources(master, &proposal->plan);
    /* A finished output is of its own moment, and these notes would be of another. */
    if (master->writes_log || !master_history(master)->moment)
        master_log_notes(master, proposal->plan.notes);
    /* A driver that starts again proposes again what has been run. */
    if (!step->plan.encoded.size)
        step_define(step, proposal);
    step_plan_free(proposal);
    if (step->number == OUTPUT_STEP)
        step_activate(step);
    else
        chain_on_step_admitted(master, step);
}
