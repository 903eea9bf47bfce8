/* The role that every rank has: it owns the rank's slots and memory, does its share of each job,
 * and reports to the leader. */
#ifndef FARO_RANK_WORKER_H
#define FARO_RANK_WORKER_H

#include "rank/share.h"
#include "rank/state.h"

struct worker {
    struct rank *rank;
    bool ready;
    struct error unready; /* why not, which the leader is told */

    struct budget budget;
    struct run_store store;
    struct run_space space;
    struct slots slots;
    ARRAY(struct share *) shares; /* oldest first */
    bool left_collective;         /* one was abandoned, so MPI cannot be shut down */
    int64_t beat_at, checked_at;
};

/* Where it cannot be made ready, it still joins, to say why. The caller frees it. */
void worker_init(struct worker *worker, struct rank *rank);
void worker_free(struct worker *worker);

void worker_on_order(struct worker *worker, enum message_type type, struct wire order);
/* NULL if it is closed, or unknown. */
struct share *worker_find_share(const struct worker *worker, uint64_t number);
void worker_peer_lost(struct worker *worker, int peer);
/* Starts what can start, and reports to the leader when that is due. True if anything happened. */
bool worker_advance(struct worker *worker);
/* Only the exchanges: after the shutdown,
 * others may still need this rank's part in a collective. */
bool worker_move_data(struct worker *worker);

/* Data is on the move, so polling should be quick. */
bool worker_is_moving_data(const struct worker *worker);
bool worker_is_in_collective(const struct worker *worker);

#endif
