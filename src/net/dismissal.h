/* Makes the user's own srun or mpirun return once the job is over. Each waits for all its ranks,
 * and so for ever for one that is stopped, or on a host that is dead or cut off.
 *
 * Only the launcher of these ranks is touched, with the step of Slurm's that it made for them. */
#ifndef FARO_NET_DISMISSAL_H
#define FARO_NET_DISMISSAL_H

#include "base/clock.h"

#include <stdbool.h>

/* What woken ranks get to be heard of. */
#define DISMISSAL_WAKING (5 * SECOND)

struct dismissal {
    bool speaks;           /* this rank is one of the few that may ask Slurm for something */
    bool knows_first_hand; /* and not only from a leader, who may know better by now */
    int exit_status;
};

/* Where Faro has started MPI. Otherwise the launcher belongs to another program, and is left be. */
void dismissal_allow(void);
/* Has Slurm send SIGCONT to all ranks, without waiting for that. False unless under srun. */
bool dismissal_wake_ranks(void);
/* In each rank that has stopped working, if others may never exit. */
void dismissal_begin(struct dismissal dismissal);
/* Last of all, since it may end the process. It does nothing unless a dismissal has begun. */
void dismissal_finish(int exit_status);

#endif
