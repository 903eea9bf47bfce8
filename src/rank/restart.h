/* Where MPI cannot be trusted to go on without a rank, the first to learn of a loss has the
 * launcher start all ranks again, and leaves. So nobody takes over, and rank 0 always leads. */
#ifndef FARO_RANK_RESTART_H
#define FARO_RANK_RESTART_H

#include "rank/state.h"

/* After each tick, and before a signal is heeded. It does nothing under any other recovery. */
void restart_if_due(struct rank *rank);
/* Under a launcher, whatever the transport. The rank then leaves. */
void restart_ask(struct rank *rank, const char *cause);

#endif
