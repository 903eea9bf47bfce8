#include "base/clock.h"
#include "base/stop_signals.h"
#include "rank/rank.h"
#include "shell/spread_copy.h"
#include "store/store.h"

#include <sys/socket.h>
#include <unistd.h>

static void tell_user(void *context, enum store_notice kind, const char *text)
{
    struct rank *rank = context;
    struct storage *storage = &rank->storage;
    struct observer *observer = rank->program->observer;
    if (kind == STORE_TOLD_OF_STALE_READ) {
        storage->read_stale_at = clock_read(CLOCK_REALTIME);
        if (!strcmp(text, storage->staleness.message))
            return;
        error_set(&storage->staleness, "%s", text);
    }
    (kind == STORE_TOLD_OF_EVENT ? observer->notice : observer->warning)(observer, text);
}

const char *storage_staleness_since(const struct storage *storage, int64_t time)
{
    return storage->read_stale_at >= time ? storage->staleness.message : NULL;
}

/* ---- Starting and stopping ---- */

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
    const struct store_settings *settings = &rank->program->settings->store;
    if (!settings->directory)
        return 0;
    struct store_setup setup = {.directory = settings->directory,
                                .defaults = settings->defaults,
                                .reserved = settings->reserved,
                                .allows_stale = settings->allows_stale,
                                .may_be_made = may_make_store(rank->program->settings),
                                .world = &rank->world,
                                .sites = rank->sites,
                                .links = rank->links,
                                .topic = TOPIC_STORE,
                                .notice = tell_user,
                                .context = rank,
                                .serve_remote_call = serve_copy_batch};
    rank->file_threads.store = rank->storage.store = store_start(&setup, error);
    rank->file_threads.defaults = settings->defaults;
    return rank->storage.store ? 0 : -1;
}

void storage_stop(struct storage *storage)
{
    socket_close(&storage->listener);
    store_stop(storage->store);
}

/* ---- Opening and closing ---- */

static void call_namenode(struct work_item *item)
{
    struct namenode_call *call = (struct namenode_call *)item;
    bool closes = call == &call->rank->storage.closing;
    struct buffer request = store_request(closes ? STORE_CLOSE : STORE_OPEN);
    if (closes)
        wire_put(&request, call->repairs);
    /* The store survives a crash, so it survives a failure to close it. */
    call->has_failed =
        store_call(store_client_in_use(), STORE_NAMENODE, &request, NULL, &call->error) && !closes;
}

static void end_call(struct work_item *item)
{
    struct namenode_call *call = (struct namenode_call *)item;
    call->is_under_way = false;
    if (call->has_failed && !rank_is_leaving(call->rank))
        tell_user(call->rank, STORE_TOLD_OF_EVENT, call->error.message);
}

static void begin_call(struct rank *rank, struct namenode_call *call, bool repairs)
{
    struct error error;
    *call =
        (struct namenode_call){{call_namenode, .finish = end_call}, rank, true, .repairs = repairs};
    if (file_threads_work(&rank->file_threads, &call->item, &error))
        rank_give_up(rank, &error);
}

void storage_lead(struct rank *rank)
{
    const struct store_settings *settings = &rank->program->settings->store;
    struct error error;
    if (!rank->storage.store)
        return;
    if (settings->socket_path &&
        socket_listen(&rank->storage.listener, settings->socket_path, true, &error))
        tell_user(rank, STORE_TOLD_OF_EVENT, error.message);
    if (settings->stays_open)
        begin_call(rank, &rank->storage.opening, false);
}

void storage_close(struct rank *rank, bool repairs)
{
    socket_close(&rank->storage.listener);
    if (rank->storage.store)
        begin_call(rank, &rank->storage.closing, repairs && !stop_signals_seen());
}

bool storage_is_closed(const struct storage *storage)
{
    return !storage->closing.is_under_way || (storage->closing.repairs && stop_signals_seen());
}

/* ---- In the loop ---- */

static void accept_client(struct storage *storage)
{
    struct error ignored; /* the client sees its connection end */
    int fd = accept4(storage->listener.fd, NULL, NULL, SOCK_CLOEXEC);
    if (fd >= 0 && socket_peer_is_same_user(fd))
        store_attach_external(storage->store, fd, &ignored);
    else if (fd >= 0)
        close(fd);
}

void storage_watch(const struct storage *storage, struct pollfd fds[STORAGE_FDS])
{
    fds[0] = (struct pollfd){storage->store ? store_fd(storage->store) : -1, POLLIN, 0};
    fds[1] = (struct pollfd){storage->listener.path ? storage->listener.fd : -1, POLLIN, 0};
}

bool storage_advance(struct rank *rank, const struct pollfd fds[STORAGE_FDS])
{
    struct error error;
    if (!rank->storage.store)
        return false;
    if (fds[1].revents && rank->storage.listener.path)
        accept_client(&rank->storage);
    int status = store_advance(rank->storage.store, &error);
    if (status < 0)
        rank_give_up(rank, &error);
    return status > 0;
}
