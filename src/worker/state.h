/* What the parts of a worker have in common. */
#ifndef FARO_WORKER_STATE_H
#define FARO_WORKER_STATE_H

#include "base/system/helper_thread.h"
#include "net/links.h"
#include "worker/protocol.h"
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

/* Frees the report. */
static inline void worker_report(struct worker *worker, struct buffer *report)
{
    if (!worker->out_of_memory)
        links_post(worker->links, TOPIC_RANKS, worker->leader, report);
    buffer_free(report);
}

#endif
