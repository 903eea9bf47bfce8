#include "rank/rank.h"

#include "base/clock.h"
#include "base/system/stop_signals.h"
#include "rank/leave.h"
#include "rank/restart.h"
#include "rank/wiring.h"

#include <signal.h>
#include <sys/resource.h>

#define TICK (25 * MILLISECOND)
/* Any longer gap between two turns of the loop is taken for a pause of this rank. */
#define LONGEST_TURN (100 * MILLISECOND)

/* ---- Messages ---- */

static void on_message(void *context, int peer, faro_bytes bytes)
{
    struct rank *rank = context;
    wire_put(&rank->mail, (uint64_t)peer);
    wire_put_bytes(&rank->mail, bytes);
}

static void on_shunned(void *context, int peer, uint32_t term)
{
    rank_control(context, (struct control_event){CONTROL_SHUNNED, .peer = peer, .term = term});
}

static void handle_mail(struct rank *rank)
{
    struct buffer taken = rank->mail;
    rank->mail = (struct buffer){0};
    if (taken.failed)
        rank_run_out_of_memory(rank);
    for (struct wire mail = {buffer_bytes(&taken), false}; mail.rest.size && !taken.failed;) {
        int peer = (int)wire_get(&mail);
        rank_control(rank, (struct control_event){CONTROL_MESSAGE, .peer = peer,
                                                  .message = wire_get_bytes(&mail)});
    }
    buffer_free(&taken);
}

/* What the messages lead to is sent in the same turn. */
static bool poll_links(struct rank *rank)
{
    int status = links_poll(rank->links);
    if (status >= 0 && (rank->mail.size || rank->mail.failed)) {
        handle_mail(rank);
        status = links_poll(rank->links) < 0 ? -1 : 1;
    }
    if (status < 0 || rank->worker.out_of_memory)
        rank_run_out_of_memory(rank);
    return status > 0;
}

/* ---- The loop ---- */

static void advance_clock(struct rank *rank)
{
    int64_t real_time = clock_now();
    int64_t longest = MIN(LONGEST_TURN, rank->program->settings->rank_timeout / 3);
    rank->now += MIN(real_time - rank->real_time, longest);
    rank->real_time = real_time;
}

static bool has_idle_slot(const struct slots *slots)
{
    uint32_t busy = 0;
    for (uint32_t i = 0; i < slots->count; i++)
        busy += slots->all[i].state == SLOT_BUSY;
    return slots->budget && busy < slots->budget->slots;
}

static bool program_is_served(const struct rank *rank)
{
    return rank->program->watch && rank->state == RANK_RUNNING &&
           rank_cluster(rank)->role == ROLE_LEADER;
}

/* Waits for executors, threads and sockets, for as long as MPI can be left alone. */
static bool nap_and_listen(struct rank *rank, bool active)
{
    struct program *program = rank->program;
    bool uses_store = rank->storage.store && store_is_busy(rank->storage.store);
    struct turn last = {active, uses_store || holdings_are_busy(&rank->worker),
                        has_idle_slot(&rank->worker.slots)};
    struct timespec nap = clock_span(naps_next(&rank->naps, rank->now, last));
    struct pollfd *helper = rank->fds + slots_watch(&rank->worker.slots, rank->fds);
    struct pollfd *files = helper + 1, *stores = files + 1, *programs = stores + STORAGE_FDS;
    *helper = (struct pollfd){rank->helper.fd, POLLIN, 0};
    *files = (struct pollfd){rank->file_threads.epoll ? rank->file_threads.epoll : -1, POLLIN, 0};
    storage_watch(&rank->storage, stores);
    bool serves = program_is_served(rank);
    size_t count =
        (size_t)(programs - rank->fds) + (serves ? program->watch(program, programs) : 0);
    bool heard = ppoll(rank->fds, count, &nap, NULL) > 0;

    advance_clock(rank);
    struct error error;
    if (helper->revents)
        helper_thread_collect(&rank->helper);
    if (slots_advance(&rank->worker.slots, rank->fds, &error))
        rank_give_up(rank, &error);
    if (files->revents)
        file_threads_collect(&rank->file_threads);
    int stored = storage_advance(&rank->storage, stores, &error);
    if (stored < 0)
        rank_give_up(rank, &error);
    heard |= stored > 0;
    return (serves && program_is_served(rank) && program->advance(program, programs)) || heard;
}

static void run_loop(struct rank *rank)
{
    rank_control(rank, (struct control_event){.type = CONTROL_START});
    for (bool active = true; !rank_is_leaving(rank);) {
        while (serve_program(rank))
            active = true;
        active = nap_and_listen(rank, active);
        if (stop_signals_seen() && !rank_cluster(rank)->is_signalled) {
            restart_if_due(rank);
            rank_control(rank, (struct control_event){.type = CONTROL_SIGNAL});
        }
        active |= poll_links(rank);
        if (rank->now - rank->ticked_at >= TICK) {
            rank->ticked_at = rank->now;
            rank_control(rank, (struct control_event){.type = CONTROL_TICK});
            restart_if_due(rank);
        }
        active |= !rank_is_leaving(rank) && worker_advance(&rank->worker);
    }
}

/* ---- Leaving ---- */

/* Returns whether all ranks have come this far. */
static bool take_leave(struct rank *rank)
{
    struct leave leave = leave_begin(rank);
    for (bool active = true; !leave.is_over; leave_advance(rank, &leave)) {
        active |= leave.together && holdings_advance(&rank->worker);
        active = nap_and_listen(rank, active);
        active |= poll_links(rank);
    }
    return leave.together;
}

/* ---- The rank's life ---- */

/* Each of a server's jobs takes a few. Executors keep the user's limit. */
static void allow_all_descriptors(void)
{
    struct rlimit limit;
    if (!getrlimit(RLIMIT_NOFILE, &limit))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static int start(struct rank *rank, struct error *error)
{
    const struct settings *settings = rank->program->settings;
    rank->launch_time = settings->launch_id ? settings->launch_time : clock_read(CLOCK_REALTIME);
    /* Past a limit on file size, a write should fail like any other. Executors inherit this. */
    signal(SIGXFSZ, SIG_IGN);
    if (spawner_start(&rank->spawner, error))
        return -1;
    stop_signals_catch();
    if (world_start(&rank->world, MAX(2 * settings->rank_timeout, 5 * SECOND), error) ||
        helper_thread_start(&rank->helper, error))
        return -1;
    rank->transport = transport_in_use(&rank->world, settings->offered_recovery);
    allow_all_descriptors();
    naps_init(&rank->naps, &rank->world);
    rank->links = links_create(&rank->world, &rank->now);
    if (!rank->links)
        return error_no_memory(error);
    rank->listener =
        (struct link_listener){TOPIC_RANKS, rank, on_message, .on_shunned = on_shunned};
    links_listen(rank->links, &rank->listener);
    /* All ranks meet a bad topology alike, so it is reported as for a rank that cannot work. */
    struct error bad_topology = {0};
    rank->sites = topology_find(&rank->world, settings->topology, &bad_topology);
    rank->storage =
        (struct storage){settings, rank->program->observer, .threads = &rank->file_threads};
    struct store_setup store = {.world = &rank->world,
                                .sites = rank->sites,
                                .links = rank->links,
                                .topic = TOPIC_STORE,
                                .serve_remote_call = rank->program->serve_remote_call};
    if (rank->sites && storage_start(&rank->storage, store, error))
        return -1;
    rank->worker = (struct worker){settings,      &rank->world,        rank->sites,
                                   rank->links,   rank->storage.store, &rank->spawner,
                                   &rank->helper, .now = &rank->now};
    worker_init(&rank->worker);
    if (!rank->sites) {
        rank->worker.ready = false;
        rank->worker.unready = bad_topology;
    }
    struct observer *observer = rank->program->observer;
    if (!settings->launch_id && observer->launched)
        observer->launched(observer, rank->world.id);
    rank->real_time = clock_now();
    return wire_control(rank, settings->launch_id ? settings->launch_id : rank->world.id)
               ? 0
               : error_no_memory(error);
}

enum exit_status rank_run(struct program *program)
{
    struct rank *rank = program->rank = calloc(1, sizeof *rank);
    if (!rank) {
        observer_end_without_master(program->observer, STATUS_FAILED, "out of memory",
                                    clock_read(CLOCK_REALTIME));
        return STATUS_FAILED;
    }
    rank->program = program;
    struct error error;
    bool together = false;
    if (start(rank, &error)) {
        rank_give_up(rank, &error);
    } else {
        run_loop(rank);
        together = take_leave(rank);
    }
    /* One that steps aside has no status of its own, and mpirun would report any but 0. */
    enum exit_status status =
        rank->state == RANK_FAILED ? STATUS_FAILED : rank_cluster(rank)->departure.status;
    spawner_stop(&rank->spawner);
    helper_thread_stop(&rank->helper);
    storage_stop(&rank->storage);
    file_threads_stop(&rank->file_threads);
    control_free(&rank->control);
    buffer_free(&rank->cause);
    /* After a loss, MPI keeps pointers into all this until the process ends. */
    if (together) {
        store_free(rank->storage.store);
        worker_free(&rank->worker);
        links_destroy(rank->links);
        free(rank->sites);
    }
    world_stop(&rank->world, together, status);
    if (together)
        free(rank);
    return status;
}
