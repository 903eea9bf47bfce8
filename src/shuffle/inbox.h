/* What this rank has gathered for a range of reducers. It takes each map whole and once. */
#ifndef FARO_SHUFFLE_INBOX_H
#define FARO_SHUFFLE_INBOX_H

#include "shuffle/outputs.h"

struct inbox {
    struct reducer_range reducers;
    uint32_t maps, maps_held;
    unsigned char *holds_map;
    segment_list segments;
    bool sorted;
    extent_list extents;    /* of what came from other ranks */
    uint32_t *outputs_read; /* for each rank, the `output` of a listing cursor */

    int only_peer;    /* if one map, which has the reducer's number, is all that is wanted; or -1 */
    uint32_t awaited; /* maps that a launched reducer is waiting for, or 0 */
    bool failed;      /* gathering has stopped until a reducer has been told the error */
    struct error error;

    /* Where the pull has come in its round of the peers, and when it may go on. */
    int peers_passed;
    int64_t resume_at, pause;
};

/* NULL if memory ran out. The caller destroys it. */
struct inbox *inbox_create(struct reducer_range reducers, uint32_t maps, int ranks);
void inbox_destroy(struct inbox *inbox, struct run_space *space);

bool inbox_is_complete(const struct inbox *inbox);

/* Removes from a listing the maps that are here already. Returns the size of what is left. */
uint64_t inbox_filter(const struct inbox *inbox, segment_list *listing);

/* Takes a listing of whole maps. With a landing, their bytes lie there one after another, and the
 * inbox takes that too. Without, they are this rank's own. */
void inbox_add(struct inbox *inbox, struct run_space *space, segment_list *listing,
               const struct extent *landing);

void inbox_fail(struct inbox *inbox, const struct error *error);
/* Appends one reducer's segments, in the order of the input. False if memory ran out. */
bool inbox_segments(struct inbox *inbox, uint32_t reducer, segment_list *segments);

#endif
