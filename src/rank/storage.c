#include "rank/storage.h"

#include "base/clock.h"
#include "base/system/stop_signals.h"

#include <sys/socket.h>
#include <unistd.h>

#define PATIENCE_FOR_PAGES (3 * SECOND)

static void tell_user(void *context, enum store_notice kind, const char *text)
{
    struct storage *storage = context;
    struct observer *observer = storage->observer;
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

int storage_start(struct storage *storage, struct store_setup setup, struct error *error)
{
    const struct store_settings *settings = &storage->settings->store;
    if (!settings->directory)
        return 0;
    setup.directory = settings->directory;
    setup.defaults = storage->threads->defaults = settings->defaults;
    setup.reserved = settings->reserved;
    setup.allows_stale = settings->allows_stale;
    setup.may_be_made = may_make_store(storage->settings);
    setup.notice = tell_user;
    setup.context = storage;
    storage->store = storage->threads->store = store_start(&setup, error);
    return storage->store ? 0 : -1;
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
    bool closes = call == &call->storage->closing;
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
    if (call->has_failed)
        tell_user(call->storage, STORE_TOLD_OF_EVENT, call->error.message);
}

static int begin_call(struct storage *storage, struct namenode_call *call, bool repairs,
                      struct error *error)
{
    *call = (struct namenode_call){
        {call_namenode, .finish = end_call}, storage, true, .repairs = repairs};
    return file_threads_work(storage->threads, &call->item, error);
}

int storage_lead(struct storage *storage, struct error *error)
{
    const struct store_settings *settings = &storage->settings->store;
    if (!storage->store)
        return 0;
    if (settings->socket_path &&
        socket_listen(&storage->listener, settings->socket_path, true, error))
        tell_user(storage, STORE_TOLD_OF_EVENT, error->message);
    return settings->stays_open ? begin_call(storage, &storage->opening, false, error) : 0;
}

static int close_now(struct storage *storage, bool repairs, struct error *error)
{
    storage->closes_at = 0;
    socket_close(&storage->listener);
    return storage->store
               ? begin_call(storage, &storage->closing, repairs && !stop_signals_seen(), error)
               : 0;
}

int storage_close(struct storage *storage, bool repairs, struct error *error)
{
    if (!storage->settings->store.is_followed || !storage->listener.path)
        return close_now(storage, repairs, error);
    storage->closing.repairs = repairs;
    storage->closes_at = clock_now() + PATIENCE_FOR_PAGES;
    return 0;
}

bool storage_is_closed(const struct storage *storage)
{
    if (storage->closes_at)
        return false;
    return !storage->closing.is_under_way || (storage->closing.repairs && stop_signals_seen());
}

/* ---- In the loop ---- */

static void accept_client(struct storage *storage)
{
    struct error ignored; /* the client sees its connection end */
    int fd = accept4(storage->listener.fd, NULL, NULL, SOCK_CLOEXEC);
    /* The pages make one visit at a time, so a second shows that one has seen the whole log. */
    if (fd >= 0 && storage->closes_at && ++storage->last_visits > 1)
        storage->closes_at = clock_now();
    if (fd >= 0 && storage->last_visits <= 1 && socket_peer_is_same_user(fd))
        store_attach_external(storage->store, fd, &ignored);
    else if (fd >= 0)
        close(fd);
}

void storage_watch(const struct storage *storage, struct pollfd fds[STORAGE_FDS])
{
    fds[0] = (struct pollfd){storage->store ? store_fd(storage->store) : -1, POLLIN, 0};
    fds[1] = (struct pollfd){storage->listener.path ? storage->listener.fd : -1, POLLIN, 0};
}

int storage_advance(struct storage *storage, const struct pollfd fds[STORAGE_FDS],
                    struct error *error)
{
    if (fds[1].revents && storage->listener.path)
        accept_client(storage);
    if (storage->closes_at && clock_now() >= storage->closes_at &&
        close_now(storage, storage->closing.repairs, error))
        return -1;
    return storage->store ? store_advance(storage->store, error) : 0;
}
