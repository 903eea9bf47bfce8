/* Where a rank keeps runs: an arena of shared memory, and scratch files. None of them has a name,
 * so they vanish with the last process that holds them, however it ends.
 *
 * The rank creates the store and says who may write where (run_space.h). Each executor attaches a
 * view of its own. */
#ifndef FARO_SORT_RUNS_RUN_STORE_H
#define FARO_SORT_RUNS_RUN_STORE_H

#include "base/error.h"
#include "base/wire.h"

/* Writers of one file wait for each other in the kernel, so there are several. */
#define MAX_SCRATCH_FILES 8
#define MEDIUM_ARENA 0
#define MAX_MEDIA (1 + MAX_SCRATCH_FILES)

struct extent {
    uint32_t medium; /* MEDIUM_ARENA, or 1 + the number of a scratch file */
    uint64_t offset, size;
};

struct run_store {
    int fds[MAX_MEDIA];
    uint32_t media;
    char *arena;
    uint64_t arena_size;
    _Atomic bool *warmed; /* for each step of a shared arena: this process has prepared it */
    char *scratch_directory;
};

/* These fill a zeroed store, which the caller closes, also after an error. */
int run_store_create(struct run_store *store, uint64_t arena_size, const char *scratch_directory,
                     uint32_t scratch_files, struct error *error);
/* For a rank without executors. Its arena is cheaper, and cannot be attached. */
int run_store_create_private(struct run_store *store, uint64_t arena_size,
                             const char *scratch_directory, uint32_t scratch_files,
                             struct error *error);
/* Takes over the descriptors, which are copies of a created store's. */
int run_store_attach(struct run_store *store, const int *fds, uint32_t media,
                     const char *scratch_directory, struct error *error);
void run_store_close(struct run_store *store);

bool run_store_contains(const struct run_store *store, struct extent extent);
/* The bytes of an extent of the arena, made ready for a first write. */
char *run_store_writable(struct run_store *store, struct extent extent);
int run_store_write(struct run_store *store, struct extent to, const void *data,
                    struct error *error);
int run_store_read(const struct run_store *store, struct extent from, void *data,
                   struct error *error);

static inline struct extent extent_slice(struct extent extent, uint64_t skipped, uint64_t size)
{
    return (struct extent){extent.medium, extent.offset + skipped, size};
}

static inline bool extent_adjoins(struct extent before, struct extent after)
{
    return before.medium == after.medium && before.offset + before.size == after.offset;
}

void extent_encode(struct extent extent, struct buffer *to);
struct extent extent_decode(struct wire *from);

#endif
