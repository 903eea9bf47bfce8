/* The role of the rank that leads. It claims the output, has the job planned, gathers the ranks,
 * and then turns their reports into the scheduler's events, and its actions into orders. */
#ifndef FARO_RANK_MASTER_H
#define FARO_RANK_MASTER_H

#include "rank/state.h"

/* Makes this rank the first master. */
void master_start(struct rank *rank);
/* Makes it the successor of the master and of all lower ranks, unless another claims the epoch. */
void master_take_over(struct rank *rank, uint32_t epoch);
/* NULL is fine. */
void master_destroy(struct master *master);

void master_on_report(struct master *master, int peer, enum message_type type, struct wire report);
/* Call about every 50 ms. */
void master_tick(struct master *master);

#endif
