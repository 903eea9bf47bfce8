/* A stable sort of small items that stand for records, so that each record is moved only once. */
#ifndef FARO_SORT_KEY_SORT_H
#define FARO_SORT_KEY_SORT_H

#include "sort/runs/record.h"

#define PREFIX_BYTES 7

struct sort_item {
    union {
        uint64_t prefix;      /* before the sort: key_prefix of the key */
        uint64_t repeats_key; /* after one by bytes: not 0 if the item before has the same key */
    };
    ptrdiff_t offset; /* of the record */
};

/* The first bytes of a key, then its size up to PREFIX_BYTES + 1. Prefixes order as their keys do,
 * and equal prefixes mean equal keys unless the keys go on. */
static inline uint64_t key_prefix(faro_bytes key)
{
    uint64_t start = load_padded16(bytes_of(key.data, MIN(key.size, PREFIX_BYTES))).low;
    return __builtin_bswap64(start) | MIN(key.size, PREFIX_BYTES + 1);
}

static inline bool key_goes_on(uint64_t prefix)
{
    return (prefix & 0xff) > PREFIX_BYTES;
}

/* `spare` has room for `count` items. A NULL comparator means byte order. */
void key_sort(struct sort_item *items, struct sort_item *spare, size_t count, const char *records,
              key_comparator *compare);

#endif
