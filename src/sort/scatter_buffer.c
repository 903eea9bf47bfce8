#include "sort/scatter_buffer.h"

#include "base/pages.h"

#include <assert.h>
#include <stdalign.h>

#define MIN_CHUNK 128
#define MAX_CHUNK (32 * KIB)

/* Holds whole records. Its size and count are set when it is closed. */
struct chunk {
    struct chunk *next;
    uint32_t size, count;
    char records[];
};

/* All that adding a record touches, but for the record's own place. A zeroed one is empty. */
struct bucket {
    char *end;            /* of the last chunk's records */
    uint32_t room, count; /* in the last chunk */
    struct chunk *first, *last;
};

int scatter_buffer_init(struct scatter_buffer *buffer, size_t size, struct error *error)
{
    uint32_t partitions = buffer->partitioner->partitions;
    buffer->size = MIN(size, GIB);
    /* The buckets' unfilled ends then waste at most a quarter of the memory. */
    buffer->chunk_size = MIN(MAX(buffer->size / 4 / partitions, MIN_CHUNK), MAX_CHUNK);
    buffer->memory = pages_allocate(buffer->size);
    buffer->buckets = calloc(partitions, sizeof *buffer->buckets);
    return buffer->memory && buffer->buckets ? 0 : error_no_memory(error);
}

void scatter_buffer_free(struct scatter_buffer *buffer)
{
    pages_free(buffer->memory, buffer->size);
    free(buffer->buckets);
    *buffer = (struct scatter_buffer){0};
}

static void close_chunk(const struct bucket *bucket)
{
    bucket->last->size = (uint32_t)(bucket->end - bucket->last->records);
    bucket->last->count = bucket->count;
}

/* False if the memory has no room for it. */
static bool open_chunk(struct scatter_buffer *buffer, struct bucket *bucket, size_t record_size)
{
    size_t room = MAX(buffer->chunk_size, record_size);
    size_t size = divide_up(sizeof(struct chunk) + room + COPY_SLACK, alignof(struct chunk)) *
                  alignof(struct chunk);
    if (size > buffer->size - buffer->used)
        return false;
    struct chunk *chunk = (struct chunk *)(buffer->memory + buffer->used);
    buffer->used += size;
    chunk->next = NULL;
    if (bucket->last) {
        close_chunk(bucket);
        bucket->last->next = chunk;
    }
    *bucket = (struct bucket){chunk->records, (uint32_t)room, 0,
                              bucket->first ? bucket->first : chunk, chunk};
    return true;
}

int scatter_buffer_add(struct scatter_buffer *buffer, faro_bytes key, faro_bytes value)
{
    int partition = buffer->partitioner->choose(buffer->partitioner, key);
    if (UNLIKELY(partition < 0))
        return -1;
    buffer->partition_digest = hash_chain(buffer->partition_digest, (uint64_t)partition + 1);
    struct bucket *bucket = &buffer->buckets[partition];
    size_t bound = record_size_bound(key, value);
    if (UNLIKELY(bound > bucket->room) && !open_chunk(buffer, bucket, bound)) {
        if (scatter_buffer_spill(buffer))
            return -1;
        if (!open_chunk(buffer, bucket, bound))
            return run_writer_put_alone(buffer->writer, (uint32_t)partition, key, value);
    }
    char *end = record_put(bucket->end, key, value);
    bucket->room -= (uint32_t)(end - bucket->end);
    bucket->end = end;
    bucket->count++;
    return 0;
}

int scatter_buffer_spill(struct scatter_buffer *buffer)
{
    if (!buffer->used)
        return 0;
    uint32_t partitions = buffer->partitioner->partitions;
    uint64_t total = 0;
    for (struct bucket *bucket = buffer->buckets; bucket < buffer->buckets + partitions; bucket++) {
        if (bucket->last)
            close_chunk(bucket);
        for (const struct chunk *chunk = bucket->first; chunk; chunk = chunk->next)
            total += chunk->size;
    }
    assert(total && total < buffer->used);
    run_writer_expect(buffer->writer, total);
    for (uint32_t partition = 0; partition < partitions; partition++) {
        const struct chunk *chunk = buffer->buckets[partition].first;
        if (chunk && run_writer_begin_segment(buffer->writer, partition, false))
            return -1;
        for (; chunk; chunk = chunk->next)
            if (run_writer_put_encoded(buffer->writer, bytes_of(chunk->records, chunk->size),
                                       chunk->count))
                return -1;
    }
    memset(buffer->buckets, 0, partitions * sizeof *buffer->buckets);
    buffer->used = 0;
    return run_writer_end_run(buffer->writer);
}
