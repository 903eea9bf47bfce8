/* Takes the output of a span of splits and leaves it as runs: through a table that combines, where
 * that pays, into a bucket for each partition. One collector serves an executor's spans one after
 * another, because fresh memory is dear. After an error it can only be freed. */
#ifndef FARO_SORT_COLLECTOR_H
#define FARO_SORT_COLLECTOR_H

#include "base/numbers/number.h"
#include "sort/combine_table.h"
#include "sort/scatter_buffer.h"

/* All borrowed, for the collector's life. */
struct collector_config {
    size_t memory;
    const struct partitioner *partitioner;
    key_comparator *compare;   /* NULL for byte order */
    struct combiner *combiner; /* or NULL */
    struct run_writer *writer; /* set up anew for each map */
    struct error *error;
    uint32_t splits; /* of the whole step, which share each reducer's memory */
    bool unsorted;   /* only partition; then there is no comparator and no combiner */
};

struct collector {
    /* Of the records; unlike the runs, it does not depend on the memory. */
    uint64_t digest;
    bool folds; /* the table folds longs, where it is on, and keys have no tags */
    struct combine_table table;
    uint64_t passed_by; /* records, since the table turned itself off */
    struct scatter_buffer buffer;
    /* Under a partitioner with state, a key is in the table with its partition after it. */
    struct buffer tagged_key;
    struct record_sink untagging;
    uint64_t allowance_per_split;
    struct collector_config config;
};

/* The caller frees the collector, also after an error. */
int collector_init(struct collector *collector, const struct collector_config *config);
void collector_free(struct collector *collector);

/* The order of folded records does not matter, so their digests are simply added. Those of several
 * keys with one value add up to the digest of their hashes' sum. */
static inline uint64_t fold_digest(uint64_t hash, int64_t value)
{
    uint64_t mixed = hash_chain(1, (uint64_t)value);
    return hash * ((mixed ^ mixed >> 32) | 1);
}

static inline bool collector_folds_at_once(const struct collector *collector, faro_bytes key)
{
    return collector->folds && collector->table.on && key.size <= SHORT_KEY_MAX;
}

/* A job uses one of these for all its records: the first if its values are longs. */
int collector_add_long_slowly(struct collector *collector, faro_bytes key, int64_t value);
ALWAYS_INLINE int collector_add_long(struct collector *collector, faro_bytes key, int64_t value)
{
    if (UNLIKELY(!collector_folds_at_once(collector, key)))
        return collector_add_long_slowly(collector, key, value);
    struct combine_table *table = &collector->table;
    uint64_t hash = queue_short_key(&table->queue[table->queued], table->keys.slots,
                                    table->keys.shift, key, value);
    collector->digest += fold_digest(hash, value);
    return UNLIKELY(++table->queued == TABLE_QUEUE) ? combine_table_fold_queue(table) : 0;
}
/* The same for as many keys from the front as can be folded at once, whose sizes it adds up.
 * Returns their number, which may be 0, or -1. */
ptrdiff_t collector_add_short_keys(struct collector *collector, const faro_bytes *keys,
                                   size_t count, int64_t value, uint64_t *key_bytes);
int collector_add(struct collector *collector, faro_bytes key, faro_bytes value);

/* Gives the digest of the records since the last split's end. */
int collector_end_split(struct collector *collector, uint64_t *digest);
/* Between records: writes what it holds, and goes on in less memory. */
int collector_shrink(struct collector *collector, size_t memory);
/* At a span's end: writes all that is left. */
int collector_finish(struct collector *collector);

#endif
