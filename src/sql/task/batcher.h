/* Gathers rows into batches of a good size, and emits those. Where batches end depends only on the
 * rows, so that an attempt that runs again has the same digest. */
#ifndef FARO_SQL_TASK_BATCHER_H
#define FARO_SQL_TASK_BATCHER_H

#include "duckdb/batch.h"

/* Its maker sets the first three, and frees the rest. */
struct batcher {
    /* Takes a builder's batch. */
    int (*emit)(struct batcher *batcher, struct batch_builder *builder, faro_bytes batch);
    size_t batch_size; /* in bytes, roughly */
    struct error *error;

    size_t row_size; /* of late; 0 at first */
    struct buffer batch;
};

/* With NULL, the rows are the chunk's first `count`. */
int batcher_add(struct batcher *batcher, struct batch_builder *builder, duck_chunk chunk,
                const uint32_t *rows, size_t count);
/* Emits what the builder has, if anything. */
int batcher_flush(struct batcher *batcher, struct batch_builder *builder);

#endif
