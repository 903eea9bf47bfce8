/* What faro_cached has made. An executor keeps it from one attempt of a job to the next. */
#ifndef FARO_API_MEMORY_CACHE_H
#define FARO_API_MEMORY_CACHE_H

#include "base/buffer.h"

/* Starts zeroed. Its holder empties it while the job's code is still loaded. */
struct job_cache {
    struct cached *latest;
};

void job_cache_empty(struct job_cache *cache);

#endif
