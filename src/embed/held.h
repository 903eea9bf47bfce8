/* The partitions of a driver's data that lie on this rank. */
#ifndef FARO_EMBED_HELD_H
#define FARO_EMBED_HELD_H

#include "embed/embedding.h"

/* Data in memory has one until it is released. */
struct held_data {
    struct outputs outputs; /* one for each partition here, in order, whose number is its task's */
    ARRAY(int) holders;     /* of all partitions */
    uint64_t records;       /* in them */

    /* Of emitted records. */
    bool is_emitted, was_read;
    bool has_longs, has_doubles;
};

/* Fails if the data is in memory no more. */
int held_check(const faro_data *data, struct error *error);
/* Appends the segments of one of the outputs, in order. */
int held_find_segments(const struct run_store *store, const struct map_output *partition,
                       segment_list *segments, struct error *error);

/* These two are the engine's. */
faro_values *held_read(faro_data *data);
void held_release(faro_data *data);
/* At the driver's end. */
void held_free_all(struct embedding *embedding);

#endif
