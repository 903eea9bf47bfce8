/* The master's start: planning, and beginning the job on the ranks. */
#include "base/units.h"
#include "commit/checkpoint.h"
#include "commit/commit.h"
#include "history/events.h"
#include "rank/master_state.h"
#include "vfs/vfs.h"

#include <errno.h>

#define FENCE_CHECK_INTERVAL SECOND

struct master *master_create(struct rank *rank, const struct assignment *job, uint32_t epoch)
{
    struct master *master = calloc(1, sizeof *master);
    if (!master)
        return NULL;
    master->rank = rank;
    master->job = *job;
    master->root = master;
    master->tenure = (struct tenure){.job = &master->job, .world = &rank->world};
    struct error error;
    bool refused = tenure_claim(&master->tenure, epoch, &error);
    int why = refused ? errno : 0;
    if (refused)
        master_fail(master, &error);
    errno = why;
    return master;
}

static int take_plan(struct master *master, faro_bytes plan, struct error *error)
{
    buffer_append(&master->plan_message, plan.data, plan.size);
    return job_plan_decode(&master->plan, buffer_bytes(&master->plan_message), error) ||
                   job_spec_decode(&master->spec, master->plan.spec, error)
               ? -1
               : 0;
}

static void drop_plan(struct master *master)
{
    job_spec_free(&master->spec);
    job_plan_free(&master->plan);
    buffer_free(&master->plan_message);
    counters_free(&master->driver_counters);
}

struct master *master_create_step(struct master *root, const struct assignment *job,
                                  faro_bytes plan)
{
    struct master *master = calloc(1, sizeof *master);
    struct error error;
    if (!master)
        return NULL;
    *master = (struct master){
        .rank = root->rank, .job = *job, .root = root, .tenure.epoch = root->tenure.epoch};
    master->tenure.log.state.launch.started = job->launch_time;
    if (!take_plan(master, plan, &error))
        return master;
    master_destroy(master);
    return NULL;
}

void master_destroy(struct master *master)
{
    chain_destroy(master->chain);
    master_free_records(master);

    tenure_close(&master->tenure);
    drop_plan(master);
    buffer_free(&master->checkpoints);
    buffer_free(&master->cause);
    free(master);
}

struct job_tag master_tag(const struct master *master)
{
    return (struct job_tag){master->job.number, master->tenure.epoch};
}

bool master_has_begun(const struct master *master)
{
    return master->phase != MASTER_GATHERING || master->chain;
}

bool master_has_ended(const struct master *master)
{
    return master->phase == MASTER_ENDED;
}

uint64_t master_count_slots(const struct master *master)
{
    const struct leader *leader = master->rank->leadership;
    uint64_t slots = 0;
    for (size_t i = 0; i < leader->masters.count; i++)
        if (leader->masters.items[i]->root == master && leader->masters.items[i]->sched)
            slots += pool_job_slots(leader->masters.items[i]->sched);
    return slots;
}

/* ---- Planning ---- */

static struct buffer begin_with_conditions(const struct master *master, enum message_type type)
{
    struct buffer order = master_order(master, type);
    const struct assignment *job = &master->job;
    struct job_conditions conditions = {job->settings->task_timeout, job->family};
    job_conditions_encode(&conditions, &order);
    return order;
}

void master_order_planning(struct master *master, const struct job_request *request)
{
    struct buffer order = begin_with_conditions(master, ORDER_PLAN);
    wire_put_string(&order, master->job.directory);
    job_request_encode(request, &order);
    message_send(master->rank, master->rank->world.rank, &order);
}

static void plan_the_job(struct master *master)
{
    struct job_request request = master->job.settings->request;
    struct buffer earlier = {0};
    earlier_plan_encode(master_job(master), master->tenure.succession, &earlier);
    request.earlier = buffer_bytes(&earlier);
    if (earlier.failed)
        master_decide(master, STATUS_FAILED, "the master is out of memory");
    else
        master_order_planning(master, &request);
    buffer_free(&earlier);
}

void master_plan_again(struct master *master)
{
    chain_rewind(master->chain);
    drop_plan(master);
    plan_the_job(master);
}

void master_start(struct master *master)
{
    if (!master->decided && master->root == master)
        plan_the_job(master);
    master_conclude(master);
}

static void show_printed(const struct master *master, const char *printed)
{
    if (*printed)
        master->job.observer->printed(master->job.observer, NULL, printed);
}

static void on_planned(struct master *master, struct wire report)
{
    const char *printed = wire_get_string(&report);
    struct task_result result;
    struct error error;
    task_result_decode(&result, &report);
    master->driver_counters = result.outcome.counters;
    if (result.failed && !result.permanent &&
        ++master->planning_failures < master->job.settings->max_attempts[TASK_MAP]) {
        master_plan_again(master);
        return;
    }
    if (result.failed) {
        master_decide(master, master_failure_status(master, result.bad_path), "%s%s%s",
                      result.cause, *printed ? "\n" : "", printed);
        return;
    }
    show_printed(master, printed);
    if (take_plan(master, report.rest, &error))
        master_fail(master, &error);
}

/* ---- Beginning the job ---- */

/* Of the outputs that a rank has kept, only those that the log knows can be used. */
static void admit(struct master *master, int peer)
{
    struct leader *leader = master->rank->leadership;
    const struct member *member = &leader->members[peer];
    if (!master->root->has_logged_members)
        master_log(master->root, event_rank_joined(peer, master->rank->world.peers[peer].host,
                                                   member->slots, member->memory));
    struct buffer room = {0};
    struct wire offers = leader_take_offers(leader, peer, master->job.number, &room);
    bool same_layout = wire_get(&offers) == master->spec.layout;
    while (same_layout && offers.rest.size) {
        uint32_t map = (uint32_t)wire_get(&offers);
        uint64_t digest = wire_get(&offers);
        if (map < master->spec.maps && master_job(master)->tasks[TASK_MAP][map].state == TASK_DONE)
            master_step(master, (struct sched_event){.type = SCHED_MAP_OFFERED,
                                                     .rank = peer,
                                                     .attempt.task = map,
                                                     .digest = digest});
    }
    buffer_free(&room);
}

static int prepare_checkpoints(struct master *master, struct error *error)
{
    const struct settings *settings = master->job.settings;
    if (!settings->checkpoint || !master->spec.reducers)
        return 0;
    checkpoint_directory(&master->checkpoints, settings->checkpoint, settings->request.output);
    if (master->checkpoints.failed)
        return error_no_memory(error);
    if (master->tenure.finished)
        return 0;
    /* What an earlier job left for this output is of no use to a new one. */
    if ((!master_job(master)->name && vfs_remove_tree(master->checkpoints.data, error)) ||
        checkpoint_directory_make(master->checkpoints.data, error))
        return error_prefix(error, "cannot use %s for checkpoints", settings->checkpoint);
    return 0;
}

static void show_log(struct master *master)
{
    struct error error;
    if (event_log_show(&master->tenure.log, &error))
        master_fail(master, &error);
}

/* It is shown at once, since the log is what keeps a lost rank from taking over. */
static void log_loss(struct master *master, int peer)
{
    if (!job_state_lost_rank(master_job(master), master->rank->world.id, peer) &&
        master_log(master,
                   event_rank_lost(peer, master->rank->leadership->members[peer].lost_because)))
        show_log(master);
}

static const char *choose_exchange(struct master *master)
{
    struct leader *leader = master->rank->leadership;
    const char *wanted = master->job.settings->shuffle;
    if (!strcmp(wanted, PULL_EXCHANGE) || leader->in_collectives || leader->collectives_broken ||
        master->rank->lost_ranks)
        return PULL_EXCHANGE;
    leader->in_collectives = master;
    return wanted;
}

/* They are not made again, since a script may have moved them on purpose. */
static void note_missing_parts(struct master *master)
{
    uint32_t missing = 0;
    for (uint32_t task = 0;
         task < master_job(master)->task_counts[final_kind(master->spec.reducers)]; task++)
        missing += master_lacks_part(master, task);
    struct buffer note = {0};
    buffer_printf(&note, "%u of its parts have been moved or changed since", missing);
    if (missing)
        master_log(master, event_note(buffer_text(&note)));
    buffer_free(&note);
}

static void log_job(struct master *master)
{
    const struct job_spec *spec = &master->spec;
    struct error error;
    if (master_check_faults(master, &error)) {
        master_decide(master, STATUS_USAGE, "%s", error.message);
        return;
    }
    if (spec->step) {
        master_log(master, event_job(spec->name, master->plan.fingerprint, spec->maps,
                                     spec->reducers, master->plan.input_bytes));
        return;
    }
    if (chain_length(master->chain) != json_array_size(master_job(master)->steps)) {
        master_decide(
            master, STATUS_FAILED,
            "cannot resume %s: it began as another chain of jobs; remove it to start afresh",
            master->job.settings->output_as_typed);
        return;
    }
    if (tenure_match_job(&master->tenure, &master->spec, &master->plan, &error) ||
        prepare_checkpoints(master, &error) ||
        tenure_begin(&master->tenure, &master->spec, &master->plan, &error)) {
        master_fail(master, &error);
        return;
    }
    if (master->tenure.finished) {
        note_missing_parts(master);
        master_decide(master, STATUS_SUCCEEDED, "it was finished already");
    }
}

/* Each step of a chain that reads the same files has the same to say of them. */
void master_log_notes(struct master *master, faro_bytes notes)
{
    for (; notes.size; notes = bytes_after(notes, strlen(notes.data) + 1))
        if (!json_object_get(master_job(master->root)->notes, notes.data))
            master_log(master->root, event_note(notes.data));
}

static void begin(struct master *master)
{
    struct rank *rank = master->rank;
    log_job(master);
    if (master->decided)
        return;
    master_log_notes(master, master->plan.notes);
    master->phase = MASTER_RUNNING;
    if (!master->chain)
        master->started_at = rank->now;
    struct buffer order = begin_with_conditions(master, ORDER_JOB);
    const struct settings *settings = master->job.settings;
    const char *exchange = choose_exchange(master);
    master_log(master,
               event_options(exchange, settings->speculate[TASK_MAP], settings->rank_timeout));
    wire_put_string(&order, exchange);
    wire_put_string(&order, master->job.directory);
    buffer_append(&order, master->plan.spec.data, master->plan.spec.size);
    message_broadcast(rank, &order);
    master_begin_scheduling(master);
    master_fire_due_faults(master);
    for (int peer = 0; peer < rank->world.size; peer++) {
        if (rank->leadership->members[peer].state == MEMBER_JOINED)
            admit(master, peer);
        else
            log_loss(master->root, peer);
    }
    master->root->has_logged_members = true;
    if (master->sched && !master->decided &&
        pool_start(rank->leadership->pool, master->sched, rank->now))
        rank_run_out_of_memory(rank);
}

/* ---- While it runs ---- */

void master_begin_again(struct master *master)
{
    struct error error;
    master_withdraw(master);
    master_free_records(master);
    buffer_free(&master->checkpoints);
    master->phase = MASTER_GATHERING;
    master->said_maps_done = master->has_logged_members = false;
    master->joining_attempts = 0;
    master->job.recovering = true;
    tenure_close(&master->tenure);
    master->tenure = (struct tenure){.job = &master->job, .world = &master->rank->world};
    if (tenure_claim(&master->tenure, 0, &error) || tenure_open(&master->tenure, &error))
        master_fail(master, &error);
}

void master_on_rank_lost(struct master *master, int peer)
{
    if (master->phase == MASTER_ENDED || !master->tenure.begun)
        return;
    log_loss(master, peer);
    chain_on_rank_lost(master->chain, peer);
}

void master_on_progress(struct master *master, struct attempt_id attempt, double done,
                        bool has_input)
{
    master_step(master, (struct sched_event){.type = SCHED_PROGRESS,
                                             .attempt = attempt,
                                             .progress = done,
                                             .has_input = has_input});
}

void master_on_report(struct master *master, int peer, enum message_type type, struct wire report)
{
    if (type == REPORT_PLANNED && master->joining_attempts) {
        master_on_joined(master, report);
    } else if (type == REPORT_PLANNED) {
        on_planned(master, report);
    } else if (type == REPORT_RESULT) {
        master_on_result(master, peer, report);
    } else {
        show_printed(master, wire_get_string(&report));
        chain_on_question(master, report);
    }
}

static void show_progress(struct master *master)
{
    struct job_progress progress = {.state = master_job(master), .step = master->spec.step};
    for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++)
        progress.done[kind] = sched_progress(pool_job_sched(master->sched), kind);
    master->job.observer->progress(master->job.observer, &progress);
}

/* Otherwise a displaced job would go on until it had something to publish. */
static void check_fence(struct master *master)
{
    struct rank *rank = master->rank;
    const struct settings *settings = master->job.settings;
    if (!master->tenure.begun || rank->now - master->fence_checked_at < FENCE_CHECK_INTERVAL)
        return;
    master->fence_checked_at = rank->now;
    if (output_is_fenced_off(settings->request.output, master->tenure.epoch))
        master_decide(master, STATUS_FAILED, "the job's staging directory in %s has gone",
                      settings->output_as_typed);
    show_log(master);
}

void master_tick(struct master *master, bool shows_progress)
{
    if (master->phase == MASTER_ENDED)
        return;
    check_fence(master);
    if (master->tenure.begun && master->rank->now - master->logged_at >= ALIVE_INTERVAL)
        master_log(master, event_alive());
    if (shows_progress && master->sched)
        show_progress(master);
}

void master_carry_on(struct master *master)
{
    if (master->phase == MASTER_GATHERING && !master->decided &&
        !master->rank->leadership->awaited &&
        (master->chain ? chain_carry_on(master->chain) : master->plan_message.size > 0))
        begin(master);
    master_fire_due_faults(master);
    master_conclude(master);
}
