#include "rank/holders.h"

#include "net/topology.h"
#include "vfs/vfs.h"

#define HOLDERS_PER_MAP 4

struct search {
    const char *path; /* of the blocks */
    struct vfs_blocks blocks;
    size_t next_block;
    uint64_t *bytes;  /* of the split, on each rank */
    ARRAY(int) ranks; /* that have some */
};

/* A file's ranges come in order, so each file is located once and walked once. */
static void weigh_range(struct search *search, const struct input_range *range)
{
    struct error ignored;
    if (!search->path || strcmp(search->path, range->path) != 0) {
        ARRAY_FREE(&search->blocks.list);
        search->path = range->path;
        search->next_block = 0;
        if (vfs_scheme_of(range->path) != VFS_LOCAL)
            vfs_locate(range->path, &search->blocks, &ignored);
    }
    uint64_t end = range->start + range->length;
    for (size_t i = search->next_block; i < search->blocks.list.count; i++) {
        const struct vfs_block *block = &search->blocks.list.items[i];
        if (block->offset >= end)
            return;
        search->next_block = i;
        uint64_t from = MAX(block->offset, range->start),
                 to = MIN(block->offset + block->size, end);
        for (uint32_t place = 0; from < to && place < block->rank_count; place++) {
            int rank = block->ranks[place];
            if (search->bytes[rank] || ARRAY_PUSH(&search->ranks, rank))
                search->bytes[rank] += to - from;
        }
    }
}

/* A holder has at least half of the split. */
static void choose_holders(struct search *search, faro_bytes split, int holders[HOLDERS_PER_MAP])
{
    uint64_t size = 0;
    for (struct input_range range; split_next_range(&split, &range); size += range.length)
        weigh_range(search, &range);
    for (size_t place = 0; place < HOLDERS_PER_MAP; place++) {
        int best = SCHED_NO_HOLDER;
        for (size_t i = 0; i < search->ranks.count; i++) {
            int rank = search->ranks.items[i];
            if (2 * search->bytes[rank] >= size &&
                (best == SCHED_NO_HOLDER || search->bytes[rank] > search->bytes[best]))
                best = rank;
        }
        if ((holders[place] = best) != SCHED_NO_HOLDER)
            search->bytes[best] = 0;
    }
    while (search->ranks.count)
        search->bytes[search->ranks.items[--search->ranks.count]] = 0;
}

void holders_find(struct holders *holders, const struct rank *rank, const struct job_plan *plan,
                  struct sched_config *config)
{
    if (!rank->store || !config->maps)
        return;
    size_t ranks = (size_t)rank->world.size;
    struct search search = {.bytes = calloc(ranks, sizeof *search.bytes)};
    holders->sites = calloc(ranks, sizeof *holders->sites);
    holders->ranks = calloc(config->maps, HOLDERS_PER_MAP * sizeof *holders->ranks);
    bool any = false;
    for (size_t map = 0; search.bytes && holders->sites && holders->ranks && map < config->maps;
         map++) {
        choose_holders(&search, plan->splits.items[map], &holders->ranks[map * HOLDERS_PER_MAP]);
        any |= holders->ranks[map * HOLDERS_PER_MAP] != SCHED_NO_HOLDER;
    }
    for (size_t peer = 0; any && peer < ranks; peer++)
        holders->sites[peer] =
            (struct sched_site){(uint32_t)rank->sites[peer].node, (uint32_t)rank->sites[peer].rack};
    if (any) {
        config->sites = holders->sites;
        config->holders = holders->ranks;
        config->holders_per_map = HOLDERS_PER_MAP;
        config->wait_for_holders = true;
    }
    free(search.bytes);
    ARRAY_FREE(&search.ranks);
    ARRAY_FREE(&search.blocks.list);
}

void holders_free(struct holders *holders)
{
    free(holders->sites);
    free(holders->ranks);
}
