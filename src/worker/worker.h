/* The role that every rank has: it owns the rank's slots and memory, runs the attempts that it is
 * given, holds their output, and reports to the leader. It decides nothing. */
#ifndef FARO_WORKER_WORKER_H
#define FARO_WORKER_WORKER_H

#include "worker/holdings.h"

/* Where it cannot be made ready, it still joins, to say why. The caller frees it. */
void worker_init(struct worker *worker);
void worker_free(struct worker *worker);

/* Stops all work, and joins. */
void worker_follow(struct worker *worker, int leader, uint32_t term);
void worker_on_order(struct worker *worker, enum message_type type, struct wire order);
/* Starts what can start, and reports to the leader when that is due. True if anything happened. */
bool worker_advance(struct worker *worker);

#endif
