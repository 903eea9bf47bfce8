/* The limit: one MPI_Alltoallv of the bytes that an exchange moves. They are packed beforehand,
 * both buffers have been written to, and a rank's bytes for itself stay where they are. */
#ifndef FARO_BENCH_BARE_H
#define FARO_BENCH_BARE_H

#include "bench/bench_rank.h"
#include "bench/sample.h"

struct bare {
    struct run_store buffers; /* the same kind of memory as the exchanges use */
    struct portions sent, received;
    int unit;
    segment_list own, arriving;
};

/* All ranks call these two. The first fills a zeroed one, which the caller frees, also after an
 * error. The second is like engine_run. */
int bare_prepare(struct bare *bare, struct bench_rank *self, const struct workload *workload,
                 struct error *error);
int bare_run(struct bare *bare, struct bench_rank *self, const struct workload *workload,
             struct sample *sample, struct error *error);
void bare_free(struct bare *bare);

#endif
