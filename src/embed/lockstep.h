/* The ranks of an embedding program have no master. They all take the same steps, and meet between
 * them. While a rank waits for the others it keeps its exchanges going, so nobody needs a thread.
 *
 * Each meeting takes the rank's status so far. If any rank has failed, it fails on all, with the
 * first one's cause. So a rank that fails only skips its own work up to the next meeting. */
#ifndef FARO_EMBED_LOCKSTEP_H
#define FARO_EMBED_LOCKSTEP_H

#include "shuffle/exchange.h"

/* A job's shuffle, and its broadcast. */
#define MOST_EXCHANGES 2

/* It never moves. */
struct lockstep {
    struct world world;
    struct links *links;
    struct link_listener alarm;
    struct helper_thread helper;
    struct exchange *exchanges[MOST_EXCHANGES];
    size_t exchange_count;
    uint64_t topics;
    int64_t now, active_at;
    /* Data stopped moving half-way on some rank. MPI may still use the memory of the exchanges and
     * the run store, which therefore is never freed. */
    bool is_wrecked;
};

/* Collective. It is stopped also after an error. */
int lockstep_start(struct lockstep *ranks, void *communicator, struct error *error);
void lockstep_stop(struct lockstep *ranks);

/* Moves data, or waits a little if there is none to move. */
int lockstep_turn(struct lockstep *ranks, struct error *error);

/* All ranks open the same exchanges. The pattern has the strategy, the sites, the store and the
 * space. NULL after an error. */
struct exchange *lockstep_open_exchange(struct lockstep *ranks, struct exchange pattern,
                                        uint32_t maps, uint32_t reducers, struct error *error);
/* Collective. It frees them, but for their outputs, once nothing is on its way. */
void lockstep_close_exchanges(struct lockstep *ranks);

/* ---- Meetings ---- */

/* It also fails if the ranks have come for different things, of which `intent` is a hash. */
int lockstep_meet_for(struct lockstep *ranks, int status, uint64_t intent, struct error *error);
int lockstep_meet(struct lockstep *ranks, int status, struct error *error);
/* Replaces each rank's number with the largest. */
int lockstep_find_largest(struct lockstep *ranks, int status, uint64_t *number,
                          struct error *error);
/* Replaces each rank's bytes with those of rank 0. */
int lockstep_broadcast(struct lockstep *ranks, int status, struct buffer *bytes,
                       struct error *error);
/* Replaces rank 0's bytes with those of all ranks, in order. */
int lockstep_gather(struct lockstep *ranks, int status, struct buffer *bytes, struct error *error);

#endif
