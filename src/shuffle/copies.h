/* Moving a listing's bytes: cutting them into chunks,
 * and copying those to and from the run store. */
#ifndef FARO_SHUFFLE_COPIES_H
#define FARO_SHUFFLE_COPIES_H

#include "base/system/helper_thread.h"
#include "sort/runs/record.h"
#include "sort/runs/run_space.h"

/* A place in a listing's bytes, which are its segments one after another. */
struct listing_position {
    size_t segment;
    uint64_t skipped;
};

/* Gives the next contiguous piece of at most `max_size` bytes; an empty one at the end. */
struct extent listing_next_piece(const segment_list *listing, struct listing_position *position,
                                 uint64_t max_size);

/* Passes the next chunk, and gives its size. A piece that is worth a message of its own gets one,
 * so that it can be sent from where it lies. Smaller ones are joined. */
uint64_t listing_next_chunk(const segment_list *listing, struct listing_position *position,
                            uint64_t max_size);

struct copy {
    struct extent extent;
    char *memory;
    bool into_store;
};

/* A work item for the helper thread. Its holder sets `item.finish`, and frees `list`. A failed read
 * gives zeros, which the segment's checksum exposes; a failed write sets `failed`. */
struct copies {
    struct work_item item;
    struct run_store *store;
    ARRAY(struct copy) list;
    bool failed;
    struct error error;
};

void copies_begin(struct copies *copies, struct run_store *store);
void copies_add(struct copies *copies, struct extent extent, char *memory, bool into_store);
/* What the work item does, for copies quick enough to make at once. */
void copies_run(struct copies *copies);
/* Sends the work item if it involves scratch. Otherwise it is done and finished on return. */
void copies_start(struct copies *copies, struct helper_thread *helper);

#endif
