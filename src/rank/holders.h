/* Which ranks hold the input of each map, for a job that reads the store. */
#ifndef FARO_RANK_HOLDERS_H
#define FARO_RANK_HOLDERS_H

#include "rank/state.h"

/* Starts zeroed. Its holder frees it once the scheduler is made. */
struct holders {
    struct sched_site *sites;
    int *ranks;
};

/* Fills in the configuration's locality, which then points into `holders`. Locality is only a wish,
 * so what cannot be located is left without. */
void holders_find(struct holders *holders, const struct rank *rank, const struct job_plan *plan,
                  struct sched_config *config);
void holders_free(struct holders *holders);

#endif
