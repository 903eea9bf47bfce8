/* Gives pending tasks to free slots. */
#ifndef FARO_SCHED_PLACEMENT_H
#define FARO_SCHED_PLACEMENT_H

#include "sched/state.h"

/* So that an event stays cheap, only a thorough pass looks past the first retries that must wait.
 */
void sched_place(struct sched *sched, bool thorough);

#endif
