/* Puts a map's records into a bucket for each partition, and writes the buckets out as a run.
 *
 * A bucket goes out as it is, for its reducer to sort. Only what the reducer could not hold is
 * sorted here, to be merged there: each split adds to an allowance, which is the same for every
 * partition, and a bucket that would overdraw it is sorted, unless it came in order. */
#ifndef FARO_SORT_SCATTER_BUFFER_H
#define FARO_SORT_SCATTER_BUFFER_H

#include "base/numbers/number.h"
#include "sort/combiner.h"
#include "sort/partitioner.h"
#include "sort/runs/run_writer.h"
#include "sort/sorter.h"

/* All that adding a record touches, but for the record's own place. A zeroed one is empty. */
struct bucket {
    char *end;            /* of the last chunk's records */
    uint32_t room, count; /* in the last chunk */
};

struct scatter_buffer {
    struct record_sink sink;
    uint64_t partition_digest; /* of the partitioner's answers */
    uint64_t allowance;        /* in bytes of a reducer's memory; the owner raises it */

    char *memory;
    size_t size, used, chunk_size;
    size_t cached_size; /* it spills here already, unless it sorts */
    bool sorts;         /* some bucket must be sorted */
    struct bucket *buckets;
    struct chunk_list *lists;
    struct sorter sorter;

    /* Borrowed. */
    const struct partitioner *partitioner;
    key_comparator *compare;   /* NULL for byte order */
    struct combiner *combiner; /* for what is sorted, or NULL */
    struct run_writer *writer;
};

/* The caller sets the borrowed fields first, and frees the buffer, also after an error. */
int scatter_buffer_init(struct scatter_buffer *buffer, size_t memory, struct error *error);
void scatter_buffer_free(struct scatter_buffer *buffer);

/* Returns 1 if the bucket has room now, 0 if the record was written by itself, or -1. */
int scatter_buffer_make_room(struct scatter_buffer *buffer, uint32_t partition, faro_bytes key,
                             faro_bytes value);

/* Returns the key's partition, or -1. */
ALWAYS_INLINE int scatter_buffer_choose(struct scatter_buffer *buffer, faro_bytes key)
{
    int partition = buffer->partitioner->choose(buffer->partitioner, key);
    buffer->partition_digest = hash_chain(buffer->partition_digest, (uint64_t)partition + 1);
    return partition;
}

/* For a record that has been written at the bucket's end. */
ALWAYS_INLINE void bucket_extend(struct bucket *bucket, char *end)
{
    bucket->room -= (uint32_t)(end - bucket->end);
    bucket->end = end;
    bucket->count++;
    /* The processor follows only a few streams of writes by itself. */
    __builtin_prefetch(end + CACHE_LINE, 1);
    __builtin_prefetch(end + (ptrdiff_t)2 * CACHE_LINE, 1);
}

ALWAYS_INLINE int scatter_buffer_put(struct scatter_buffer *buffer, uint32_t partition,
                                     faro_bytes key, faro_bytes value)
{
    struct bucket *bucket = &buffer->buckets[partition];
    if (UNLIKELY(record_size_bound(key, value) > bucket->room)) {
        int status = scatter_buffer_make_room(buffer, partition, key, value);
        if (status <= 0)
            return status;
    }
    bucket_extend(bucket, record_put(bucket->end, key, value));
    return 0;
}

ALWAYS_INLINE int scatter_buffer_add(struct scatter_buffer *buffer, faro_bytes key,
                                     faro_bytes value)
{
    int partition = scatter_buffer_choose(buffer, key);
    return UNLIKELY(partition < 0) ? -1
                                   : scatter_buffer_put(buffer, (uint32_t)partition, key, value);
}

int scatter_buffer_put_long_slowly(struct scatter_buffer *buffer, uint32_t partition,
                                   faro_bytes key, int64_t value);

/* The number is encoded in its place. A copy would have to wait until its bytes, and so all earlier
 * writes to the buckets, had reached the cache. */
ALWAYS_INLINE int scatter_buffer_add_long(struct scatter_buffer *buffer, faro_bytes key,
                                          int64_t value)
{
    int partition = scatter_buffer_choose(buffer, key);
    if (UNLIKELY(partition < 0))
        return -1;
    struct bucket *bucket = &buffer->buckets[partition];
    if (UNLIKELY(!is_copied_at_once(key) ||
                 bucket->room < RECORD_HEADER_MAX + COPY_SLACK + FARO_NUMBER_SIZE))
        return scatter_buffer_put_long_slowly(buffer, (uint32_t)partition, key, value);
    char *start = bucket->end, *number = copy_with_slack(start + 2, key);
    size_t size = long_encode(number, value).size;
    start[0] = (char)key.size;
    start[1] = (char)size;
    bucket_extend(bucket, number + size);
    return 0;
}

/* Writes all that is left, and takes the allowance back. */
int scatter_buffer_finish(struct scatter_buffer *buffer);

#endif
