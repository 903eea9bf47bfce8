#include "rank/storage.h"

#include "base/clock.h"
#include "base/stop_signals.h"
#include "base/units.h"
#include "net/socket.h"
#include "rank/leader.h"
#include "rank/waiting.h"
#include "shell/spread_copy.h"
#include "store/store.h"

#include <sys/socket.h>
#include <unistd.h>

/* A process is one rank. */
static struct storage {
    struct rank *rank;
    struct store_client client;
    struct listening_socket listener;
    void (*report_ending)(struct observer *observer, const struct job_ending *ending);
    struct error staleness; /* the warning for the latest stale read */
    int64_t read_stale_at;
    bool has_led, is_repairing;
} storage;

static bool wait_for_store(void *context, short events)
{
    struct rank *rank = context;
    rank_wait_a_little(rank, storage.client.channel.fd, events);
    return !rank->leaving && !(storage.is_repairing && stop_signals_seen());
}

/* ---- Opening and closing ---- */

static void tell_user(void *context, enum store_notice kind, const char *text)
{
    struct observer *observer = ((struct rank *)context)->observer;
    if (kind == STORE_TOLD_OF_STALE_READ) {
        storage.read_stale_at = clock_read(CLOCK_REALTIME);
        if (!strcmp(text, storage.staleness.message))
            return;
        error_set(&storage.staleness, "%s", text);
    }
    (kind == STORE_TOLD_OF_EVENT ? observer->notice : observer->warning)(observer, text);
}

const char *storage_staleness_since(int64_t time)
{
    return storage.read_stale_at >= time ? storage.staleness.message : NULL;
}

/* The next command may start as soon as the ending is reported. */
static void close_then_report(struct observer *observer, const struct job_ending *ending)
{
    struct rank *rank = storage.rank;
    struct job_ending told = *ending;
    socket_close(&storage.listener);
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

/* A job that reads from the store is not the one to make it, whatever it would write there. */
static bool may_make_store(const struct settings *settings)
{
    const struct job_request *request = &settings->request;
    for (size_t i = 0; i < request->inputs.count; i++)
        if (vfs_scheme_of(request->inputs.items[i]) == VFS_STORE)
            return false;
    return settings->store.may_be_made ||
           (request->output && vfs_scheme_of(request->output) == VFS_STORE) ||
           (settings->checkpoint && vfs_scheme_of(settings->checkpoint) == VFS_STORE);
}

int storage_start(struct rank *rank, struct error *error)
{
    const struct store_settings *settings = &rank->settings->store;
    if (!settings->directory)
        return 0;
    struct store_setup setup = {.directory = settings->directory,
                                .defaults = settings->defaults,
                                .reserved = settings->reserved,
                                .allows_stale = settings->allows_stale,
                                .may_be_made = may_make_store(rank->settings),
                                .world = &rank->world,
                                .sites = rank->sites,
                                .links = rank->links,
                                .topic = TOPIC_STORE,
                                .notice = tell_user,
                                .context = rank,
                                .serve_remote_call = serve_copy_batch};
    if (!(rank->store = store_start(&setup, error)))
        return -1;
    storage = (struct storage){.rank = rank,
                               .client = {.channel.fd = store_connect(rank->store, error),
                                          .defaults = settings->defaults,
                                          .context = rank,
                                          .wait = wait_for_store},
                               .report_ending = rank->observer->ended};
    rank->observer->ended = close_then_report;
    store_client_use(&storage.client);
    return storage.client.channel.fd < 0 ? -1 : 0;
}

void storage_stop(struct rank *rank, bool links_will_go)
{
    if (!rank->store)
        return;
    socket_close(&storage.listener);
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
    if (settings->socket_path &&
        socket_listen(&storage.listener, settings->socket_path, true, &error))
        tell_user(rank, STORE_TOLD_OF_EVENT, error.message);
    if (!settings->stays_open)
        return;
    struct buffer request = store_request(STORE_OPEN);
    if (store_call(&storage.client, STORE_NAMENODE, &request, NULL, &error) && !rank->leaving)
        tell_user(rank, STORE_TOLD_OF_EVENT, error.message);
}

static void accept_client(struct rank *rank)
{
    struct error ignored; /* the client sees its connection end */
    int fd = accept4(storage.listener.fd, NULL, NULL, SOCK_CLOEXEC);
    if (fd >= 0 && socket_peer_is_same_user(fd))
        store_attach_external(rank->store, fd, &ignored);
    else if (fd >= 0)
        close(fd);
}

void storage_watch(const struct rank *rank, struct pollfd fds[STORAGE_FDS])
{
    fds[0] = (struct pollfd){rank->store ? store_fd(rank->store) : -1, POLLIN, 0};
    fds[1] = (struct pollfd){storage.listener.path ? storage.listener.fd : -1, POLLIN, 0};
}

bool storage_advance(struct rank *rank, const struct pollfd fds[STORAGE_FDS])
{
    if (!rank->store)
        return false;
    if (!storage.has_led && rank->leadership && !rank->leadership->ended && !rank->leaving)
        begin_leading(rank);
    if (fds[1].revents && storage.listener.path)
        accept_client(rank);
    return rank_advance_store(rank);
}
