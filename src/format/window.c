#include "format/window.h"

#include <inttypes.h>

/* Enough to finish the last record of most ranges without another read. */
#define OVERREAD (4 * KIB)

int window_open(struct window *window, const struct input_range *range, size_t read_size,
                struct error *error)
{
    *window = (struct window){.range_end = range->start + range->length, .read_size = read_size};
    window_seek(window, range->start);
    window->file = vfs_open(range->path, VFS_READ, error);
    if (!window->file)
        return -1;
    window->file_size = vfs_size(window->file);
    if (window->file_size < window->range_end)
        return error_set(error,
                         "%s has shrunk since the job started: it has %" PRIu64
                         " bytes, and had at least %" PRIu64,
                         range->path, window->file_size, window->range_end);
    return 0;
}

void window_close(struct window *window)
{
    vfs_close(window->file, NULL);
    free(window->memory);
}

void window_seek(struct window *window, uint64_t offset)
{
    window->bytes = FARO_EMPTY;
    window->offset = offset;
}

int window_fill(struct window *window, size_t size, struct error *error)
{
    size_t kept = window->bytes.size;
    size = MIN(size, window->file_size - window->offset);
    if (size <= kept)
        return 0;
    if (kept && window->bytes.data != window->memory)
        memmove(window->memory, window->bytes.data, kept);
    if (size > window->capacity) {
        char *memory = realloc(window->memory, size + WINDOW_SLACK);
        if (!memory)
            return error_no_memory(error);
        window->memory = memory;
        window->capacity = size;
    }
    window->bytes.data = window->memory;
    if (vfs_read(window->file, window->memory + kept, size - kept, window->offset + kept, error))
        return -1;
    memset(window->memory + size, 0, WINDOW_SLACK);
    window->bytes.size = size;
    return 0;
}

int window_extend(struct window *window, size_t most, struct error *error)
{
    uint64_t left_in_range = window->range_end - MIN(window->range_end, window->offset);
    size_t usual = MIN(window->read_size, left_in_range + OVERREAD);
    /* Doubling keeps the time linear, though a long record is searched again after each load. */
    size_t doubled = MIN(2 * window->bytes.size, most);
    return window_fill(window, MAX(usual, doubled), error);
}
