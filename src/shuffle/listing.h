/* What a rank has for some reducers of another, a bounded part at a time. A listing has either
 * whole outputs of maps, or a part of one that is too large for that. */
#ifndef FARO_SHUFFLE_LISTING_H
#define FARO_SHUFFLE_LISTING_H

#include "shuffle/outputs.h"

/* How far a reader has come: through the catalogue, and through the entries of one index. */
struct listing_cursor {
    uint32_t index;
    uint64_t entry;
};

/* A zeroed one is empty. Its holder frees it. */
struct listing {
    segment_list segments;       /* as they were written, so that neighbours join into one piece */
    ARRAY(struct span) complete; /* the outputs that end in it */
    struct listing_cursor next;
    bool is_partial;      /* its output goes on in the next */
    bool is_damaged;      /* an index was, and so it is empty */
    uint32_t damaged_map; /* if so */
};

/* A copy of some of the catalogue, which another thread can list. Its holder frees `indexes`. */
struct excerpt {
    catalogue indexes;
    uint32_t first; /* the position of these in the catalogue */
};

/* From `first` on, and up to the first end of an output after `enough` indexes. False if memory ran
 * out. */
bool excerpt_take(struct excerpt *excerpt, const struct outputs *outputs, uint32_t first,
                  size_t enough);
bool excerpt_is_in_arena(const struct excerpt *excerpt);

static inline bool excerpt_ends_at(const struct excerpt *excerpt, struct listing_cursor cursor)
{
    return cursor.index >= excerpt->first + excerpt->indexes.count;
}

struct listing_request {
    struct reducer_range reducers;
    struct listing_cursor from;
    size_t max_segments;
    uint64_t max_bytes; /* unless its only segment is larger */
};

/* Replaces the listing. It may wait for a disk. False if memory ran out. */
bool listing_make(struct listing *listing, const struct run_store *store,
                  const struct excerpt *excerpt, struct listing_request request);
/* Everything that is served for those reducers, however much. */
int listing_make_whole(struct listing *listing, const struct run_store *store,
                       const struct outputs *outputs, struct reducer_range reducers,
                       struct error *error);
void listing_free(struct listing *listing);

void listing_encode(const struct listing *listing, struct buffer *to);
/* Replaces the listing; a lack of memory fails the wire. */
void listing_decode(struct listing *listing, struct wire *from);

/* The bytes of all the segments. */
uint64_t segments_size(const segment_list *segments);

#endif
