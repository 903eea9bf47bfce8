/* The role that every rank has: it runs the attempts that the master orders, keeps and serves the
 * output of its maps, and reports back. */
#ifndef FARO_RANK_WORKER_H
#define FARO_RANK_WORKER_H

#include "rank/slots.h"
#include "rank/state.h"
#include "shuffle/exchange.h"

struct waiting_attempt {
    struct buffer order;
    struct task_spec spec; /* points into the order */
};

struct worker {
    struct rank *rank;
    bool ready;
    struct error unready; /* why not, which the master is told */

    struct budget budget;
    struct run_store store;
    struct run_space space;
    struct slots slots;
    struct exchange exchange;

    struct buffer job_message, planning;
    struct job_spec job;                   /* points into the message */
    ARRAY(struct waiting_attempt) waiting; /* for input or for an executor */
    int64_t beat_at, checked_at;
};

/* Where it cannot be made ready, it still joins, to say why. The caller frees it. */
void worker_init(struct worker *worker, struct rank *rank);
void worker_free(struct worker *worker);

void worker_on_order(struct worker *worker, enum message_type type, struct wire order);
void worker_peer_lost(struct worker *worker, int peer);
/* Starts what can start, and reports to the master when that is due. True if anything happened. */
bool worker_advance(struct worker *worker);

#endif
