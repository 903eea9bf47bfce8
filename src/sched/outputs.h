/* Which output of each map the reducers use, and what follows when it is lost or changes. */
#ifndef FARO_SCHED_OUTPUTS_H
#define FARO_SCHED_OUTPUTS_H

#include "sched/state.h"

/* The maps must have no running attempt. `action` is the SCHED_ACCEPT_MAP or SCHED_SKIP_MAP. */
void sched_accept_map(struct sched *sched, struct sched_action action, const uint64_t *digests);
void sched_skip_map(struct sched *sched, struct sched_action action);

void sched_consider_offer(struct sched *sched, struct task_span span, const struct rank *rank,
                          const uint64_t *digests);
void sched_forget_outputs(struct sched *sched, struct rank *rank);
void sched_discard_damaged(struct sched *sched, uint32_t map);

/* Makes the forgotten maps pending if a reducer needs them, and clears slots for them. */
void sched_rerun_needed_maps(struct sched *sched);

#endif
