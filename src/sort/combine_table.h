/* Combines a map's output by key before it is partitioned. When the table is full it drains into a
 * sink, and turns itself off if it was not paying. A key's values keep their order. */
#ifndef FARO_SORT_COMBINE_TABLE_H
#define FARO_SORT_COMBINE_TABLE_H

#include "base/hash.h"
#include "sort/combiner.h"

#define TABLE_QUEUE 256
#define COPIED_QUEUE 128
#define COPIED_QUEUE_BYTES (16 * KIB)

/* A short key is packed in place. A long one is its hash, and its place in the heap under the tag
 * 0xff. The payload is the folded long, or the place in the heap of the key's values. */
struct table_entry {
    struct padded16 key;
    int64_t payload;
};

struct queued_record {
    struct padded16 key;
    int64_t payload;
    uint64_t hash;
};

/* Entries lie in the order of arrival, which keeps frequent keys together in the cache. Only the
 * small slots that point to them are scattered. */
struct combine_table {
    bool on;
    uint32_t *slots; /* 0, or a few bits of a hash above an entry's number */
    int shift;       /* a hash's top bits are its slot */
    size_t capacity, max_capacity;
    struct table_entry *entries; /* numbered from 1; entry 0 matches no key */
    size_t count, max_count;
    uint64_t added; /* records since the table was last empty */

    /* Records go in in batches: only a tight loop keeps many fetches from memory in flight. Short
     * keys whose longs are folded wait in the first queue, and copies of all others in the second.
     */
    struct queued_record queue[TABLE_QUEUE];
    size_t queued;
    uint64_t copy_hashes[COPIED_QUEUE];
    char copies[COPIED_QUEUE_BYTES + COPY_SLACK];
    size_t copy_count, copied_bytes;

    char *heap;
    size_t heap_size, heap_used;
    struct buffer results;

    /* Borrowed. */
    struct combiner *combiner;
    struct record_sink *sink;
    struct error *error;
};

/* The caller sets the borrowed fields first, and frees the table, also after an error. */
int combine_table_init(struct combine_table *table, size_t memory);
void combine_table_free(struct combine_table *table);

/* These are for a table that is on; the hash is hash_bytes(key). */
int combine_table_add(struct combine_table *table, faro_bytes key, uint64_t hash, faro_bytes value);
int combine_table_fold_queue(struct combine_table *table);

/* Fills a place in the queue, and starts to fetch the key's slot. Returns the key's hash. */
static inline uint64_t queue_short_key(struct queued_record *place, const uint32_t *slots,
                                       int shift, faro_bytes key, int64_t payload)
{
    struct padded16 packed = pack_short_key(key);
    uint64_t hash = hash_words(packed.low, packed.high);
    __builtin_prefetch(&slots[hash >> shift]);
    *place = (struct queued_record){packed, payload, hash};
    return hash;
}

/* Empties the table into the sink, and turns it on. */
int combine_table_finish(struct combine_table *table);

#endif
