/* Gives pending tasks to free slots. */
#ifndef FARO_SCHED_PLACEMENT_H
#define FARO_SCHED_PLACEMENT_H

#include "sched/state.h"

/* Whether sched_place_one is worth a try. */
static inline bool sched_may_place(const struct sched *sched)
{
    return sched->may_place && is_active(sched) &&
           (sched->healthy_vacancies.count || sched->slow_vacancies.count) &&
           sched->phases[launchable_kind(sched)].in_state[TASK_PENDING];
}

/* Launches one attempt, or else makes sched_may_place false until something changes. So that an
 * event stays cheap, only a thorough try looks past the first retries that must wait. */
void sched_place_one(struct sched *sched, bool thorough);

#endif
