#include "rank/rank.h"

#include "base/clock.h"
#include "base/stop_signals.h"
#include "net/collective.h"
#include "rank/leader.h"
#include "rank/naps.h"
#include "rank/standby.h"
#include "rank/storage.h"
#include "rank/worker.h"
#include "store/store.h"

#include <signal.h>

#define TICK (25 * MILLISECOND)
/* Ranks that leave together get this long before a stopped one is suspected. */
#define PROMPT_LEAVE (200 * MILLISECOND)
/* Any longer gap between two turns of the loop is taken for a pause of this rank. */
#define LONGEST_TURN (100 * MILLISECOND)

struct loop {
    struct rank rank;
    struct worker worker;
    struct standby standby;
    struct link_listener listener;
    struct buffer mail; /* senders and their messages, which are handled outside links_poll */
    struct pollfd fds[SLOT_FDS * MAX_EXECUTORS + 2 + STORAGE_FDS + MAX_PROGRAM_FDS];
    struct naps naps;
    int64_t real_time, ticked_at;
    uint32_t stop_sent_in; /* 1 + the term */
};

/* ---- Messages ---- */

static void follow(struct loop *loop, int leader, uint32_t term, struct wire lost)
{
    struct rank *rank = &loop->rank;
    rank->leader = leader;
    rank->term = term;
    loop->standby.suspicious = false;
    while (lost.rest.size)
        rank_lose_peer(rank, (int)(wire_get(&lost) % (uint64_t)rank->world.size));
}

static void handle_message(struct loop *loop, int peer, faro_bytes bytes)
{
    struct rank *rank = &loop->rank;
    struct wire message = {bytes, false};
    enum message_type type = (enum message_type)wire_get(&message);
    uint32_t term = (uint32_t)wire_get(&message);
    if (rank->leaving || type == MESSAGE_PING || links_is_abandoned(rank->links, peer))
        return;
    if (type == ORDER_LEAD && term > rank->term) {
        if (rank->leadership) {
            rank_step_aside(rank);
            return;
        }
        follow(loop, peer, term, message);
    }
    if (term != rank->term)
        return;
    if (type >= REPORT_JOIN) {
        if (rank->leadership)
            leader_on_report(rank->leadership, peer, type, message);
        return;
    }
    if (peer != rank->leader)
        return;
    worker_on_order(rank->worker, type, message);
    if (type == ORDER_RANK_LOST) {
        rank_lose_peer(rank, (int)(wire_get(&message) % (uint64_t)rank->world.size));
    } else if (type == ORDER_PROGRAM) {
        rank->program->hear(rank->program, message);
    } else if (type == ORDER_SHUTDOWN) {
        rank->leaving = rank->program_ended = true;
        rank->status = (enum exit_status)wire_get(&message);
        rank->leaving_together = wire_get(&message);
    }
}

static void on_message(void *context, int peer, faro_bytes bytes)
{
    struct loop *loop = context;
    wire_put(&loop->mail, (uint64_t)peer);
    wire_put_bytes(&loop->mail, bytes);
}

static void handle_mail(struct loop *loop)
{
    struct buffer taken = loop->mail;
    loop->mail = (struct buffer){0};
    if (taken.failed)
        rank_run_out_of_memory(&loop->rank);
    for (struct wire mail = {buffer_bytes(&taken), false}; mail.rest.size && !taken.failed;) {
        int peer = (int)wire_get(&mail);
        handle_message(loop, peer, wire_get_bytes(&mail));
    }
    buffer_free(&taken);
}

/* A rank that is itself behind the times, or given up, has no say. */
static void on_shunned(void *context, int peer, uint32_t term)
{
    struct rank *rank = &((struct loop *)context)->rank;
    if (term > rank->term || (term == rank->term && !links_is_abandoned(rank->links, peer)))
        rank_step_aside(rank);
}

/* ---- The loop ---- */

static void advance_clock(struct loop *loop)
{
    int64_t real_time = clock_now();
    int64_t longest = MIN(LONGEST_TURN, loop->rank.settings->rank_timeout / 3);
    loop->rank.now += MIN(real_time - loop->real_time, longest);
    loop->real_time = real_time;
}

static void pass_on_stop_request(struct loop *loop)
{
    struct rank *rank = &loop->rank;
    if (!stop_signals_seen() || loop->stop_sent_in == rank->term + 1)
        return;
    loop->stop_sent_in = rank->term + 1;
    struct buffer report = message_begin(rank, REPORT_STOP);
    message_send(rank, rank->leader, &report);
}

static void tick_if_due(struct loop *loop)
{
    struct rank *rank = &loop->rank;
    if (rank->now - loop->ticked_at < TICK || rank->leaving)
        return;
    loop->ticked_at = rank->now;
    standby_check(&loop->standby, rank);
    if (rank->leadership)
        leader_tick(rank->leadership);
}

static bool has_idle_slot(const struct slots *slots)
{
    uint32_t busy = 0;
    for (uint32_t i = 0; i < slots->count; i++)
        busy += slots->all[i].state == SLOT_BUSY;
    return slots->budget && busy < slots->budget->slots;
}

static void nap_while_waiting(struct rank *rank, struct pollfd *fds, size_t count, bool active)
{
    struct loop *loop = (struct loop *)rank;
    struct turn last = {active, .moving_data = true};
    struct timespec nap = clock_span(naps_next(&loop->naps, rank->now, last));
    ppoll(fds, count, &nap, NULL);
    advance_clock(loop);
}

/* Waits for executors and the helper thread, for as long as MPI can be left alone. */
static bool nap_and_listen(struct loop *loop, bool active)
{
    struct rank *rank = &loop->rank;
    bool uses_store = rank->store && store_is_busy(rank->store);
    struct turn last = {active, uses_store || worker_is_moving_data(&loop->worker),
                        has_idle_slot(&loop->worker.slots)};
    struct timespec nap = clock_span(naps_next(&loop->naps, rank->now, last));
    size_t count = slots_watch(&loop->worker.slots, loop->fds);
    loop->fds[count] = (struct pollfd){rank->helper.fd, POLLIN, 0};
    struct program *program = rank->program;
    struct pollfd *stores = loop->fds + count + 1, *programs = stores + STORAGE_FDS;
    storage_watch(rank, stores);
    bool serves = program->watch && rank->leadership && !rank->leaving;
    bool heard =
        ppoll(loop->fds, count + 1 + STORAGE_FDS + (serves ? program->watch(program, programs) : 0),
              &nap, NULL) > 0;

    advance_clock(loop);
    struct error error;
    if (loop->fds[count].revents)
        helper_thread_collect(&rank->helper);
    if (slots_advance(&loop->worker.slots, loop->fds, &error))
        rank_give_up(rank, &error);
    heard |= storage_advance(rank, stores);
    return (serves && !rank->leaving && program->advance(program, programs)) || heard;
}

/* What the messages lead to is sent in the same turn. */
static bool poll_links(struct loop *loop)
{
    int status = links_poll(loop->rank.links);
    if (status >= 0 && (loop->mail.size || loop->mail.failed)) {
        handle_mail(loop);
        status = links_poll(loop->rank.links) < 0 ? -1 : 1;
    }
    if (status < 0)
        rank_run_out_of_memory(&loop->rank);
    return status > 0;
}

static void run_loop(struct loop *loop)
{
    struct rank *rank = &loop->rank;
    for (bool active = true; !rank->leaving;) {
        active = nap_and_listen(loop, active);
        pass_on_stop_request(loop);
        active |= poll_links(loop);
        tick_if_due(loop);
        active |= !rank->leaving && worker_advance(rank->worker);
    }
}

/* ---- Leaving ---- */

struct leave {
    bool together, in_barrier, woke_neighbours;
    struct collective barrier;
    int64_t since;
};

static bool any_peer_is_gone(const struct rank *rank)
{
    for (int peer = 0; peer < rank->world.size; peer++)
        if (rank_suspects(rank, peer, 0))
            return true;
    return false;
}

static bool last_order_has_arrived(const struct rank *rank)
{
    for (int peer = 0; peer < rank->world.size; peer++)
        if (!links_is_idle(rank->links, peer) && !links_is_abandoned(rank->links, peer) &&
            !rank_suspects(rank, peer, 0))
            return false;
    return true;
}

/* True once there is nothing more to wait for. */
static bool advance_leave(struct loop *loop, struct leave *leave)
{
    struct rank *rank = &loop->rank;
    if (rank->program_ended && !leave->woke_neighbours && rank->now - leave->since > PROMPT_LEAVE) {
        leave->woke_neighbours = true;
        world_wake_neighbours(&rank->world);
    }
    if (loop->worker.left_collective || (leave->woke_neighbours && any_peer_is_gone(rank)))
        leave->together = false;
    if (!leave->together)
        return !rank->leadership || !rank->program_ended || last_order_has_arrived(rank);
    if (leave->in_barrier) {
        int status = collective_poll(&leave->barrier);
        leave->together = status >= 0;
        return status > 0;
    }
    if (links_are_idle(rank->links) && !worker_is_in_collective(&loop->worker)) {
        collective_begin_barrier(&leave->barrier, &rank->world);
        leave->in_barrier = true;
    }
    return false;
}

/* The leader's last order must arrive, and no rank should vanish under a peer that is still reading
 * from it or in a collective with it. Returns whether all ranks have come this far. */
static bool take_leave(struct loop *loop)
{
    struct rank *rank = &loop->rank;
    struct leave leave = {.together = rank->leaving_together, .since = rank->now};
    if (rank->world.size == 1)
        return true;
    bool done = false;
    for (bool active = true; !done && rank->now - leave.since <= rank->settings->rank_timeout;) {
        active |= leave.together && worker_move_data(&loop->worker);
        active = nap_and_listen(loop, active);
        active |= poll_links(loop);
        done = advance_leave(loop, &leave);
    }
    /* mpirun would wait for ever for a stopped rank. Woken, it finds that the job has ended. */
    if (rank->program_ended && !(done && leave.together))
        world_wake_neighbours(&rank->world);
    return done && leave.together;
}

static int start(struct loop *loop, struct error *error)
{
    struct rank *rank = &loop->rank;
    const struct settings *settings = rank->settings;
    rank->launch_time = settings->launch_id ? settings->launch_time : clock_read(CLOCK_REALTIME);
    /* Past a limit on file size, a write should fail like any other. Executors inherit this. */
    signal(SIGXFSZ, SIG_IGN);
    if (spawner_start(&rank->spawner, error))
        return -1;
    stop_signals_catch();
    if (world_start(&rank->world, MAX(2 * settings->rank_timeout, 5 * SECOND), error) ||
        helper_thread_start(&rank->helper, error))
        return -1;
    naps_init(&loop->naps, &rank->world);
    rank->waiting.nap = nap_while_waiting;
    rank->launch_id = settings->launch_id ? settings->launch_id : rank->world.id;
    rank->links = links_create(&rank->world, &rank->now);
    if (!rank->links)
        return error_no_memory(error);
    loop->listener =
        (struct link_listener){TOPIC_RANKS, loop, on_message, .on_shunned = on_shunned};
    links_listen(rank->links, &loop->listener);
    /* All ranks meet a bad topology alike, so it is reported as for a rank that cannot work. */
    struct error bad_topology = {0};
    rank->sites = topology_find(&rank->world, settings->topology, &bad_topology);
    if (rank->sites && storage_start(rank, error))
        return -1;
    rank->worker = &loop->worker;
    worker_init(rank->worker, rank);
    if (!rank->sites) {
        rank->worker->ready = false;
        rank->worker->unready = bad_topology;
    }
    loop->real_time = clock_now();
    return 0;
}

enum exit_status rank_run(struct program *program)
{
    /* Static, because after a loss MPI keeps pointers into it until the process ends. */
    static struct loop loop;
    struct rank *rank = &loop.rank;
    *rank = (struct rank){
        .program = program, .settings = program->settings, .observer = program->observer};
    program->rank = rank;
    struct error error;
    bool together = false;
    if (start(&loop, &error)) {
        rank_give_up(rank, &error);
    } else {
        if (rank->world.rank == 0)
            program->lead(program, false);
        run_loop(&loop);
        together = take_leave(&loop);
    }
    spawner_stop(&rank->spawner);
    helper_thread_stop(&rank->helper);
    storage_stop(rank, together);
    leader_destroy(rank->leadership);
    if (together) {
        worker_free(rank->worker);
        links_destroy(rank->links);
        free(rank->sites);
    }
    world_stop(&rank->world, together, rank->status);
    return rank->status;
}
