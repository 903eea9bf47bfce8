/* Whether a plan is of the job that the log tells of, so that the work in the log can be kept. */
#include "base/hash.h"
#include "base/json_text.h"
#include "master/state.h"

static const char *how_to_start_afresh(const struct master *master)
{
    return job_writes_elsewhere(&master_settings(master)->request.params)
               ? "leave out --resume to start afresh"
               : "start afresh with --overwrite in place of --resume";
}

static int match_sources(const struct master *master, const struct job_plan *plan,
                         struct error *error)
{
    const char *output = master_settings(master)->output_as_typed;
    struct buffer what = {0};
    enum source_change change =
        sources_compare(master_history(master), plan->sources, master->succession, &what);
    const char *source = change == CODE_CHANGED ? "the job's code" : "the input";
    int status = 0;
    if (what.failed)
        status = error_no_memory(error);
    else if (change && master->succession == SAME_LAUNCH)
        status = error_set(error, "%s has changed while the job ran: %s; run it again", source,
                           buffer_text(&what));
    else if (change == INPUT_CHANGED || (change && master->succession != RESUMED_BY_FORCE))
        status = error_set(error, "cannot resume %s: %s has changed since it began: %s\n%s%s",
                           output, source, buffer_text(&what), how_to_start_afresh(master),
                           change == CODE_CHANGED
                               ? ", or keep what the earlier code made with --resume=force"
                               : "");
    buffer_free(&what);
    return status;
}

/* A chain's later jobs may be of a higher revision than its first, so only that one counts. Each
 * master looks, since the one that resumed the job may have been lost before it could. */
static bool is_revised(const struct master *master, const struct job_plan *plan)
{
    int found =
        master->chain.length ? 0 : sources_are_revised(master_history(master), plan->sources);
    master->leader->out_of_memory |= found < 0;
    return found > 0;
}

static bool has_new_moment(const struct master *master)
{
    const char *now = params_get(&master->proposal.spec.params, PARAM_MOMENT);
    const char *then = master_history(master)->moment;
    return now && !(then && !strcmp(now, then));
}

/* Then none of its work is kept, so its steps need not be what they were. */
static bool chain_is_redone(const struct master *master)
{
    return *master->proposal.spec.driver && master->found != OUTPUT_FINISHED &&
           (master_history(master)->is_redone || is_revised(master, &master->proposal.plan) ||
            (master_history(master)->moment && has_new_moment(master)));
}

/* NULL unless --sample is what differs. Only steps that read files have a note on it. */
static const char *find_other_sample(const struct master *master)
{
    const char *planned = NULL, *logged = NULL;
    json_t *notes = master_history(master)->notes;
    for (faro_bytes rest = master->proposal.plan.notes, note; cut_field(&rest, &note);)
        planned = starts_with(note.data, SAMPLE_NOTE) ? note.data : planned;
    for (void *at = json_object_iter(notes); at; at = json_object_iter_next(notes, at))
        logged =
            starts_with(json_object_iter_key(at), SAMPLE_NOTE) ? json_object_iter_key(at) : logged;
    if (!logged)
        return planned ? "it began without --sample" : NULL;
    bool is_same = planned
                       ? json_object_get(notes, planned) != NULL
                       : params_get(&master_settings(master)->request.params, PARAM_SAMPLE) != NULL;
    return is_same   ? NULL
           : planned ? "it began with another --sample"
                     : "it holds only a --sample of the input";
}

static int refuse(const struct master *master, const char *change, struct error *error)
{
    const char *output = master_settings(master)->output_as_typed;
    if (master->chain.changed_step)
        return error_set(error,
                         "the output of step %u was lost and came out differently, after the last "
                         "job had begun; run it again, with --checkpoint DIR to save "
                         "every step",
                         master->chain.changed_step);
    if (master->found == OUTPUT_FINISHED && is_revised(master, &master->proposal.plan))
        return error_set(
            error,
            "%s was finished under an earlier release, and this one cannot tell whether "
            "it is of the same job; keep it, or remove it to start afresh",
            output);
    const char *sample = find_other_sample(master);
    return error_set(error, "cannot resume %s: %s; %s", output, sample ? sample : change,
                     how_to_start_afresh(master));
}

/* Its records tell which of its tasks they stand for, so its input may change, and its programs. */
static int match_self_recording(const struct master *master, struct fingerprint now,
                                struct error *error)
{
    const struct job_state *logged = master_history(master);
    const char *output = master_settings(master)->output_as_typed;
    if (logged->name && now.code != logged->fingerprint.code &&
        !master_settings(master)->resumes_by_force)
        return error_set(error,
                         "cannot resume %s: it began with another command\n--resume=force keeps "
                         "what that one made, and --overwrite starts afresh",
                         output);
    if (master->found == OUTPUT_FINISHED && now.input != logged->fingerprint.input)
        return error_set(error,
                         "%s is finished, and its input has changed since\nremove %s/" SUCCESS_MARK
                         " to have --resume do what is new, or start afresh with --overwrite",
                         output, output);
    return 0;
}

static int match_output_step(const struct master *master, const struct job_spec *spec,
                             const struct job_plan *plan, struct error *error)
{
    const struct job_state *logged = master_history(master);
    struct fingerprint now = plan->fingerprint, then = logged->fingerprint;
    bool is_redone = chain_is_redone(master);
    if ((logged->name || logged->steps) && logged->records_itself != spec->records_itself)
        return refuse(master, "it began as another kind of job", error);
    if (spec->records_itself)
        return match_self_recording(master, now, error);
    if (master->chain.length != json_array_size(logged->steps) && !is_redone)
        return refuse(master, "it began as another chain of jobs", error);
    if (logged->name && strcmp(logged->name, *spec->driver ? spec->driver : spec->name) != 0)
        return refuse(master, "the job's code has changed since it began", error);
    if (match_sources(master, plan, error))
        return -1;
    if (!logged->name)
        return 0;
    if (now.code != then.code && !is_redone)
        return refuse(master, "the job's code has changed since it began", error);
    if (now.input != then.input && !is_redone)
        return refuse(master, "the input has changed (a file's name, size or time) since it began",
                      error);
    if (now.params != then.params || spec->maps != logged->task_counts[TASK_MAP] ||
        spec->reducers != logged->task_counts[TASK_REDUCE])
        return refuse(
            master,
            "the parameters have changed (-D, --reducers, --split-size or a format) since "
            "it began",
            error);
    return 0;
}

uint64_t plan_fingerprint(const struct job_plan *plan)
{
    return hash_chain(hash_chain(plan->fingerprint.code, plan->fingerprint.input),
                      plan->fingerprint.params);
}

static int match_earlier_step(const struct master *master, uint32_t step,
                              const struct job_plan *plan, struct error *error)
{
    json_t *logged = job_state_step(master_history(master), step);
    if (match_sources(master, plan, error))
        return -1;
    if (chain_is_redone(master))
        return 0;
    if (logged ? hash_field(logged, "fingerprint") == plan_fingerprint(plan)
               : !master_history(master)->name)
        return 0;
    struct error change;
    error_set(&change,
              "the code, the input or the parameters of step %u have changed since it began", step);
    return refuse(master, change.message, error);
}

bool master_check_proposal(struct master *master)
{
    const struct job_spec *spec = &master->proposal.spec;
    const struct job_plan *plan = &master->proposal.plan;
    struct error error;
    if (master_check_faults(master, spec, &error))
        master_abort(master, STATUS_USAGE, "%s", error.message);
    else if (spec->step == OUTPUT_STEP ? match_output_step(master, spec, plan, &error)
                                       : match_earlier_step(master, spec->step, plan, &error))
        master_abort(master, STATUS_FAILED, "%s", error.message);
    return master->state != MASTER_ABORTING;
}

void master_log_moment(struct master *master)
{
    const struct job_state *logged = master_history(master);
    if (!master->writes_log || !has_new_moment(master))
        return;
    if (logged->finished[TASK_MAP] || json_array_size(logged->steps))
        master_notice(master, "the state that the finished tasks relied on is gone, so all start "
                              "again");
    if (logged->moment) {
        master_log(master, event_redo_all());
        for (size_t i = 0; i < master->steps.count; i++)
            step_forget(master->steps.items[i]);
    }
    master_log(master, event_moment(params_get(&master->proposal.spec.params, PARAM_MOMENT)));
}

void master_log_sources(struct master *master, const struct job_plan *plan)
{
    const struct job_state *logged = master_history(master);
    if (master->writes_log && is_revised(master, plan)) {
        master_log(master, event_redo_all());
        master_log(master, event_note("the job began under an earlier release, which read or wrote "
                                      "such data differently, so all its work was done again"));
    }
    struct buffer what = {0};
    bool is_forced = master->succession == RESUMED_BY_FORCE &&
                     sources_compare(logged, plan->sources, RESUMED_BY_FORCE, &what);
    buffer_free(&what);
    master->succession = SAME_LAUNCH;
    json_t *event;
    if (sources_event(logged, plan->sources, is_forced, &event)) {
        master_log(master, event);
        /* Once a task runs, a successor must go by the files as they were before it. */
        master_hold_orders_for_log(master);
    }
    if (is_forced)
        master_log(master,
                   event_note("the job was resumed by force after its code had changed, and "
                              "kept what the earlier code made"));
}
