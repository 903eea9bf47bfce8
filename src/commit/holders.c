#include "commit/holders.h"

#include "graph/job_spec.h"
#include "vfs/vfs.h"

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
static void choose_holders(struct search *search, faro_bytes split, int holders[HOLDERS_PER_SPLIT])
{
    uint64_t size = 0;
    for (struct input_range range; split_next_range(&split, &range); size += range.length)
        weigh_range(search, &range);
    for (size_t place = 0; place < HOLDERS_PER_SPLIT; place++) {
        int best = -1;
        for (size_t i = 0; i < search->ranks.count; i++) {
            int rank = search->ranks.items[i];
            if (2 * search->bytes[rank] >= size &&
                (best < 0 || search->bytes[rank] > search->bytes[best]))
                best = rank;
        }
        if ((holders[place] = best) >= 0)
            search->bytes[best] = 0;
    }
    while (search->ranks.count)
        search->bytes[search->ranks.items[--search->ranks.count]] = 0;
}

int *holders_of_splits(faro_bytes splits, int ranks)
{
    struct wire from = {splits, false};
    size_t count = wire_get_count(&from);
    if (!count)
        return NULL;
    struct search search = {.bytes = calloc((size_t)ranks, sizeof *search.bytes)};
    int *holders = calloc(count, HOLDERS_PER_SPLIT * sizeof *holders);
    bool any = false;
    for (size_t split = 0; search.bytes && holders && split < count; split++) {
        choose_holders(&search, wire_get_bytes(&from), &holders[split * HOLDERS_PER_SPLIT]);
        any |= holders[split * HOLDERS_PER_SPLIT] >= 0;
    }
    free(search.bytes);
    ARRAY_FREE(&search.ranks);
    ARRAY_FREE(&search.blocks.list);
    if (any)
        return holders;
    free(holders);
    return NULL;
}
