/* Writes one block through a chain of volumes, and carries on without those that fail.
 *
 * A STORE_WRITE is a chunk of the replica's file: the first volume, the fields of a store_write,
 * and the place in the chain, rank and volume of each that follows. Its rank passes it on while
 * writing it. The reply has the first failure's cause, then the place and epoch of each volume that
 * has the chunk. Chunks may be repeated and come in any order, but the last is sent only when the
 * others are in, and makes the replica durable. */
#ifndef FARO_STORE_CLIENT_PIPELINE_H
#define FARO_STORE_CLIENT_PIPELINE_H

#include "store/client/client.h"

struct store_write {
    uint64_t place; /* of the first volume */
    uint64_t since; /* the epoch from which no other writer has had the store */
    uint64_t block, offset, check;
    bool is_last;
};

/* Begins a STORE_WRITE. The caller frees it. */
struct buffer store_write_request(const char *volume, const struct store_write *write);
/* Reads what follows the volume. */
void store_write_decode(struct store_write *write, struct wire *from);

#define PIPELINE_WINDOW 4

/* Starts zeroed, and can write one block after another. Its holder frees it. */
struct pipeline {
    struct store_client *client;
    uint64_t since, block;
    ARRAY(struct pipeline_stage {
        int rank;
        char volume[32];
        bool failed;
        uint64_t epoch;
    })
    stages;
    struct pipeline_chunk {
        struct buffer bytes;
        struct store_write write;
        uint64_t ticket; /* 0 unless it is in flight */
    } chunks[PIPELINE_WINDOW];
    size_t filling;
    uint64_t sent;
    struct buffer sums, cause;
};

/* The chunk to fill next, with up to STORE_CHUNK bytes. It may be filled before pipeline_aim. */
static inline struct buffer *pipeline_chunk(struct pipeline *pipeline)
{
    return &pipeline->chunks[pipeline->filling].bytes;
}

/* Starts a block, whose replicas are its future ones. Failures give the bare cause. */
int pipeline_aim(struct pipeline *pipeline, struct store_client *client, uint64_t since,
                 const struct store_block *block, struct error *error);
/* Sends the chunk, which is full. */
int pipeline_push(struct pipeline *pipeline, struct error *error);
/* Sends the chunk as the block's last, and waits until the block is on disk. It appends a receipt:
 * a count, then the rank, volume and epoch of each replica. */
int pipeline_finish(struct pipeline *pipeline, struct buffer *receipts, struct error *error);
/* Waits for what is in flight. */
void pipeline_free(struct pipeline *pipeline);

#endif
