/* The master's start, and its dealings with the ranks as members. */
#include "rank/master.h"

#include "base/units.h"
#include "history/events.h"
#include "rank/master_state.h"
#include "task/checkpoint.h"
#include "task/commit.h"
#include "vfs/vfs.h"

#include <errno.h>

#define SHOW_INTERVAL (100 * MILLISECOND)
#define FENCE_CHECK_INTERVAL SECOND

static void announce(struct master *master)
{
    struct rank *rank = master->rank;
    struct buffer lead = message_begin(rank, ORDER_LEAD);
    for (int peer = 0; peer < rank->world.size; peer++) {
        if (!links_is_abandoned(rank->links, peer)) {
            master->awaited++;
            continue;
        }
        master->members[peer].state = MEMBER_LOST;
        wire_put(&lead, (uint64_t)peer);
    }
    message_broadcast(rank, &lead);
}

static void order_planning(struct master *master)
{
    struct buffer order = message_begin(master->rank, ORDER_PLAN);
    job_request_encode(&master->rank->settings->request, &order);
    message_send(master->rank, master->rank->world.rank, &order);
}

static void lead(struct rank *rank, uint32_t epoch)
{
    struct error error;
    struct master *master = calloc(1, sizeof *master);
    if (!master || !(master->members = calloc((size_t)rank->world.size, sizeof *master->members))) {
        free(master);
        error_no_memory(&error);
        rank_give_up(rank, &error);
        return;
    }
    master->rank = rank;
    master->started_at = rank->now;
    bool refused = tenure_claim(&master->tenure, rank, epoch, &error);
    if (refused && epoch && errno == EEXIST) {
        master_destroy(master);
        return;
    }

    int deposed = rank->leader;
    rank->master = master;
    rank->leader = rank->world.rank;
    rank->epoch = master->tenure.epoch;
    if (epoch) {
        master_notice(master, "rank %d, the master, is lost; rank %d takes over", deposed,
                      rank->world.rank);
        rank_lose_peer(rank, deposed);
        for (int peer = 0; peer < rank->world.rank; peer++)
            rank_lose_peer(rank, peer);
    }
    rank->observer->progress(rank->observer, NULL);
    announce(master);
    if (refused)
        master_fail(master, &error);
    else
        order_planning(master);
    master_conclude(master);
}

void master_start(struct rank *rank)
{
    lead(rank, 0);
}

void master_take_over(struct rank *rank, uint32_t epoch)
{
    lead(rank, epoch);
}

void master_destroy(struct master *master)
{
    if (!master)
        return;
    for (int peer = 0; peer < master->rank->world.size; peer++)
        buffer_free(&master->members[peer].joining);
    free(master->members);
    master_free_records(master);
    sched_destroy(master->sched);
    tenure_close(&master->tenure);
    job_spec_free(&master->spec);
    job_plan_free(&master->plan);
    buffer_free(&master->plan_message);
    buffer_free(&master->checkpoints);
    buffer_free(&master->cause);
    free(master);
}

/* ---- Beginning the job ---- */

static void log_loss(struct master *master, int peer)
{
    const char *cause = master->members[peer].lost_because;
    if (!job_state_lost_rank(master_job(master), master->rank->world.id, peer))
        master_log(master, event_rank_lost(peer, cause ? cause : "it was lost with the master"));
}

/* Of the outputs that a rank has kept, only those that the log knows can be used. */
static void admit(struct master *master, int peer)
{
    struct wire joining = {buffer_bytes(&master->members[peer].joining), false};
    uint32_t slots = (uint32_t)wire_get(&joining);
    master_log(master, event_rank_joined(peer, master->rank->world.peers[peer].host, slots,
                                         wire_get(&joining)));
    wire_get_string(&joining);
    bool same_layout = wire_get(&joining) == master->spec.layout;
    while (same_layout && joining.rest.size) {
        uint32_t map = (uint32_t)wire_get(&joining);
        uint64_t digest = wire_get(&joining);
        if (map < master->spec.maps && master_job(master)->tasks[TASK_MAP][map].state == TASK_DONE)
            master_step(master, (struct sched_event){.type = SCHED_MAP_OFFERED,
                                                     .rank = peer,
                                                     .attempt.task = map,
                                                     .digest = digest});
    }
    master_step(master,
                (struct sched_event){.type = SCHED_RANK_JOINED, .rank = peer, .slots = slots});
    buffer_free(&master->members[peer].joining);
}

static int prepare_checkpoints(struct master *master, struct error *error)
{
    const struct settings *settings = master->rank->settings;
    if (!settings->checkpoint || !master->spec.reducers)
        return 0;
    checkpoint_directory(&master->checkpoints, settings->checkpoint, settings->request.output);
    if (master->checkpoints.failed)
        return error_no_memory(error);
    if (master->tenure.finished)
        return 0;
    /* What an earlier job left for this output is of no use to a new one. */
    if ((!master_job(master)->name && vfs_remove_tree(master->checkpoints.data, error)) ||
        vfs_make_directories(master->checkpoints.data, error))
        return error_prefix(error, "cannot use %s for checkpoints", settings->checkpoint);
    return 0;
}

static void begin_if_gathered(struct master *master)
{
    struct rank *rank = master->rank;
    struct error error;
    if (master->phase != MASTER_GATHERING || master->awaited || !master->plan_message.size ||
        master->decided)
        return;
    if (master_check_faults(master, &error)) {
        master_decide(master, STATUS_USAGE, "%s", error.message);
        return;
    }
    if (tenure_match_job(&master->tenure, rank, &master->spec, &master->plan, &error) ||
        prepare_checkpoints(master, &error) ||
        tenure_begin(&master->tenure, rank, &master->spec, &master->plan, &error)) {
        master_fail(master, &error);
        return;
    }
    if (master->tenure.finished) {
        master_decide(master, STATUS_SUCCEEDED, "it was finished already");
        return;
    }
    master->phase = MASTER_RUNNING;
    master->started_at = rank->now;
    struct buffer order = message_begin(rank, ORDER_JOB);
    buffer_append(&order, master->plan.spec.data, master->plan.spec.size);
    message_broadcast(rank, &order);
    master_begin_scheduling(master);
    master_fire_due_faults(master);
    for (int peer = 0; peer < rank->world.size; peer++) {
        if (master->members[peer].state == MEMBER_JOINED) {
            admit(master, peer);
        } else {
            log_loss(master, peer);
            master_step(master, (struct sched_event){.type = SCHED_RANK_LOST, .rank = peer});
        }
    }
}

static void on_planned(struct master *master, struct wire report)
{
    const struct settings *settings = master->rank->settings;
    const char *printed = wire_get_string(&report);
    struct task_result result;
    struct error error;
    task_result_decode(&result, &report);
    counters_free(&result.outcome.counters);
    if (result.failed && !result.permanent &&
        ++master->planning_failures < settings->max_attempts[TASK_MAP]) {
        order_planning(master);
        return;
    }
    if (result.failed) {
        master_decide(master, master_failure_status(master, result.bad_path), "%s%s%s",
                      result.cause, *printed ? "\n" : "", printed);
        return;
    }
    if (*printed)
        master->rank->observer->printed(master->rank->observer, NULL, printed);
    buffer_append(&master->plan_message, report.rest.data, report.rest.size);
    if (job_plan_decode(&master->plan, buffer_bytes(&master->plan_message), &error) ||
        job_spec_decode(&master->spec, master->plan.spec, &error))
        master_fail(master, &error);
}

/* ---- Members ---- */

static void on_join(struct master *master, int peer, struct wire report)
{
    struct member *member = &master->members[peer];
    if (member->state != MEMBER_AWAITED)
        return;
    member->state = MEMBER_JOINED;
    master->awaited--;
    buffer_append(&member->joining, report.rest.data, report.rest.size);
    wire_get(&report);
    wire_get(&report);
    const char *unready = member->joining.failed ? "out of memory" : wire_get_string(&report);
    if (*unready)
        master_decide(master, STATUS_FAILED, "rank %d on %s: %s", peer,
                      master->rank->world.peers[peer].host, unready);
}

static void lose_member(struct master *master, int peer, const char *cause)
{
    struct rank *rank = master->rank;
    struct member *member = &master->members[peer];
    if (member->state == MEMBER_LOST || peer == rank->world.rank)
        return;
    master->awaited -= member->state == MEMBER_AWAITED;
    member->state = MEMBER_LOST;
    member->lost_because = cause;
    master_notice(master, "rank %d on %s is lost: %s", peer, rank->world.peers[peer].host, cause);
    rank_lose_peer(rank, peer);
    struct buffer order = message_begin(rank, ORDER_RANK_LOST);
    wire_put(&order, (uint64_t)peer);
    message_broadcast(rank, &order);
    if (master->phase == MASTER_RUNNING) {
        log_loss(master, peer);
        master_step(master, (struct sched_event){.type = SCHED_RANK_LOST, .rank = peer});
    }
}

static void on_beat(struct master *master, struct wire beat)
{
    while (beat.rest.size) {
        struct sched_event event = {.type = SCHED_PROGRESS, .attempt = attempt_id_decode(&beat)};
        event.progress = (double)wire_get(&beat) / PROGRESS_SCALE;
        event.has_input = wire_get(&beat);
        master_step(master, event);
    }
}

static void carry_on(struct master *master)
{
    begin_if_gathered(master);
    master_fire_due_faults(master);
    master_conclude(master);
}

void master_on_report(struct master *master, int peer, enum message_type type, struct wire report)
{
    if (master->phase == MASTER_ENDED)
        return;
    if (type == REPORT_JOIN)
        on_join(master, peer, report);
    else if (type == REPORT_PLANNED)
        on_planned(master, report);
    else if (type == REPORT_BEAT)
        on_beat(master, report);
    else if (type == REPORT_RESULT)
        master_on_result(master, peer, report);
    else if (type == REPORT_UNREACHABLE)
        lose_member(master, (int)(wire_get(&report) % (uint64_t)master->rank->world.size),
                    "another rank cannot reach it");
    else if (type == REPORT_STOP)
        master_decide(master, STATUS_STOPPED, "stopped by a signal");
    carry_on(master);
}

static void show_progress(struct master *master)
{
    struct rank *rank = master->rank;
    if (rank->now - master->shown_at < SHOW_INTERVAL && master->shown_at)
        return;
    master->shown_at = rank->now;
    struct job_progress progress = {master_job(master), {0}, rank->world.size - rank->lost_ranks};
    for (enum task_kind kind = 0; master->sched && kind < TASK_KINDS; kind++)
        progress.done[kind] = sched_progress(master->sched, kind);
    rank->observer->progress(rank->observer, master->sched ? &progress : NULL);
}

bool master_finds_overdue(const struct master *master, int peer)
{
    const struct rank *rank = master->rank;
    return peer != rank->world.rank &&
           rank->now - links_heard_at(rank->links, peer) > 2 * rank_idle_beat(rank);
}

/* Ranks that follow a new master say so only when spoken to. */
static void ping_if_overdue(struct master *master, int peer)
{
    if (!master_finds_overdue(master, peer) || !links_is_idle(master->rank->links, peer))
        return;
    struct buffer ping = message_begin(master->rank, MESSAGE_PING);
    message_send(master->rank, peer, &ping);
}

/* Otherwise a displaced job would go on until it had something to publish. */
static void check_fence(struct master *master)
{
    struct rank *rank = master->rank;
    if (!master->tenure.begun || rank->now - master->fence_checked_at < FENCE_CHECK_INTERVAL)
        return;
    master->fence_checked_at = rank->now;
    if (output_is_fenced_off(master->spec.output, rank->epoch))
        master_decide(master, STATUS_FAILED, "the job's staging directory in %s has gone",
                      rank->settings->output_as_typed);
}

void master_tick(struct master *master)
{
    struct rank *rank = master->rank;
    if (master->phase == MASTER_ENDED)
        return;
    for (int peer = 0; peer < rank->world.size; peer++) {
        if (master->members[peer].state == MEMBER_LOST || peer == rank->world.rank)
            continue;
        int64_t heard_at = links_heard_at(rank->links, peer);
        if (master->members[peer].state == MEMBER_AWAITED)
            heard_at = MAX(heard_at, master->started_at);
        const char *cause = rank_suspects(rank, peer, rank->now - heard_at);
        if (cause)
            lose_member(master, peer, cause);
        else
            ping_if_overdue(master, peer);
    }
    check_fence(master);
    master_step(master, (struct sched_event){.type = SCHED_TICK});
    show_progress(master);
    carry_on(master);
}
