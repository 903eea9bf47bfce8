/* What this rank has gathered for a range of reducers. It takes each map's output whole and once,
 * and keeps only its indexes: those of this rank's own outputs, and one for each listing that has
 * come from another rank. */
#ifndef FARO_SHUFFLE_INBOX_H
#define FARO_SHUFFLE_INBOX_H

#include "shuffle/listing.h"

enum inbox_kind {
    INBOX_HOME,      /* for all the reducers whose home this is, while memory is free */
    INBOX_BATCH,     /* for a few reducers that are about to run, until they have ended */
    INBOX_PARTITION, /* for one partition of a dataset, until the round ends */
};

/* What has come of some maps' outputs. It owns the extents. A zeroed one is empty. */
struct delivery {
    index_list indexes;
    extent_list extents;
};

struct inbox {
    enum inbox_kind kind;
    struct reducer_range reducers;
    uint32_t splits, splits_held;
    uint32_t inputs; /* it is complete with so many splits */
    unsigned char *holds_split;
    struct delivery contents;
    uint32_t *listed; /* for each rank, the `index` of a listing cursor */

    int only_peer;  /* of a partition: its holder */
    bool awaited;   /* a reducer that was launched here needs it */
    bool cramped;   /* nothing more is fetched, for lack of room */
    bool may_spill; /* a batch that has to make do with scratch */
    bool frozen;    /* batches complement it, so it takes no more */

    bool failed; /* gathering has stopped until a reducer has been told the error */
    struct error error;
    uint32_t damaged_map; /* if that is why; or NO_MAP */

    /* Where the pull has come in its round of the peers, and when it may go on. */
    int peers_passed;
    int64_t resume_at, pause;
};

/* With a `base`, it gathers only what that one lacks. NULL if memory ran out. The caller destroys
 * it. */
struct inbox *inbox_create(enum inbox_kind kind, struct reducer_range reducers, uint32_t splits,
                           int ranks, const struct inbox *base);
void inbox_destroy(struct inbox *inbox, struct run_space *space);

bool inbox_is_complete(const struct inbox *inbox);
void inbox_fail(struct inbox *inbox, const struct error *error, uint32_t damaged_map);

/* This rank's own outputs are read where they lie. */
void inbox_take_own(struct inbox *inbox, const struct outputs *outputs, int rank);

/* From another rank, a listing goes through these in turn. */

/* Removes the outputs of which any split is here already. */
void inbox_filter(const struct inbox *inbox, struct listing *listing);

/* A landing has the segments one after another, and then their index. */
static inline uint64_t landing_size(const struct listing *listing)
{
    return segments_size(&listing->segments) + listing->segments.count * INDEX_ENTRY_SIZE;
}

static inline struct extent landing_index(const struct listing *listing, struct extent landing)
{
    uint64_t size = listing->segments.count * INDEX_ENTRY_SIZE;
    return extent_slice(landing, landing.size - size, size);
}

/* Makes the listing's segments those of the landing, and writes their index to `entries`, which the
 * caller stores. It does not take the landing. False if memory ran out. */
bool delivery_index(struct delivery *delivery, struct listing *listing, struct extent landing,
                    char *entries);
/* Takes the landing, also when memory runs out and it returns false. */
bool delivery_keep(struct delivery *delivery, struct run_space *space, struct extent landing);
void delivery_free(struct delivery *delivery, struct run_space *space);

/* After a listing that is not partial. It empties the delivery, and drops all of it if a part has
 * meanwhile come from elsewhere: the peer is then asked again. */
void inbox_take(struct inbox *inbox, struct run_space *space, int peer,
                const struct listing *listing, struct delivery *delivery);

#endif
