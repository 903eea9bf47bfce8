#include "sort/runs/run_space.h"

int run_space_init(struct run_space *space, const struct run_store *store, struct error *error)
{
    *space = (struct run_space){.store = store, .arena_free = store->arena_size};
    for (uint32_t medium = 0; medium < store->media; medium++) {
        uint64_t size = medium == MEDIUM_ARENA ? store->arena_size : INT64_MAX;
        if (!ARRAY_PUSH(&space->holes[medium], (struct extent){medium, 0, size}))
            return error_no_memory(error);
    }
    return 0;
}

void run_space_free(struct run_space *space)
{
    for (size_t medium = 0; medium < MAX_MEDIA; medium++)
        ARRAY_FREE(&space->holes[medium]);
}

static void remove_hole(extent_list *holes, size_t at)
{
    holes->count--;
    memmove(holes->items + at, holes->items + at + 1, (holes->count - at) * sizeof *holes->items);
}

/* First fit reuses the pages that are already paid for. */
static bool take_first_fit(extent_list *holes, uint64_t size, struct extent *taken)
{
    for (size_t i = 0; i < holes->count; i++) {
        struct extent *hole = &holes->items[i];
        if (hole->size < size)
            continue;
        *taken = extent_slice(*hole, 0, size);
        *hole = extent_slice(*hole, size, hole->size - size);
        if (!hole->size)
            remove_hole(holes, i);
        return true;
    }
    return false;
}

bool run_space_grant_memory(struct run_space *space, uint64_t size, uint64_t left_free,
                            struct extent *granted)
{
    if (space->arena_free < left_free || size > space->arena_free - left_free ||
        !take_first_fit(&space->holes[MEDIUM_ARENA], size, granted))
        return false;
    space->arena_free -= size;
    return true;
}

int run_space_grant(struct run_space *space, uint64_t size, struct extent *granted,
                    struct error *error)
{
    uint32_t files = space->store->media - 1;
    if (run_space_grant_memory(space, size, files ? space->reserved : 0, granted))
        return 0;
    if (files && take_first_fit(&space->holes[1 + space->next_file++ % files], size, granted))
        return 0;
    return error_set(error,
                     "no space left for map output: the memory budget is full, and scratch in %s "
                     "is memory too; give --scratch a directory on a disk, or raise --memory",
                     space->store->scratch_directory);
}

void run_space_release(struct run_space *space, struct extent extent)
{
    extent_list *holes = &space->holes[extent.medium];
    /* With no memory to note the hole, the extent merely stays unused. */
    if (!extent.size || !ARRAY_PUSH(holes, extent))
        return;
    space->arena_free += extent.medium == MEDIUM_ARENA ? extent.size : 0;
    size_t at = holes->count - 1;
    for (; at > 0 && holes->items[at - 1].offset > extent.offset; at--)
        holes->items[at] = holes->items[at - 1];
    holes->items[at] = extent;

    if (at + 1 < holes->count && extent_adjoins(extent, holes->items[at + 1])) {
        holes->items[at].size += holes->items[at + 1].size;
        remove_hole(holes, at + 1);
    }
    if (at > 0 && extent_adjoins(holes->items[at - 1], extent)) {
        holes->items[at - 1].size += holes->items[at].size;
        remove_hole(holes, at);
    }
}

void run_space_release_all(struct run_space *space, extent_list *extents)
{
    for (size_t i = 0; i < extents->count; i++)
        run_space_release(space, extents->items[i]);
    ARRAY_FREE(extents);
}
