/* Where a rank puts what does not fit in its memory. */
#ifndef FARO_WORKER_SCRATCH_H
#define FARO_WORKER_SCRATCH_H

#include "base/error.h"

/* From the best to the worst. */
enum scratch_medium { SCRATCH_ON_DISK, SCRATCH_ON_NETWORK, SCRATCH_IN_MEMORY };

/* `asked` is --scratch, or NULL. The result is that, or borrowed from the environment. */
const char *scratch_choose(const char *asked);
/* Makes the directory if it is missing, for its owner alone. */
int scratch_make(const char *directory, struct error *error);
/* A directory that does not exist yet will lie where its parent does. */
enum scratch_medium scratch_medium(const char *directory);

#endif
