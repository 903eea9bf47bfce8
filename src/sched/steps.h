/* The parts of sched_step, for the pool, which puts its own choice of job between them. */
#ifndef FARO_SCHED_STEPS_H
#define FARO_SCHED_STEPS_H

#include "sched/state.h"

/* Draws all the consequences of an event, but launches nothing. True if it began a review; then a
 * thorough placement and sched_end_review must follow. */
bool sched_absorb(struct sched *sched, const struct sched_event *event);
/* Launches at most so many backups. */
void sched_end_review(struct sched *sched, uint64_t most_backups);

#endif
