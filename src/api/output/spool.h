/* Many queues of records in bounded memory, with one nameless scratch file behind them all. */
#ifndef FARO_API_OUTPUT_SPOOL_H
#define FARO_API_OUTPUT_SPOOL_H

#include "base/buffer.h"

/* Starts zeroed, and must not move. Its holder frees `records`. */
struct spool_queue {
    struct buffer records;           /* the latest ones */
    uint64_t first_chunk, last_link; /* the earlier ones, in the file; 0 if there are none */
};

/* Starts zeroed but for the directory. Its holder frees it. */
struct spool {
    const char *directory;
    int fd;
    uint64_t file_size; /* 0 until there is a file */
    size_t held;
    ARRAY(struct spool_queue *) holders;
};

int spool_add(struct spool *spool, struct spool_queue *queue, faro_bytes key, faro_bytes value,
              struct error *error);
/* Passes a queue's records to `put` in order, until that returns nonzero. */
int spool_replay(const struct spool *spool, const struct spool_queue *queue,
                 int (*put)(void *context, faro_bytes key, faro_bytes value), void *context,
                 struct error *error);
/* Replaces `records` with those of the chunk at *at, and moves *at to the next chunk, or to 0. */
int spool_read_chunk(const struct spool *spool, uint64_t *at, struct buffer *records,
                     struct error *error);
void spool_free(struct spool *spool);

#endif
