/* Every known block, by id, with the volumes that hold it. Pure. */
#ifndef FARO_STORE_NAMESPACE_BLOCK_MAP_H
#define FARO_STORE_NAMESPACE_BLOCK_MAP_H

#include "base/buffer.h"

enum replica_state {
    REPLICA_GOOD,
    REPLICA_ARRIVING, /* is being written or copied */
    REPLICA_LEAVING,  /* is good, but goes once the block can do without it */
    REPLICA_DAMAGED,
    REPLICA_DELETING,
};

#define MAX_SITE 0xffffff

struct replica {
    uint32_t site : 24, state : 8;
};

#define INLINE_REPLICAS 3

/* It is sized for millions. Replicas are never stored: volumes report them at each opening. */
struct block {
    struct block *next_in_bucket;
    struct inode *file; /* NULL until it is published, and after it is removed */
    uint64_t id, offset;
    uint32_t size;
    uint16_t replica_count;
    uint8_t failed_copies;
    bool is_queued;
    union {
        struct replica few[INLINE_REPLICAS];
        struct replica *many;
    };
};

/* An id is the epoch that allocated the block, above a counter. So none is ever used twice. */
static inline uint64_t block_epoch(uint64_t id)
{
    return id >> 32;
}

static inline struct replica *block_replicas(struct block *block)
{
    return block->replica_count > INLINE_REPLICAS ? block->many : block->few;
}

/* NULL if the site has none. */
struct replica *block_replica_on(struct block *block, uint32_t site);
/* The site must have none yet. False if memory ran out. */
bool block_add_replica(struct block *block, struct replica replica);
/* The last replica takes its place. */
void block_remove_replica(struct block *block, struct replica *replica);

/* Starts zeroed, and owns the blocks. */
struct block_map {
    struct block **buckets;
    size_t bucket_count, count;
};

void block_map_free(struct block_map *map);
struct block *block_map_find(const struct block_map *map, uint64_t id);
/* Adds the block if it is missing. NULL if memory ran out. */
struct block *block_map_get(struct block_map *map, uint64_t id);
void block_map_remove(struct block_map *map, struct block *block);
/* In no order: the first after NULL, and NULL after the last. */
struct block *block_map_next(const struct block_map *map, const struct block *block);

#endif
