#include "sort/runs/run_store.h"

#include "base/system/descriptor.h"
#include "base/system/pages.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

static int map_arena(struct run_store *store, const char *scratch_directory, struct error *error)
{
    struct stat status;
    if (fstat(store->fds[MEDIUM_ARENA], &status))
        return error_system(error, "cannot size the shared memory");
    store->arena_size = (uint64_t)status.st_size;
    store->arena = pages_map_shared(store->fds[MEDIUM_ARENA], store->arena_size);
    if (!store->arena)
        return error_system(error, "cannot map shared memory; try a smaller --memory");
    store->warmed = calloc(divide_up(store->arena_size, HUGE_PAGE), sizeof *store->warmed);
    store->scratch_directory = strdup(scratch_directory);
    return store->warmed && store->scratch_directory ? 0 : error_no_memory(error);
}

static int create_scratch_file(struct run_store *store, struct error *error)
{
    char *path;
    if (asprintf(&path, "%s/faro-scratch-XXXXXX", store->scratch_directory) < 0)
        return error_no_memory(error);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0) {
        error_system(error, "cannot use %s for scratch", store->scratch_directory);
    } else {
        unlink(path);
        store->fds[store->media++] = fd;
    }
    free(path);
    return fd < 0 ? -1 : 0;
}

static int create_scratch_files(struct run_store *store, uint32_t count, struct error *error)
{
    for (uint32_t i = 0; i < MIN(count, MAX_SCRATCH_FILES); i++)
        if (create_scratch_file(store, error))
            return -1;
    return 0;
}

int run_store_create(struct run_store *store, uint64_t arena_size, const char *scratch_directory,
                     uint32_t scratch_files, struct error *error)
{
    int fd = memfd_create("faro-arena", MFD_CLOEXEC);
    if (fd < 0)
        return error_system(error, "cannot create shared memory");
    store->fds[store->media++] = fd;
    if (ftruncate(fd, (off_t)arena_size))
        return error_system(error, "cannot size the shared memory; try a smaller --memory");
    return map_arena(store, scratch_directory, error)
               ? -1
               : create_scratch_files(store, scratch_files, error);
}

int run_store_create_private(struct run_store *store, uint64_t arena_size,
                             const char *scratch_directory, uint32_t scratch_files,
                             struct error *error)
{
    store->fds[store->media++] = -1;
    store->arena_size = arena_size;
    if (!(store->arena = pages_allocate(arena_size)))
        return error_system(error, "cannot map memory; try a smaller --memory");
    /* As in a shared one, the first step stays small. */
    madvise(store->arena, MIN(arena_size, HUGE_PAGE), MADV_NOHUGEPAGE);
    store->scratch_directory = strdup(scratch_directory);
    return store->scratch_directory ? create_scratch_files(store, scratch_files, error)
                                    : error_no_memory(error);
}

int run_store_attach(struct run_store *store, const int *fds, uint32_t media,
                     const char *scratch_directory, struct error *error)
{
    store->media = media;
    memcpy(store->fds, fds, media * sizeof *fds);
    return map_arena(store, scratch_directory, error);
}

void run_store_close(struct run_store *store)
{
    pages_free(store->arena, store->arena_size);
    for (uint32_t i = 0; i < store->media; i++)
        if (store->fds[i] >= 0)
            close(store->fds[i]);
    free(store->warmed);
    free(store->scratch_directory);
    *store = (struct run_store){0};
}

bool run_store_contains(const struct run_store *store, struct extent extent)
{
    uint64_t end = extent.medium == MEDIUM_ARENA ? store->arena_size : INT64_MAX;
    return extent.medium < store->media && extent.offset <= end &&
           extent.size <= end - extent.offset;
}

/* Shared memory seldom gets huge pages by itself, and small ones cost over twice as much to fill
 * and free. A collapse needs one page present. Where it fails, small pages work all the same. */
static void warm(struct run_store *store, uint64_t step)
{
    char *start = store->arena + step * HUGE_PAGE;
    store->warmed[step] = true;
    if ((step + 1) * HUGE_PAGE <= store->arena_size) {
        (void)*(volatile char *)start;
        madvise(start, HUGE_PAGE, MADV_COLLAPSE);
    }
}

char *run_store_writable(struct run_store *store, struct extent extent)
{
    /* The first step stays small, which suits tiny jobs. */
    for (uint64_t step = MAX(extent.offset / HUGE_PAGE, 1);
         store->warmed && step * HUGE_PAGE < extent.offset + extent.size; step++)
        if (!store->warmed[step])
            warm(store, step);
    return store->arena + extent.offset;
}

int run_store_write(struct run_store *store, struct extent to, const void *data,
                    struct error *error)
{
    if (to.medium == MEDIUM_ARENA)
        memcpy(run_store_writable(store, to), data, to.size);
    else if (write_all_at(store->fds[to.medium], data, to.size, to.offset))
        return error_system(error, "cannot write to scratch in %s", store->scratch_directory);
    return 0;
}

int run_store_read(const struct run_store *store, struct extent from, void *data,
                   struct error *error)
{
    if (from.medium == MEDIUM_ARENA)
        memcpy(data, store->arena + from.offset, from.size);
    else if (read_all_at(store->fds[from.medium], data, from.size, from.offset))
        return error_system(error, "cannot read scratch in %s", store->scratch_directory);
    return 0;
}

void extent_encode(struct extent extent, struct buffer *to)
{
    wire_put(to, extent.medium);
    wire_put(to, extent.offset);
    wire_put(to, extent.size);
}

struct extent extent_decode(struct wire *from)
{
    struct extent extent;
    extent.medium = (uint32_t)wire_get(from);
    extent.offset = wire_get(from);
    extent.size = wire_get(from);
    return extent;
}
