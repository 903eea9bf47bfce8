#include "store/namespace/block_map.h"

#include "base/hash.h"

#include <assert.h>

struct replica *block_replica_on(struct block *block, uint32_t site)
{
    struct replica *replicas = block_replicas(block);
    for (size_t i = 0; i < block->replica_count; i++)
        if (replicas[i].site == site)
            return &replicas[i];
    return NULL;
}

bool block_add_replica(struct block *block, struct replica replica)
{
    assert(!block_replica_on(block, replica.site));
    size_t count = block->replica_count;
    if (count >= INLINE_REPLICAS) {
        bool moves_out = count == INLINE_REPLICAS;
        struct replica *many = count == UINT16_MAX ? NULL
                                                   : reallocarray(moves_out ? NULL : block->many,
                                                                  count + 1, sizeof *many);
        if (!many)
            return false;
        if (moves_out)
            memcpy(many, block->few, sizeof block->few);
        block->many = many;
    }
    block->replica_count++;
    block_replicas(block)[count] = replica;
    return true;
}

void block_remove_replica(struct block *block, struct replica *replica)
{
    struct replica *replicas = block_replicas(block);
    assert(replica >= replicas && replica < replicas + block->replica_count);
    *replica = replicas[--block->replica_count];
    if (block->replica_count == INLINE_REPLICAS) {
        memcpy(block->few, replicas, sizeof block->few);
        free(replicas);
    }
}

static void free_block(struct block *block)
{
    if (block->replica_count > INLINE_REPLICAS)
        free(block->many);
    free(block);
}

void block_map_free(struct block_map *map)
{
    for (struct block *next, *block = block_map_next(map, NULL); block; block = next) {
        next = block_map_next(map, block);
        free_block(block);
    }
    free(map->buckets);
    *map = (struct block_map){0};
}

/* Ids are counted up, so keeping neighbours together lets a pass over millions walk memory in
 * order. */
static size_t bucket_of(const struct block_map *map, uint64_t id)
{
    enum { NEIGHBOURS = 256 };
    return (hash_words(id / NEIGHBOURS, 0) + id % NEIGHBOURS) & (map->bucket_count - 1);
}

struct block *block_map_find(const struct block_map *map, uint64_t id)
{
    struct block *block = map->count ? map->buckets[bucket_of(map, id)] : NULL;
    while (block && block->id != id)
        block = block->next_in_bucket;
    return block;
}

static void link_block(struct block_map *map, struct block *block)
{
    struct block **bucket = &map->buckets[bucket_of(map, block->id)];
    block->next_in_bucket = *bucket;
    *bucket = block;
    map->count++;
}

static bool grow(struct block_map *map)
{
    struct block_map grown = {.bucket_count = MAX(2 * map->bucket_count, 64)};
    if (!(grown.buckets = calloc(grown.bucket_count, sizeof(struct block *))))
        return false;
    for (struct block *next, *block = block_map_next(map, NULL); block; block = next) {
        next = block_map_next(map, block);
        link_block(&grown, block);
    }
    assert(grown.count == map->count);
    free(map->buckets);
    *map = grown;
    return true;
}

struct block *block_map_get(struct block_map *map, uint64_t id)
{
    struct block *block = block_map_find(map, id);
    if (block || (map->count == map->bucket_count && !grow(map)) ||
        !(block = calloc(1, sizeof *block)))
        return block;
    block->id = id;
    link_block(map, block);
    return block;
}

void block_map_remove(struct block_map *map, struct block *block)
{
    assert(!block->file);
    struct block **link = &map->buckets[bucket_of(map, block->id)];
    while (*link != block)
        link = &(*link)->next_in_bucket;
    *link = block->next_in_bucket;
    map->count--;
    free_block(block);
}

struct block *block_map_next(const struct block_map *map, const struct block *block)
{
    if (block && block->next_in_bucket)
        return block->next_in_bucket;
    for (size_t i = block ? bucket_of(map, block->id) + 1 : 0; i < map->bucket_count; i++)
        if (map->buckets[i])
            return map->buckets[i];
    return NULL;
}
