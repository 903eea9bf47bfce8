#include "rank/storage.h"

#include "base/units.h"
#include "net/socket.h"
#include "rank/leader.h"
#include "rank/stop_signals.h"
#include "shell/spread_copy.h"
#include "store/store.h"

#include <sys/socket.h>
#include <unistd.h>

#define CHECK_INTERVAL (25 * MILLISECOND)

/* A process is one rank. */
static struct storage {
    struct rank *rank;
    storage_nap *nap;
    struct store_client client;
    struct listening_socket door;
    void (*report_ending)(struct observer *observer, const struct job_ending *ending);
    int64_t checked_at;
    bool was_active, has_led, is_repairing;
} storage;

static bool advance_store(struct rank *rank)
{
    struct error error;
    int status = store_advance(rank->store, &error);
    if (status < 0)
        rank_give_up(rank, &error);
    return status > 0;
}

/* ---- Waiting for the store ---- */

/* Only a standby that is taking over gets here without leading. The namespace comes before any
 * job's log, so it becomes the namenode first, and must itself notice whoever else has gone. */
static void check_peers_as_heir(struct rank *rank)
{
    for (int peer = 0; peer < rank->world.size; peer++)
        if (peer < rank->world.rank || peer == rank->leader ||
            rank_suspects(rank, peer, links_waiting_for(rank->links, peer)))
            rank_lose_peer(rank, peer);
}

static bool wait_for_store(void *context, short events)
{
    struct rank *rank = context;
    struct pollfd fds[] = {{storage.client.fd, events, 0}, {store_fd(rank->store), POLLIN, 0}};
    storage.nap(rank, fds, COUNT_OF(fds), storage.was_active);
    storage.was_active = advance_store(rank);
    int polled = links_poll(rank->links);
    if (polled < 0)
        rank_run_out_of_memory(rank);
    storage.was_active |= polled > 0;
    if (rank->now - storage.checked_at >= CHECK_INTERVAL && !rank->leaving) {
        storage.checked_at = rank->now;
        rank->observer->progress(rank->observer, NULL);
        if (rank->leadership)
            leader_check_members(rank->leadership);
        else
            check_peers_as_heir(rank);
    }
    return !rank->leaving && !(storage.is_repairing && stop_signals_seen());
}

/* ---- Opening and closing ---- */

static void tell_user(void *context, const char *text)
{
    struct rank *rank = context;
    rank->observer->notice(rank->observer, text);
}

/* The next command may start as soon as the ending is reported. */
static void close_then_report(struct observer *observer, const struct job_ending *ending)
{
    struct rank *rank = storage.rank;
    struct job_ending told = *ending;
    socket_close(&storage.door);
    if (!rank->leaving && rank->leadership) {
        struct buffer request = store_request(STORE_CLOSE);
        struct error ignored; /* the store survives a crash, so it survives this */
        storage.is_repairing = ending->status != STATUS_STOPPED && !stop_signals_seen();
        wire_put(&request, storage.is_repairing);
        store_call(&storage.client, STORE_NAMENODE, &request, NULL, &ignored);
        /* It has stepped aside, so the ending is its successor's to report. */
        if (rank->leaving && rank->status == STATUS_SUCCEEDED)
            return;
        told.lost_ranks |= leader_misses_ranks(rank->leadership);
    }
    storage.report_ending(observer, &told);
}

int storage_start(struct rank *rank, storage_nap *nap, struct error *error)
{
    const struct store_settings *settings = &rank->settings->store;
    if (!settings->directory)
        return 0;
    struct store_setup setup = {.directory = settings->directory,
                                .defaults = settings->defaults,
                                .reserved = settings->reserved,
                                .world = &rank->world,
                                .sites = rank->sites,
                                .links = rank->links,
                                .topic = TOPIC_STORE,
                                .notice = tell_user,
                                .context = rank,
                                .do_chore = copy_as_chore};
    if (!(rank->store = store_start(&setup, error)))
        return -1;
    storage = (struct storage){.rank = rank,
                               .nap = nap,
                               .client = {.fd = store_connect(rank->store, error),
                                          .defaults = settings->defaults,
                                          .context = rank,
                                          .wait = wait_for_store},
                               .report_ending = rank->observer->ended};
    rank->observer->ended = close_then_report;
    store_client_use(&storage.client);
    return storage.client.fd < 0 ? -1 : 0;
}

void storage_stop(struct rank *rank, bool links_will_go)
{
    if (!rank->store)
        return;
    socket_close(&storage.door);
    store_client_close(&storage.client);
    store_stop(rank->store);
    if (links_will_go)
        store_free(rank->store);
    rank->store = NULL;
}

/* ---- In the loop ---- */

static void begin_leading(struct rank *rank)
{
    const struct store_settings *settings = &rank->settings->store;
    struct error error;
    storage.has_led = true;
    if (settings->door && socket_listen(&storage.door, settings->door, true, &error))
        tell_user(rank, error.message);
    if (!settings->stays_open)
        return;
    struct buffer request = store_request(STORE_OPEN);
    if (store_call(&storage.client, STORE_NAMENODE, &request, NULL, &error) && !rank->leaving)
        tell_user(rank, error.message);
}

static void admit_guest(struct rank *rank)
{
    struct error ignored; /* the guest sees its connection end */
    int fd = accept4(storage.door.fd, NULL, NULL, SOCK_CLOEXEC);
    if (fd >= 0 && socket_peer_is_same_user(fd))
        store_attach_guest(rank->store, fd, &ignored);
    else if (fd >= 0)
        close(fd);
}

void storage_watch(const struct rank *rank, struct pollfd fds[STORAGE_FDS])
{
    fds[0] = (struct pollfd){rank->store ? store_fd(rank->store) : -1, POLLIN, 0};
    fds[1] = (struct pollfd){storage.door.path ? storage.door.fd : -1, POLLIN, 0};
}

bool storage_advance(struct rank *rank, const struct pollfd fds[STORAGE_FDS])
{
    if (!rank->store)
        return false;
    if (!storage.has_led && rank->leadership && !rank->leadership->ended && !rank->leaving)
        begin_leading(rank);
    if (fds[1].revents && storage.door.path)
        admit_guest(rank);
    return advance_store(rank);
}
