/* The output that a rank holds: of a step's maps, or of the step itself. Each holding has an
 * exchange that serves it to the other ranks, and gathers theirs. Holdings belong to the worker. */
#ifndef FARO_WORKER_HOLDINGS_H
#define FARO_WORKER_HOLDINGS_H

#include "shuffle/exchange.h"
#include "worker/state.h"

struct held_outputs {
    struct step_tag tag;
    enum holding holding;
    uint64_t layout;
    struct exchange exchange;
    bool maps_done; /* and the exchange has yet to hear it */
};

/* NULL if it is closed, or unknown. */
struct held_outputs *holdings_find(const struct worker *worker, struct step_tag tag,
                                   enum holding holding);
/* Makes it if it is new, and drops what it has of another layout. NULL if memory ran out. */
struct held_outputs *holdings_open(struct worker *worker, struct step_tag tag, enum holding holding,
                                   uint64_t layout);
/* Drops all that was fetched, and gathers for so many reducers from now on. */
void holding_begin_round(struct worker *worker, struct held_outputs *held, uint32_t round,
                         uint32_t tasks, uint32_t reducers);
/* Serves nothing until it is told to again. */
void holding_suspend(struct worker *worker, struct held_outputs *held);
/* Suspends them all, and appends the end of a REPORT_JOIN. */
void holdings_offer(struct worker *worker, struct buffer *report);
void holdings_free(struct worker *worker);

void holdings_on_peer_lost(struct worker *worker, int peer);
/* Moves data, and frees what is closed once it is quiet. It goes on after the shutdown, since
 * others may still need this rank's part in a collective. True if anything happened. */
bool holdings_advance(struct worker *worker);
/* Data is on the move, so polling should be quick. */
bool holdings_are_busy(const struct worker *worker);
bool holdings_are_in_collective(const struct worker *worker);

#endif
