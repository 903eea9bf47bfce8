/* Failed attempts and lost ranks: when to give up on a task, and when on a rank. */
#ifndef FARO_SCHED_FAILURES_H
#define FARO_SCHED_FAILURES_H

#include "sched/state.h"

/* Ends the attempt, and perhaps the last task of its span, or the job. */
void sched_fail_attempt(struct sched *sched, struct attempt *attempt, bool permanent);
/* The task can be done, so its failures were the fault of the other ranks that it ran on. */
void sched_assign_blame(struct sched *sched, struct task *task, struct rank *succeeded_on);
void sched_lose_rank(struct sched *sched, struct rank *rank);

#endif
