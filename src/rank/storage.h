/* A rank's part in the block store. Store paths work in its file threads and in its executors. */
#ifndef FARO_RANK_STORAGE_H
#define FARO_RANK_STORAGE_H

#include "base/helper_thread.h"
#include "net/socket.h"

#include <poll.h>
#include <stdint.h>

#define STORAGE_FDS 2

struct rank;

/* A request to the namenode, from the rank's own file thread. */
struct namenode_call {
    struct work_item item;
    struct rank *rank;
    bool is_under_way, repairs, has_failed;
    struct error error;
};

/* A zeroed one is of a rank without a store. */
struct storage {
    struct store *store;
    struct listening_socket listener; /* the leader's, for external clients */
    struct namenode_call opening, closing;
    struct error staleness; /* the warning for the latest stale read */
    int64_t read_stale_at;
};

/* Starts the store, if the settings name one. */
int storage_start(struct rank *rank, struct error *error);
/* Ends every connection. Once the links are gone too, the store can be freed. */
void storage_stop(struct storage *storage);

/* For the leader. It is closed once blocks are repaired, if that is wanted and no signal comes. */
void storage_lead(struct rank *rank);
void storage_close(struct rank *rank, bool repairs);
bool storage_is_closed(const struct storage *storage);
/* The warning, if the store was read while stale at that time of day or later. */
const char *storage_staleness_since(const struct storage *storage, int64_t time);

void storage_watch(const struct storage *storage, struct pollfd fds[STORAGE_FDS]);
/* Takes the same list after the poll. True if anything happened. */
bool storage_advance(struct rank *rank, const struct pollfd fds[STORAGE_FDS]);

#endif
