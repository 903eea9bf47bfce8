/* The process that runs users' code: it serves its rank's requests, one attempt at a time. */
#ifndef FARO_EXECUTOR_EXECUTOR_H
#define FARO_EXECUTOR_EXECUTOR_H

#include "sort/runs/run_store.h"

/* The descriptors that an executor is started with. The run store's come last. */
enum { EXECUTOR_CHANNEL, EXECUTOR_PRINTED, EXECUTOR_STATUS, EXECUTOR_BLOCK_STORE, EXECUTOR_STORE };
#define EXECUTOR_MAX_FDS (EXECUTOR_STORE + MAX_MEDIA)

/* Takes over the descriptors, of which that for printing is the standard streams by now, and
 * returns the process's exit status once the rank has gone. */
int executor_main(const int *fds, size_t count);

#endif
