/* Gathers records in bounded memory, and spills them as sorted runs. */
#ifndef FARO_SORT_SORT_BUFFER_H
#define FARO_SORT_SORT_BUFFER_H

#include "sort/combiner.h"
#include "sort/key_sort.h"
#include "sort/partitioner.h"
#include "sort/run_writer.h"

/* Records fill the memory from the front and their items from the back. The gap between them always
 * has room for a second copy of the items, which the sort needs. */
struct sort_buffer {
    struct record_sink sink;
    char *memory;
    size_t size;
    size_t used, count;
    uint32_t *partition_sizes;
    uint64_t partition_digest; /* of the partitions chosen, in order */

    /* Borrowed. Errors go where the writer's do. */
    const struct partitioner *partitioner;
    key_comparator *compare;
    struct combiner *combiner; /* or NULL */
    struct run_writer *writer;
};

/* The caller sets the borrowed fields first, and frees the buffer, also after an error. */
int sort_buffer_init(struct sort_buffer *buffer, size_t size, struct error *error);
void sort_buffer_free(struct sort_buffer *buffer);

int sort_buffer_add(struct sort_buffer *buffer, faro_bytes key, faro_bytes value);
int sort_buffer_spill(struct sort_buffer *buffer);

#endif
