/* Hands out the extents of a run store: from the arena while it has room, then from scratch. Only
 * the rank has one. Whoever is granted an extent releases it. */
#ifndef FARO_SORT_RUNS_RUN_SPACE_H
#define FARO_SORT_RUNS_RUN_SPACE_H

#include "sort/runs/run_store.h"

typedef ARRAY(struct extent) extent_list;

struct run_space {
    const struct run_store *store;
    extent_list holes[MAX_MEDIA]; /* in order of offset */
    uint32_t next_file;
    uint64_t arena_free;
    /* The caller may set this. So much of the arena is kept for run_space_grant_memory, unless
     * there is no scratch. */
    uint64_t reserved;
};

int run_space_init(struct run_space *space, const struct run_store *store, struct error *error);
void run_space_free(struct run_space *space);

int run_space_grant(struct run_space *space, uint64_t size, struct extent *granted,
                    struct error *error);
/* From the arena alone, and only if `left_free` of it remains. */
bool run_space_grant_memory(struct run_space *space, uint64_t size, uint64_t left_free,
                            struct extent *granted);
/* Takes back a granted extent, or any part of one. */
void run_space_release(struct run_space *space, struct extent extent);
/* Also empties and frees the list. */
void run_space_release_all(struct run_space *space, extent_list *extents);

#endif
