/* A rank's part in the block store. Store paths work in its file threads and in its executors. */
#ifndef FARO_RANK_STORAGE_H
#define FARO_RANK_STORAGE_H

#include "master/observer.h"
#include "net/socket.h"
#include "rank/file_threads.h"
#include "store/store.h"

#include <poll.h>

#define STORAGE_FDS 2

/* A request to the namenode, from the rank's own file thread. */
struct namenode_call {
    struct work_item item;
    struct storage *storage;
    bool is_under_way, repairs, has_failed;
    struct error error;
};

struct storage {
    /* Set by the caller before storage_start, and borrowed. */
    const struct settings *settings;
    struct observer *observer;
    struct file_threads *threads;

    struct store *store;              /* or NULL */
    struct listening_socket listener; /* the leader's, for external clients */
    struct namenode_call opening, closing;
    /* While the closing waits for live pages: until when, and the visits that they have begun. */
    int64_t closes_at;
    unsigned last_visits;
    struct error staleness; /* the warning for the latest stale read */
    int64_t read_stale_at;
};

/* Starts the store, if the settings name one. The setup need not have what they or the
 * observer give. */
int storage_start(struct storage *storage, struct store_setup setup, struct error *error);
/* Ends every connection. Once the links are gone too, the store can be freed. */
void storage_stop(struct storage *storage);

/* For the leader. It is closed once blocks are repaired, if that is wanted and no signal comes.
 * Live pages that follow a log in it first get to read that to its end. */
int storage_lead(struct storage *storage, struct error *error);
int storage_close(struct storage *storage, bool repairs, struct error *error);
bool storage_is_closed(const struct storage *storage);
/* The warning, if the store was read while stale at that time of day or later. */
const char *storage_staleness_since(const struct storage *storage, int64_t time);

void storage_watch(const struct storage *storage, struct pollfd fds[STORAGE_FDS]);
/* Takes the same list after the poll. It returns as store_advance. */
int storage_advance(struct storage *storage, const struct pollfd fds[STORAGE_FDS],
                    struct error *error);

#endif
