/* The role that every rank has: it owns the rank's slots and memory, runs the attempts that it is
 * given, holds their output, and reports to the leader. It decides nothing. */
#ifndef FARO_WORKER_WORKER_H
#define FARO_WORKER_WORKER_H

#include "worker/holdings.h"
#include "worker/slots.h"

struct worker {
    /* Set by the caller before worker_init, and borrowed. */
    const struct settings *settings;
    const struct world *world;
    const struct rank_site *sites;
    struct links *links;
    struct store *block_store; /* or NULL */
    struct spawner *spawner;
    struct helper_thread *helper;
    const int64_t *now;

    bool ready;
    struct error unready; /* why not, which the leader is told */
    bool out_of_memory;   /* the rank cannot go on */
    uint32_t term;
    int leader;

    struct budget budget;
    struct run_store store;
    struct run_space space;
    struct slots slots;
    ARRAY(struct worker_step *) steps;
    ARRAY(struct held_outputs *) holdings; /* oldest first */
    bool left_collective;                  /* one was abandoned, so MPI cannot be shut down */
    int64_t beat_at, checked_at;
};

/* Where it cannot be made ready, it still joins, to say why. The caller frees it. */
void worker_init(struct worker *worker);
void worker_free(struct worker *worker);

/* Stops all work, and joins. */
void worker_follow(struct worker *worker, int leader, uint32_t term);
void worker_on_order(struct worker *worker, enum message_type type, struct wire order);
/* Starts what can start, and reports to the leader when that is due. True if anything happened. */
bool worker_advance(struct worker *worker);
/* Frees the report. */
void worker_report(struct worker *worker, struct buffer *report);

#endif
