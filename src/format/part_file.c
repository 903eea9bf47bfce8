#include "format/part_file.h"

/* Writes are whole multiples of this, so they stay aligned to pages and file system stripes. */
#define BUFFER_SIZE (256 * KIB)

int part_file_create(struct part_file *part, const char *path, struct error *error)
{
    part->start = part->next = malloc(BUFFER_SIZE + COPY_SLACK);
    if (!part->start)
        return error_no_memory(error);
    part->end = part->start + BUFFER_SIZE;
    part->failed = false;
    part->file = vfs_open(path, VFS_CREATE, error);
    if (part->file)
        return 0;
    free(part->start);
    return -1;
}

static void flush(struct part_file *part)
{
    size_t size = (size_t)(part->next - part->start);
    part->failed = part->failed || vfs_write(part->file, part->start, size, &part->failure);
    part->next = part->start;
}

static int report_failure(const struct part_file *part, struct error *error)
{
    if (part->failed && error)
        *error = part->failure;
    return part->failed ? -1 : 0;
}

int part_file_append(struct part_file *part, faro_bytes bytes, struct error *error)
{
    while (bytes.size && !part->failed) {
        size_t size = MIN(bytes.size, part_file_room(part));
        part->next = mempcpy(part->next, bytes.data, size);
        bytes = bytes_after(bytes, size);
        if (part->next == part->end)
            flush(part);
    }
    return report_failure(part, error);
}

int part_file_close(struct part_file *part, uint64_t *size, struct error *error)
{
    flush(part);
    free(part->start);
    if (size)
        *size = vfs_size(part->file);
    if (vfs_close(part->file, part->failed ? NULL : &part->failure))
        part->failed = true;
    return report_failure(part, error);
}
