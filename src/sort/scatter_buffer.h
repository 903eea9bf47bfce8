/* Gathers records in bounded memory without sorting them. Each goes straight to the end of its
 * partition's bucket, and a spill writes each bucket as a segment, in the order of arrival.
 *
 * A bucket is a list of chunks that are cut from one block as they are needed, so that a partition
 * which gets most of the records can have most of the memory. */
#ifndef FARO_SORT_SCATTER_BUFFER_H
#define FARO_SORT_SCATTER_BUFFER_H

#include "sort/partitioner.h"
#include "sort/run_writer.h"

struct scatter_buffer {
    char *memory;
    size_t size, used, chunk_size;
    struct bucket *buckets;
    uint64_t partition_digest; /* of the partitions chosen, in order */

    /* Borrowed. Errors go where the writer's do. */
    const struct partitioner *partitioner;
    struct run_writer *writer;
};

/* The caller sets the borrowed fields first, and frees the buffer, also after an error. */
int scatter_buffer_init(struct scatter_buffer *buffer, size_t size, struct error *error);
void scatter_buffer_free(struct scatter_buffer *buffer);

int scatter_buffer_add(struct scatter_buffer *buffer, faro_bytes key, faro_bytes value);
int scatter_buffer_spill(struct scatter_buffer *buffer);

#endif
