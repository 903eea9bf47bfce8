#include "rank/worker.h"

#include "base/units.h"

#include <signal.h>

/* The scheduler takes a running attempt that misses several beats for a straggler. */
#define BUSY_BEAT (100 * MILLISECOND)

void worker_init(struct worker *worker, struct rank *rank)
{
    *worker = (struct worker){
        .rank = rank,
        .slots = {.spawner = &rank->spawner,
                  .budget = &worker->budget,
                  .space = &worker->space,
                  .now = &rank->now,
                  .block_store = rank->store,
                  .rank = rank->world.rank},
    };
    struct budget *budget = &worker->budget;
    struct error *error = &worker->unready;
    worker->ready = !budget_plan(budget, rank->settings, &rank->world, error) &&
                    !run_store_create(&worker->store, budget->arena, budget->scratch,
                                      budget->scratch_files, error) &&
                    !run_space_init(&worker->space, &worker->store, error) &&
                    !slots_init(&worker->slots, error);
    if (!worker->ready)
        budget->slots = 0;
}

void worker_free(struct worker *worker)
{
    slots_free(&worker->slots);
    for (size_t i = 0; i < worker->shares.count; i++)
        share_destroy(worker->shares.items[i]);
    ARRAY_FREE(&worker->shares);
    run_space_free(&worker->space);
    run_store_close(&worker->store);
}

/* ---- Orders ---- */

static void join_leader(struct worker *worker)
{
    struct buffer report = message_begin(worker->rank, REPORT_JOIN);
    wire_put(&report, worker->budget.slots);
    wire_put(&report, worker->budget.memory);
    wire_put_string(&report, worker->ready ? "" : worker->unready.message);
    for (size_t i = 0; i < worker->shares.count; i++) {
        struct share *share = worker->shares.items[i];
        struct buffer offers = {0};
        if (share->exchange.closed)
            continue;
        share_offer(share, &offers);
        wire_put(&report, share->tag.number);
        wire_put_bytes(&report, buffer_bytes(&offers));
        report.failed |= offers.failed;
        buffer_free(&offers);
    }
    message_send(worker->rank, worker->rank->leader, &report);
}

struct share *worker_find_share(const struct worker *worker, uint64_t number)
{
    for (size_t i = 0; i < worker->shares.count; i++) {
        struct share *share = worker->shares.items[i];
        if (share->tag.number == number && !share->exchange.closed)
            return share;
    }
    return NULL;
}

static struct share *add_share(struct worker *worker, uint64_t number)
{
    struct share *share = share_create(worker, number);
    if (share && ARRAY_PUSH(&worker->shares, share)) /* NOLINT(bugprone-sizeof-expression) */
        return share;
    if (share)
        share_destroy(share);
    rank_run_out_of_memory(worker->rank);
    return NULL;
}

static void pass_to_share(struct worker *worker, enum message_type type, struct wire order)
{
    struct job_tag tag = job_tag_decode(&order);
    struct share *share = worker_find_share(worker, tag.number);
    if (!share && (type == ORDER_PLAN || type == ORDER_JOB || type == ORDER_KEEP))
        share = add_share(worker, tag.number);
    if (!share)
        return;
    share->tag = tag;
    share_on_order(share, type, order);
}

static void suffer_fault(struct worker *worker, struct wire order)
{
    uint64_t action = wire_get(&order);
    uint64_t amount = wire_get(&order);
    if (action == FAULT_KILL)
        raise(SIGKILL);
    else if (action == FAULT_PAUSE)
        spawner_pause_rank(&worker->rank->spawner, (int64_t)amount);
    else
        slots_slow_down(&worker->slots, (uint32_t)amount);
}

void worker_on_order(struct worker *worker, enum message_type type, struct wire order)
{
    if (type >= ORDER_PLAN)
        pass_to_share(worker, type, order);
    else if (type == ORDER_LEAD)
        join_leader(worker);
    else if (type == ORDER_FAULT)
        suffer_fault(worker, order);
    for (size_t i = 0; type == ORDER_SHUTDOWN && i < worker->shares.count; i++)
        share_close(worker->shares.items[i]);
}

void worker_peer_lost(struct worker *worker, int peer)
{
    for (size_t i = 0; i < worker->shares.count; i++)
        exchange_peer_lost(&worker->shares.items[i]->exchange, peer);
}

/* ---- Reports ---- */

static void put_progress(struct buffer *beat, const struct share *share, struct attempt_id attempt,
                         double done, bool has_input)
{
    job_tag_encode(share->tag, beat);
    attempt_id_encode(attempt, beat);
    wire_put(beat, (uint64_t)(done * PROGRESS_SCALE));
    wire_put(beat, has_input);
}

static void beat_if_due(struct worker *worker)
{
    struct rank *rank = worker->rank;
    int64_t since = rank->now - worker->beat_at;
    int64_t longest = rank_idle_beat(rank);
    /* Beats must not pile up for a leader that is not listening. */
    if (since < MIN(BUSY_BEAT, longest) || links_waiting_for(rank->links, rank->leader) > BUSY_BEAT)
        return;
    struct buffer beat = message_begin(rank, REPORT_BEAT);
    size_t idle_size = beat.size;
    for (size_t job = 0; job < worker->shares.count; job++) {
        const struct share *share = worker->shares.items[job];
        for (size_t i = 0; i < share->waiting.count; i++)
            put_progress(&beat, share, share->waiting.items[i].spec.id, 0, false);
    }
    for (uint32_t i = 0; i < worker->slots.count; i++) {
        const struct slot *slot = &worker->slots.all[i];
        if (slot->state == SLOT_BUSY && !slot->planning)
            put_progress(&beat, (const struct share *)slot->job, slot->attempt, slot_progress(slot),
                         true);
    }
    if (beat.size > idle_size || since >= longest) {
        message_send(rank, rank->leader, &beat);
        worker->beat_at = rank->now;
    }
    buffer_free(&beat);
}

/* The leader may hear a rank that this one cannot. Its own timeout comes first. */
static void report_unreachable_peers(struct worker *worker)
{
    struct rank *rank = worker->rank;
    int64_t timeout = rank->settings->rank_timeout;
    if (rank->now - worker->checked_at < timeout)
        return;
    worker->checked_at = rank->now;
    for (int peer = 0; peer < rank->world.size; peer++) {
        if (peer == rank->leader || links_is_abandoned(rank->links, peer) ||
            (!links_is_broken(rank->links, peer) &&
             links_waiting_for(rank->links, peer) < 2 * timeout))
            continue;
        struct buffer report = message_begin(rank, REPORT_UNREACHABLE);
        wire_put(&report, (uint64_t)peer);
        message_send(rank, rank->leader, &report);
    }
}

/* ---- Work ---- */

/* A job's collective waits for those of earlier jobs, so that all ranks keep one order. */
bool worker_move_data(struct worker *worker)
{
    bool moved = false, in_collective = false;
    size_t kept = 0;
    for (size_t i = 0; i < worker->shares.count; i++) {
        struct share *share = worker->shares.items[i];
        struct exchange *exchange = &share->exchange;
        if (share->maps_done && !in_collective) {
            share->maps_done = false;
            exchange_maps_done(exchange);
        }
        moved |= exchange_advance(exchange);
        in_collective |= exchange->alltoall != NULL;
        worker->left_collective |= exchange->left_collective;
        if (exchange->out_of_memory)
            rank_run_out_of_memory(worker->rank);
        if (exchange->closed && !share->maps_done && exchange_is_quiet(exchange))
            share_destroy(share);
        else
            worker->shares.items[kept++] = share;
    }
    worker->shares.count = kept;
    return moved;
}

bool worker_advance(struct worker *worker)
{
    bool moved = false;
    for (size_t i = 0; i < worker->shares.count; i++)
        moved |= share_start_waiting(worker->shares.items[i]);
    moved |= worker_move_data(worker);
    beat_if_due(worker);
    report_unreachable_peers(worker);
    return moved;
}

bool worker_is_moving_data(const struct worker *worker)
{
    for (size_t i = 0; i < worker->shares.count; i++)
        if (exchange_is_busy(&worker->shares.items[i]->exchange))
            return true;
    return false;
}

bool worker_is_in_collective(const struct worker *worker)
{
    for (size_t i = 0; i < worker->shares.count; i++)
        if (worker->shares.items[i]->exchange.alltoall || worker->shares.items[i]->maps_done)
            return true;
    return false;
}
