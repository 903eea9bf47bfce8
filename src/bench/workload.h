/* A benchmark's records. They are made up, but collected, sorted and written as a map's are. */
#ifndef FARO_BENCH_WORKLOAD_H
#define FARO_BENCH_WORKLOAD_H

#include "bench/plan.h"
#include "shuffle/listing.h"

/* Tallies of any records add up, in any order. The checksum covers each record's partition too. */
struct tally {
    uint64_t records, checksum;
    uint64_t run_bytes;
};

struct workload {
    /* Set by the caller. */
    struct point point;
    int rank, ranks;
    struct run_store *store;
    struct run_space *space;

    uint32_t maps_each;     /* rank r has the maps from r * maps_each on */
    struct outputs outputs; /* all served */
    struct tally written;
};

/* The caller frees the workload, also after an error. `memory` is for sorting. */
int workload_write(struct workload *workload, size_t memory, struct error *error);
void workload_free(struct workload *workload);

/* Replaces the segments by all that this rank has for that one's reducers. */
int workload_list(const struct workload *workload, int rank, segment_list *segments,
                  struct error *error);

/* Reads the segments, which must be for this rank's reducers, and adds them to the tally. It then
 * erases those that came from other ranks, so that no later run can pass with their bytes. */
int workload_check(const struct workload *workload, struct run_store *store,
                   const segment_list *segments, struct tally *read, struct error *error);

#endif
