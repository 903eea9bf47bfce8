/* The output of the maps that ran on this rank. It is served only once the master has accepted it,
 * so that all reducers use the same attempt of a map. */
#ifndef FARO_SHUFFLE_OUTPUTS_H
#define FARO_SHUFFLE_OUTPUTS_H

#include "base/task_id.h"
#include "sort/runs/run_space.h"
#include "sort/runs/segment_index.h"

struct map_output {
    struct attempt_id attempt;
    uint32_t splits; /* it covers so many, from the task's number on. 0 counts as 1 */
    uint64_t digest;
    index_list indexes;
    extent_list extents;
    /* Once accepted, the extents are kept to the job's end: a peer may be reading them. */
    enum { OUTPUT_PENDING, OUTPUT_SERVED, OUTPUT_KEPT, OUTPUT_WITHDRAWN } state;
};

/* The consecutive splits that a map's output covers. */
struct span {
    uint32_t first, splits;
};

/* Each output has at least one, which may be empty. */
struct served_index {
    struct segment_index index;
    struct span span;
    bool is_first, is_last, is_withdrawn; /* of its output */
};

typedef ARRAY(struct served_index) catalogue;

/* A zeroed one is empty. */
struct outputs {
    ARRAY(struct map_output) held;
    ARRAY(size_t) served; /* indexes into `held`, in order of acceptance */
    catalogue catalogue;  /* their indexes, in the same order */
};

/* Takes the output's lists, also when memory runs out and it returns false. */
bool outputs_hold(struct outputs *outputs, struct run_space *space, struct map_output output);
/* A pending attempt's output, or with `offered` any kept output of its map.
 * False without memory. */
bool outputs_serve(struct outputs *outputs, struct attempt_id attempt, bool offered);
void outputs_drop_pending(struct outputs *outputs, struct run_space *space,
                          struct attempt_id attempt);
void outputs_withdraw(struct outputs *outputs, uint32_t map);
/* For a new master: nothing is served, and all that is whole can be offered. */
void outputs_keep_for_offer(struct outputs *outputs);
void outputs_free(struct outputs *outputs, struct run_space *space);

static inline struct reducer_range reducers_at_home(int rank, int ranks, uint32_t reducers)
{
    return (struct reducer_range){first_home_reducer(rank, ranks, reducers),
                                  first_home_reducer(rank + 1, ranks, reducers)};
}

#endif
