#include "rank/leader.h"

#include "base/units.h"

#define SHOW_INTERVAL (100 * MILLISECOND)

static void notice(const struct leader *leader, const char *format, ...) PRINTF_LIKE(2, 3);
static void notice(const struct leader *leader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    observer_notice(leader->rank->observer, format, arguments);
    va_end(arguments);
}

static void announce(struct leader *leader)
{
    struct rank *rank = leader->rank;
    struct buffer lead = message_begin(rank, ORDER_LEAD);
    for (int peer = 0; peer < rank->world.size; peer++) {
        if (!links_is_abandoned(rank->links, peer)) {
            leader->awaited++;
            continue;
        }
        leader->members[peer].state = MEMBER_LOST;
        leader->members[peer].lost_because = "it was lost with the master";
        wire_put(&lead, (uint64_t)peer);
        leader_step(leader, NULL, (struct sched_event){.type = SCHED_RANK_LOST, .rank = peer});
    }
    message_broadcast(rank, &lead);
}

bool leader_begin(struct rank *rank, uint32_t term)
{
    struct leader *leader = calloc(1, sizeof *leader);
    struct member *members = calloc((size_t)rank->world.size, sizeof *members);
    struct pool *pool = pool_create(rank->world.size, rank->program->policy, rank->program->queues);
    if (!leader || !members || !pool) {
        if (pool)
            pool_destroy(pool);
        free(leader);
        free(members);
        rank_run_out_of_memory(rank);
        return false;
    }
    *leader =
        (struct leader){.rank = rank, .started_at = rank->now, .members = members, .pool = pool};
    int deposed = rank->leader;
    rank->leadership = leader;
    rank->leader = rank->world.rank;
    rank->term = term;
    if (deposed != rank->leader) {
        notice(leader, "rank %d, the master, is lost; rank %d takes over", deposed, rank->leader);
        rank_lose_peer(rank, deposed);
        for (int peer = 0; peer < rank->world.rank; peer++)
            rank_lose_peer(rank, peer);
    }
    rank->observer->progress(rank->observer, NULL);
    announce(leader);
    return true;
}

void leader_destroy(struct leader *leader)
{
    if (!leader)
        return;
    for (size_t i = 0; i < leader->masters.count; i++)
        master_destroy(leader->masters.items[i]);
    ARRAY_FREE(&leader->masters);
    pool_destroy(leader->pool);
    ARRAY_FREE(&leader->fresh_losses);
    for (int peer = 0; peer < leader->rank->world.size; peer++)
        buffer_free(&leader->members[peer].kept);
    free(leader->members);
    free(leader);
}

void leader_shut_down(struct leader *leader, enum exit_status status)
{
    struct buffer order = message_begin(leader->rank, ORDER_SHUTDOWN);
    leader->ended = true;
    wire_put(&order, status);
    wire_put(&order, !leader->rank->lost_ranks);
    message_broadcast(leader->rank, &order);
}

/* ---- Jobs ---- */

void leader_step(struct leader *leader, struct pool_job *job, struct sched_event event)
{
    event.now = leader->rank->now;
    if (!leader->rank->leaving && pool_step(leader->pool, job, &event))
        rank_run_out_of_memory(leader->rank);
}

void leader_add(struct leader *leader, struct master *master)
{
    if (ARRAY_PUSH(&leader->masters, master)) { /* NOLINT(bugprone-sizeof-expression) */
        master_start(master);
    } else {
        master_destroy(master);
        rank_run_out_of_memory(leader->rank);
    }
}

uint64_t leader_number_step(struct leader *leader)
{
    return ((uint64_t)leader->rank->term << 40) + 2 * leader->steps_numbered++;
}

struct master *leader_find(const struct leader *leader, uint64_t number)
{
    for (size_t i = 0; i < leader->masters.count; i++) {
        struct master *master = leader->masters.items[i];
        if (master_tag(master).number == number && !master_has_ended(master))
            return master;
    }
    return NULL;
}

static struct master *find_addressee(const struct leader *leader, struct wire *report)
{
    struct job_tag tag = job_tag_decode(report);
    struct master *master = leader_find(leader, tag.number);
    return master && master_tag(master).epoch == tag.epoch ? master : NULL;
}

/* What one master does can give work to another, or start one. */
void leader_carry_on(struct leader *leader)
{
    size_t kept = 0;
    while (leader->fresh_losses.count) {
        int peer = leader->fresh_losses.items[--leader->fresh_losses.count];
        for (size_t i = 0; i < leader->masters.count; i++)
            master_on_rank_lost(leader->masters.items[i], peer);
        leader_step(leader, NULL, (struct sched_event){.type = SCHED_RANK_LOST, .rank = peer});
    }
    for (size_t i = 0; i < leader->masters.count && !leader->rank->leaving; i++)
        master_carry_on(leader->masters.items[i]);
    for (size_t i = 0; i < leader->masters.count; i++) {
        struct master *master = leader->masters.items[i];
        if (master_has_ended(master) && !leader->ended)
            master_destroy(master);
        else
            leader->masters.items[kept++] = master;
    }
    leader->masters.count = kept;
}

struct wire leader_take_offers(struct leader *leader, int peer, uint64_t number,
                               struct buffer *room)
{
    struct buffer *kept = &leader->members[peer].kept, others = {0};
    for (struct wire jobs = {buffer_bytes(kept), false}; jobs.rest.size && !jobs.failed;) {
        uint64_t job = wire_get(&jobs);
        faro_bytes offers = wire_get_bytes(&jobs);
        if (job == number) {
            buffer_append(room, offers.data, offers.size);
        } else {
            wire_put(&others, job);
            wire_put_bytes(&others, offers);
        }
    }
    buffer_free(kept);
    *kept = others;
    return (struct wire){buffer_bytes(room), false};
}

/* ---- Members ---- */

/* A job may have ended just as its master was lost. */
static void close_orphans(struct leader *leader, int peer, struct wire jobs)
{
    while (jobs.rest.size && !jobs.failed) {
        struct job_tag tag = {wire_get(&jobs), 0};
        wire_get_bytes(&jobs);
        if (leader_find(leader, tag.number))
            continue;
        struct buffer order = job_message_begin(leader->rank, ORDER_CLOSE, tag);
        message_send(leader->rank, peer, &order);
        leader_take_offers(leader, peer, tag.number, &order);
        buffer_free(&order);
    }
}

static void on_join(struct leader *leader, int peer, struct wire report)
{
    struct rank *rank = leader->rank;
    struct member *member = &leader->members[peer];
    if (member->state != MEMBER_AWAITED)
        return;
    member->state = MEMBER_JOINED;
    leader->awaited--;
    member->slots = (uint32_t)wire_get(&report);
    member->memory = wire_get(&report);
    const char *unready = wire_get_string(&report);
    buffer_append(&member->kept, report.rest.data, report.rest.size);
    close_orphans(leader, peer, report);
    leader_step(
        leader, NULL,
        (struct sched_event){.type = SCHED_RANK_JOINED, .rank = peer, .slots = member->slots});
    struct error cause;
    if (*unready &&
        error_set(&cause, "rank %d on %s: %s", peer, rank->world.peers[peer].host, unready))
        rank->program->stop(rank->program, STATUS_FAILED, cause.message);
}

static void lose_member(struct leader *leader, int peer, const char *cause)
{
    struct rank *rank = leader->rank;
    struct member *member = &leader->members[peer];
    if (member->state == MEMBER_LOST || peer == rank->world.rank)
        return;
    leader->awaited -= member->state == MEMBER_AWAITED;
    member->state = MEMBER_LOST;
    member->lost_because = cause;
    notice(leader, "rank %d on %s is lost: %s", peer, rank->world.peers[peer].host, cause);
    rank_lose_peer(rank, peer);
    struct buffer order = message_begin(rank, ORDER_RANK_LOST);
    wire_put(&order, (uint64_t)peer);
    message_broadcast(rank, &order);
    if (!ARRAY_PUSH(&leader->fresh_losses, peer))
        rank_run_out_of_memory(rank);
}

static void on_beat(struct leader *leader, struct wire beat)
{
    while (beat.rest.size && !beat.failed) {
        struct master *master = find_addressee(leader, &beat);
        struct attempt_id attempt = attempt_id_decode(&beat);
        double done = (double)wire_get(&beat) / PROGRESS_SCALE;
        bool has_input = wire_get(&beat);
        if (master)
            master_on_progress(master, attempt, done, has_input);
    }
}

void leader_on_report(struct leader *leader, int peer, enum message_type type, struct wire report)
{
    struct program *program = leader->rank->program;
    struct master *master = type >= REPORT_PLANNED ? find_addressee(leader, &report) : NULL;
    if (leader->ended)
        return;
    if (master)
        master_on_report(master, peer, type, report);
    else if (type == REPORT_JOIN)
        on_join(leader, peer, report);
    else if (type == REPORT_BEAT)
        on_beat(leader, report);
    else if (type == REPORT_UNREACHABLE)
        lose_member(leader, (int)(wire_get(&report) % (uint64_t)leader->rank->world.size),
                    "another rank cannot reach it");
    else if (type == REPORT_PROGRAM)
        program->hear_report(program, peer, report);
    else if (type == REPORT_STOP)
        program->stop(program, STATUS_STOPPED, "stopped by a signal");
    leader_carry_on(leader);
}

/* The peer has missed a beat, which is not yet a reason to give it up. */
static bool is_overdue(const struct rank *rank, int peer)
{
    return peer != rank->world.rank &&
           rank->now - links_heard_at(rank->links, peer) > 2 * rank_idle_beat(rank);
}

bool leader_misses_ranks(const struct leader *leader)
{
    for (int peer = 0; peer < leader->rank->world.size; peer++)
        if (is_overdue(leader->rank, peer))
            return true;
    return leader->rank->lost_ranks > 0;
}

static void check_member(struct leader *leader, int peer)
{
    struct rank *rank = leader->rank;
    int64_t heard_at = links_heard_at(rank->links, peer);
    if (leader->members[peer].state == MEMBER_AWAITED)
        heard_at = MAX(heard_at, leader->started_at);
    const char *cause = rank_suspects(rank, peer, rank->now - heard_at);
    if (cause)
        lose_member(leader, peer, cause);
    /* Ranks that follow a new leader say so only when spoken to. */
    else if (is_overdue(rank, peer))
        rank_ping(rank, peer);
}

void leader_check_members(struct leader *leader)
{
    for (int peer = 0; peer < leader->rank->world.size; peer++)
        if (leader->members[peer].state != MEMBER_LOST && peer != leader->rank->world.rank)
            check_member(leader, peer);
}

void leader_tick(struct leader *leader)
{
    struct rank *rank = leader->rank;
    if (leader->ended)
        return;
    leader_check_members(leader);
    bool shows = !leader->shown_at || rank->now - leader->shown_at >= SHOW_INTERVAL;
    if (shows) {
        leader->shown_at = rank->now;
        rank->observer->progress(rank->observer, NULL);
    }
    leader_step(leader, NULL, (struct sched_event){.type = SCHED_TICK});
    for (size_t i = 0; i < leader->masters.count; i++)
        master_tick(leader->masters.items[i], shows);
    leader_carry_on(leader);
}
