/* How the master records and reports, and how it ends the job. */
#include "base/clock.h"
#include "commit/commit.h"
#include "history/events.h"
#include "rank/master_state.h"
#include "rank/waiting.h"
#include "vfs/vfs.h"

#include <stdio.h>

void master_decide(struct master *master, enum exit_status verdict, const char *format, ...)
{
    if (master->decided)
        return;
    master->decided = true;
    master->verdict = verdict;
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&master->cause, format, arguments);
    va_end(arguments);
}

void master_fail(struct master *master, const struct error *error)
{
    master_decide(master, master_failure_status(master, error->bad_path), "%s", error->message);
}

bool master_log(struct master *master, json_t *event)
{
    struct error error;
    int status = 0;
    master->root->logged_at = master->rank->now;
    if (master->spec.step && event) {
        status = job_state_apply(&master->tenure.log.state, event, &error);
        if (!status && json_object_set_new(event, "step", json_integer(master->spec.step)))
            status = error_no_memory(&error);
    }
    if (status || master->is_unlogged)
        json_decref(event);
    else
        status = event_log_append(&master->root->tenure.log, event, &error);
    if (!status)
        return true;
    master_fail(master, &error);
    return false;
}

void master_notice(struct master *master, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    observer_notice(master->job.observer, format, arguments);
    va_end(arguments);
}

static void overrule(struct master *master, const struct error *error)
{
    master->verdict = STATUS_FAILED;
    buffer_free(&master->cause);
    buffer_printf(&master->cause, "%s", error->message);
}

static int sync_output(void *context, struct error *error)
{
    const struct tenure *tenure = context;
    const char *output = tenure->job->settings->request.output;
    return output_sync(output, tenure->epoch,
                       tenure->first_made.size ? tenure->first_made.data : output, error);
}

static int sync_success(void *context, struct error *error)
{
    const struct tenure *tenure = context;
    return output_sync_success(tenure->job->settings->request.output, error);
}

/* What the store shows is durable. */
static int make_durable(struct master *master, int (*sync)(void *, struct error *),
                        struct error *error)
{
    const struct job_request *request = &master->job.settings->request;
    if (vfs_scheme_of(request->output) == VFS_STORE)
        return event_log_show(&master->tenure.log, error);
    return request->skips_sync ? 0 : rank_wait_for_disk(master->rank, sync, &master->tenure, error);
}

static void publish_success(struct master *master, const struct counters *counters)
{
    struct error error;
    /* Logged first, so that a full disk cannot leave a _SUCCESS beside a log that ends early. */
    if (event_log_append(&master->tenure.log, event_success(counters, &master->driver_counters),
                         &error) ||
        make_durable(master, sync_output, &error) ||
        output_publish_success(master->spec.output, master->tenure.epoch, &error))
        overrule(master, &error);
}

/* False if the job is a successor's now, who will also report on it. */
static bool close_output(struct master *master, const struct counters *counters)
{
    struct tenure *tenure = &master->tenure;
    struct error error;
    if (master->verdict == STATUS_SUCCEEDED && !tenure->finished)
        publish_success(master, counters);
    /* Also after a master that published it, and died before it could do this. */
    if (master->verdict == STATUS_SUCCEEDED && make_durable(master, sync_success, &error))
        overrule(master, &error);
    if (master->verdict == STATUS_SUCCEEDED && master->checkpoints.size)
        vfs_remove_tree(master->checkpoints.data, &error);
    enum tenure_loss loss =
        master->verdict == STATUS_SUCCEEDED ? TENURE_HELD : tenure_check(tenure);
    if (loss == TENURE_LOST_TO_STRANGER) {
        error_set(&error, "another run has taken over %s", master->job.settings->output_as_typed);
        overrule(master, &error);
    } else if (loss == TENURE_HELD) {
        const char *status = master->verdict == STATUS_STOPPED ? "stopped" : "failed";
        if (tenure->begun && master->verdict != STATUS_SUCCEEDED &&
            !event_log_append(&tenure->log,
                              event_end(status, buffer_text(&master->cause), counters), &error))
            make_durable(master, sync_output, &error);
        tenure_tidy(tenure);
    }
    return loss != TENURE_LOST_TO_STANDBY;
}

void master_withdraw(struct master *master)
{
    struct rank *rank = master->rank;
    struct buffer order = master_order(master, ORDER_CLOSE);
    message_broadcast(rank, &order);
    if (rank->leadership->in_collectives == master)
        rank->leadership->in_collectives = NULL;
    if (master->sched && pool_remove(rank->leadership->pool, master->sched, rank->now))
        rank_run_out_of_memory(rank);
    master->sched = NULL;
}

/* As close_output. */
static bool close_and_report(struct master *master)
{
    /* A log that this run only looked at is some other job's. */
    const struct job_state none = {0};
    bool began = master->tenure.begun || master->verdict == STATUS_SUCCEEDED;
    const struct job_state *job = began ? master_job(master) : &none;
    struct counters counters = {0};
    struct error error;
    bool driver_is_past = master->tenure.finished && !master->driver_counters.user.count;
    if ((job_state_counters(job, &counters, &error) ||
         (driver_is_past &&
          counters_from_json(&master->driver_counters, job->driver_counters, &error)) ||
         counters_add_all(&counters, &master->driver_counters, &error)) &&
        master->verdict == STATUS_SUCCEEDED)
        overrule(master, &error);

    bool is_ours = close_output(master, &counters) && !master->rank->leaving;
    struct job_ending ending = {
        .status = master->verdict,
        .cause = buffer_text(&master->cause),
        .state = job,
        .counters = &counters,
        .driver_counters = &master->driver_counters,
        .elapsed = clock_read(CLOCK_REALTIME) - master->job.launch_time,
        .ranks = master->rank->world.size,
        .lost_ranks = leader_misses_ranks(master->rank->leadership),
    };
    if (is_ours) {
        chain_close(master->chain, master->verdict == STATUS_SUCCEEDED);
        master->job.observer->ended(master->job.observer, &ending);
    }
    counters_free(&counters);
    return is_ours;
}

void master_conclude(struct master *master)
{
    if (!master->decided || master->phase == MASTER_ENDED)
        return;
    master->phase = MASTER_ENDED;
    if (master->root == master && !close_and_report(master)) {
        chain_rewind(master->chain);
        rank_step_aside(master->rank);
        return;
    }
    master_withdraw(master);
    master->job.on_end(master->job.context, master->verdict);
}

void master_end(struct master *master, enum exit_status status, const char *cause)
{
    master_decide(master, status, "%s", cause);
    master_conclude(master);
}
