/* How a job ends: finishing, committing and publishing _SUCCESS, or else aborting. */
#include "master/state.h"

void master_withdraw(struct master *master, bool everywhere)
{
    for (size_t i = 0; i < master->active.count; i++)
        step_stop(master->active.items[i]);
    master->active.count = 0;
    if (everywhere && master_cluster(master)->role == ROLE_LEADER) {
        struct buffer order = master_order(master, ORDER_CLOSE, OUTPUT_STEP);
        master_send(master, EVERY_RANK, &order);
    }
}

/* The tasks together may have more counters than a job can. That fails one that is not
 * yet ending. */
static bool add_up_counters(struct master *master)
{
    const struct job_state *logged = master_history(master);
    struct error error;
    /* A finished chain's driver does not run to its end again. */
    bool driver_is_past = !master->writes_log && !master->driver_counters.user.count;
    counters_free(&master->counters);
    master->counters = (struct counters){0};
    bool failed = job_state_counters(logged, &master->counters, &error) ||
                  (driver_is_past &&
                   counters_from_json(&master->driver_counters, logged->driver_counters, &error)) ||
                  counters_add_all(&master->counters, &master->driver_counters, &error);
    if (failed)
        master_abort(master, STATUS_FAILED, "%s", error.message);
    return !failed;
}

/* ---- Success ---- */

static void launch_finisher(struct master *master)
{
    struct buffer totals = {0};
    if (!add_up_counters(master))
        return;
    counters_encode(&master->counters, &totals);
    master_got_memory(master, !totals.failed);
    master->finisher.number++;
    master_launch(
        master, OUTPUT_STEP, master_cluster(master)->leader,
        (struct task_spec){master->finisher, .input = buffer_bytes(&totals), .syncs = true});
    buffer_free(&totals);
}

void master_finish(struct master *master)
{
    if (!step_spec(master->steps.items[OUTPUT_STEP])->needs_finishing) {
        master_commit(master);
        return;
    }
    master_enter(master, MASTER_FINISHING);
    master->finishing_since = master_now(master);
    launch_finisher(master);
}

void master_on_finished(struct master *master, const struct reported_result *reported)
{
    const struct task_result *result = &reported->result;
    const char *joined_name = step_spec(master->steps.items[OUTPUT_STEP])->joined_name;
    if (result->fails_job)
        buffer_append(&master->objection, result->product.data, result->product.size);
    else
        master_log_notes(master, result->product);
    if (!result->failed)
        master_got_memory(master,
                          !master->objection.failed &&
                              !counters_add_all(&master->driver_counters, &result->outcome.counters,
                                                &(struct error){0}));
    if (result->failed && !result->permanent &&
        master->finisher.number < master_settings(master)->max_attempts[TASK_REDUCE]) {
        launch_finisher(master);
    } else if (result->failed) {
        master_abort(master, STATUS_FAILED, "%s", result->cause);
    } else if (*joined_name) {
        struct file_action action = {FILE_PUBLISH, .attempt = master->finisher, .has_part = true};
        buffer_printf(&action.path, "%s", joined_name);
        master_issue(master, action);
    } else {
        master_commit(master);
    }
}

void master_commit(struct master *master)
{
    assert(!master->outstanding[FILE_PUBLISH]);
    if (!add_up_counters(master))
        return;
    master_enter(master, MASTER_COMMITTING);
    master_withdraw(master, true);
    master_log(master, event_success(&master->counters, &master->driver_counters));
    const struct job_spec *spec = step_spec(master->steps.items[OUTPUT_STEP]);
    master_issue(master, (struct file_action){FILE_COMMIT, .clears = job_makes_single_file(spec)});
}

static void begin_aborting(struct master *master, enum exit_status verdict)
{
    master->verdict = verdict;
    master_enter(master, MASTER_ABORTING);
}

void master_on_committed(struct master *master, const struct file_action *action)
{
    if (action->outcome != FILE_DONE) {
        buffer_printf(&master->cause, "%s", buffer_text(&action->cause));
        begin_aborting(master, STATUS_FAILED);
        return;
    }
    master_enter(master, MASTER_CLOSING);
    master_remove_tree(master, &master->checkpoints);
    master_remove_tree(master, &master->chain.saves);
    master_issue(master, (struct file_action){FILE_CLOSE, .clears = true});
}

void master_on_closed(struct master *master)
{
    if (master->verdict != STATUS_SUCCEEDED || !master_settings(master)->request.destination) {
        master_report_ending(master);
        return;
    }
    master_enter(master, MASTER_DELIVERING);
    master_issue(master, (struct file_action){.type = FILE_DELIVER});
}

void master_on_delivered(struct master *master, const struct file_action *action)
{
    if (action->outcome != FILE_DONE) {
        buffer_printf(&master->cause, "%s", buffer_text(&action->cause));
        master->verdict = STATUS_FAILED;
    }
    master_report_ending(master);
}

/* ---- Failure ---- */

enum exit_status master_status_for_bad_path(const struct master *master)
{
    enum exit_status special = master_settings(master)->status_for_bad_paths;
    return special ? special : STATUS_FAILED;
}

void master_abort(struct master *master, enum exit_status verdict, const char *format, ...)
{
    if (master->state >= MASTER_COMMITTING)
        return;
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&master->cause, format, arguments);
    va_end(arguments);
    begin_aborting(master, verdict);
}

void master_check_ownership(struct master *master)
{
    master_enter(master, MASTER_CHECKING);
    master_withdraw(master, false);
    master_issue(master, (struct file_action){FILE_CHECK, .replays = true});
}

/* Past its first line, an objection may hold what is for the user's console alone. */
static void log_end(struct master *master)
{
    struct buffer cause = {0};
    const char *whole = buffer_text(&master->cause);
    buffer_append(&cause, whole, strcspn(whole, master->objection.size ? "\n" : ""));
    master_log(master, event_end(master->verdict == STATUS_STOPPED ? "stopped" : "failed",
                                 buffer_text(&cause), &master->counters));
    buffer_free(&cause);
}

/* The failure may be just that a later master has shut this one out. */
void master_on_ownership_checked(struct master *master, const struct file_action *action)
{
    bool is_ours = action->surroundings.is_at_destination
                       ? master->is_at_destination
                       : action->log.latest_epoch <= master->epoch;
    if (!is_ours && !master_is_overtaken(master, &action->log.state) &&
        master_cluster(master)->world->size > 1) {
        master_enter(master, MASTER_DISPLACED);
        return;
    }
    master_enter(master, MASTER_CLOSING);
    master_withdraw(master, true);
    if (master->writes_log)
        add_up_counters(master);
    if (is_ours) {
        log_end(master);
    } else {
        master->verdict = STATUS_FAILED;
        buffer_free(&master->cause);
        buffer_printf(&master->cause, "another run has taken over %s",
                      master_settings(master)->output_as_typed);
    }
    master_issue(master, (struct file_action){FILE_CLOSE, .clears = is_ours});
}

void master_report_ending(struct master *master)
{
    /* A log that this run only looked at is some other job's. */
    if (!master->writes_log && master->verdict != STATUS_SUCCEEDED) {
        replayed_log_free(&master->log);
        counters_free(&master->counters);
        master->counters = (struct counters){0};
        struct error ignored;
        counters_add_all(&master->counters, &master->driver_counters, &ignored);
    }
    master_enter(master, MASTER_ENDED);
    struct job_ending ending = {
        .status = master->verdict,
        .cause = buffer_text(&master->cause),
        .state = master_history(master),
        .counters = &master->counters,
        .driver_counters = &master->driver_counters,
        .stage_times = &master->stage_times,
        .failed_task = master->failed_task,
        .elapsed = master->leader->time - master->job.launch_time,
        .ranks = master_cluster(master)->world->size,
        .wrote_log = master->writes_log,
    };
    master->job.on_end(master->job.context, &ending);
}
