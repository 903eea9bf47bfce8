/* Finds out which hosts are left after mpirun has lost a job,
 * since it cannot start on a dead one. */
#ifndef FARO_LAUNCH_ROLL_CALL_H
#define FARO_LAUNCH_ROLL_CALL_H

#include "launch/mpirun.h"

/* Starts zeroed; its holder frees it. Both are lists as --hosts takes them. */
struct roll_call {
    struct buffer present, absent;
};

/* Calls the hosts of --hosts, or else of the Slurm job. If some answer within `patience` and some
 * do not, it returns true, and the placement becomes the first ones' share,
 * borrowed from `call`. */
bool roll_call_take(struct roll_call *call, struct placement *placement, int64_t patience);
void roll_call_free(struct roll_call *call);

#endif
