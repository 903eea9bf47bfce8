/* Finds the attempts that hold the job up, and backs them up on other ranks. */
#ifndef FARO_SCHED_SPECULATION_H
#define FARO_SCHED_SPECULATION_H

#include "sched/state.h"

/* Scans the running attempts of the kind. */
void sched_speculate(struct sched *sched, enum task_kind kind, uint64_t most_backups);

#endif
