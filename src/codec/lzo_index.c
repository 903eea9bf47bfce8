#include "codec/lzo_index.h"

#include "codec/packed.h"

#include <stdio.h>

static int search(struct vfs_file *index, uint64_t offset, uint64_t *block, struct error *error)
{
    *block = LZO_NO_BLOCK;
    for (uint64_t low = 0, high = vfs_size(index) / LZO_INDEX_ENTRY_SIZE; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        char entry[LZO_INDEX_ENTRY_SIZE];
        if (vfs_read(index, entry, sizeof entry, middle * sizeof entry, error))
            return -1;
        uint64_t found = big_endian_at(entry, sizeof entry);
        if (found < offset) {
            low = middle + 1;
        } else {
            high = middle;
            *block = found;
        }
    }
    return 0;
}

int lzo_index_find(const char *path, uint64_t offset, uint64_t *block, struct error *error)
{
    char *index_path;
    if (asprintf(&index_path, "%s" BLOCK_INDEX_SUFFIX, path) < 0)
        return error_no_memory(error);
    struct vfs_file *index = vfs_open(index_path, VFS_READ, error);
    int status = index ? search(index, offset, block, error) : -1;
    vfs_close(index, NULL);
    free(index_path);
    return status;
}

bool lzo_index_exists(const char *path)
{
    char *index;
    if (asprintf(&index, "%s" BLOCK_INDEX_SUFFIX, path) < 0)
        return false;
    struct vfs_status status;
    struct error ignored;
    bool exists = !vfs_stat(index, &status, &ignored) && status.kind == VFS_FILE;
    free(index);
    return exists;
}
