/* Finds the key with the most records among those that a reducer reads in order. It costs one
 * comparison for each key, and a copy only of a key that has more than all before it. */
#ifndef FARO_SORT_LARGEST_GROUP_H
#define FARO_SORT_LARGEST_GROUP_H

#include "base/buffer.h"

/* Starts zeroed. Its holder frees the key. */
struct largest_group {
    struct buffer key;
    uint64_t records;
    uint64_t total; /* of all groups that have ended */
};

/* Ends a group, with which the records come to `total`. If this is true, the caller must give its
 * key to largest_group_keep. */
static inline bool largest_group_is_outdone(struct largest_group *largest, uint64_t total)
{
    uint64_t records = total - largest->total;
    largest->total = total;
    if (LIKELY(records <= largest->records))
        return false;
    largest->records = records;
    return true;
}

static inline void largest_group_keep(struct largest_group *largest, faro_bytes key)
{
    buffer_truncate(&largest->key, 0);
    buffer_append(&largest->key, key.data, key.size);
}

#endif
