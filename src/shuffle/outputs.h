/* The output of the maps that ran on this rank. It is served only once the master has accepted it,
 * so that all reducers use the same attempt of a map. */
#ifndef FARO_SHUFFLE_OUTPUTS_H
#define FARO_SHUFFLE_OUTPUTS_H

#include "base/task_id.h"
#include "sort/record.h"
#include "sort/run_space.h"

struct map_output {
    struct attempt_id attempt;
    uint32_t splits; /* it covers so many, from the task's number on. 0 counts as 1 */
    uint64_t digest;
    segment_list segments; /* by partition */
    extent_list extents;
    /* Once accepted, the extents are kept to the job's end: a peer may be reading them. */
    enum { OUTPUT_PENDING, OUTPUT_SERVED, OUTPUT_KEPT, OUTPUT_WITHDRAWN } state;
};

/* A zeroed one is empty. */
struct outputs {
    ARRAY(struct map_output) held;
    ARRAY(size_t) served; /* indexes into `held`, in order of acceptance */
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

/* The reducers from `first` up to, and without, `past`. */
struct reducer_range {
    uint32_t first, past;
};

static inline struct reducer_range reducers_at_home(int rank, int ranks, uint32_t reducers)
{
    return (struct reducer_range){first_home_reducer(rank, ranks, reducers),
                                  first_home_reducer(rank + 1, ranks, reducers)};
}

/* How far a reader has come: through `served`, and through one output's segments. */
struct listing_cursor {
    uint32_t output, segment;
};

/* Appends to a listing the served segments from the cursor on, and moves it. Each map's segments
 * are followed by an empty one, which says that the map is complete, and has its splits for a
 * `sequence`. It stops at `max_entries`, and at the first end of a map after `enough_bytes` of
 * data. False if memory ran out. */
bool outputs_list(const struct outputs *outputs, struct reducer_range reducers,
                  struct listing_cursor *cursor, size_t max_entries, uint64_t enough_bytes,
                  segment_list *listing);
/* The bytes of all its segments. */
uint64_t listing_size(const segment_list *listing);

#endif
