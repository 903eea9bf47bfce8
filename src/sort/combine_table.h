/* Combines a map's output by key before it is partitioned. When the table is full it drains into a
 * sink, and turns itself off if it was not paying. A key's values keep their order. */
#ifndef FARO_SORT_COMBINE_TABLE_H
#define FARO_SORT_COMBINE_TABLE_H

#include "sort/combiner.h"
#include "sort/key_table.h"

#define TABLE_QUEUE 256
#define COPIED_QUEUE 128
#define COPIED_QUEUE_BYTES (16 * KIB)

struct queued_record {
    struct padded16 key;
    int64_t value;
    uint64_t hash;
};

struct combine_table {
    bool on;
    struct key_table keys; /* each has a total if the combiner folds, and else a list of values */
    uint64_t added;        /* records since the table was last empty */

    /* Records go in in batches: only a tight loop keeps many fetches from memory in flight. Short
     * keys whose longs are folded wait in the first queue, and copies of all others in the second.
     */
    struct queued_record queue[TABLE_QUEUE];
    size_t queued;
    uint64_t copy_hashes[COPIED_QUEUE];
    char copies[COPIED_QUEUE_BYTES + COPY_SLACK];
    size_t copy_count, copied_bytes;

    struct buffer results;

    size_t tag_size; /* so many bytes at each key's end are not for the combiner to see */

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
                                       int shift, faro_bytes key, int64_t value)
{
    struct padded16 packed = pack_short_key(key);
    uint64_t hash = hash_words(packed.low, packed.high);
    __builtin_prefetch(&slots[hash >> shift]);
    *place = (struct queued_record){packed, value, hash};
    return hash;
}

/* Empties the table into the sink, and turns it on. */
int combine_table_finish(struct combine_table *table);

#endif
