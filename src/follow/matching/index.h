/* Finding the items of an array by a name and a number. */
#ifndef FARO_FOLLOW_MATCHING_INDEX_H
#define FARO_FOLLOW_MATCHING_INDEX_H

#include "base/buffer.h"

struct index_key {
    faro_bytes name; /* borrowed */
    uint64_t number;
    size_t item;
};

/* Starts zeroed, and its holder frees the keys. */
struct name_index {
    ARRAY(struct index_key) keys;
    bool failed; /* memory ran out */
};

/* The items of one key, in their order. */
struct found {
    const struct index_key *keys;
    size_t count;
};

void name_index_add(struct name_index *index, faro_bytes name, uint64_t number, size_t item);
void name_index_sort(struct name_index *index);
/* After a sort. */
struct found name_index_find(const struct name_index *index, faro_bytes name, uint64_t number);

#endif
