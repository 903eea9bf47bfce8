/* A buffer that slides over one range of a file, and on past its end where a record does. */
#ifndef FARO_FORMAT_WINDOW_H
#define FARO_FORMAT_WINDOW_H

#include "format/input.h"
#include "vfs/vfs.h"

/* Small enough to be still in the cache when map reads it. */
#define WINDOW_READ_SIZE (256 * KIB)
/* Readable bytes after the loaded ones, for vector loads. */
#define WINDOW_SLACK 64

/* The window owns its file and memory. */
struct window {
    faro_bytes bytes; /* loaded and not yet taken */
    uint64_t offset;  /* of those bytes in the file */
    uint64_t range_end, file_size;
    size_t read_size;
    struct vfs_file *file;
    char *memory;
    size_t capacity;
};

/* Starts out empty, at the range's start. The caller closes it, also after an error. */
int window_open(struct window *window, const struct input_range *range, size_t read_size,
                struct error *error);
void window_close(struct window *window);

/* Empties the window and puts it at an offset. */
void window_seek(struct window *window, uint64_t offset);
/* These move the bytes. The first loads until `size` bytes are there, or the file ends. */
int window_fill(struct window *window, size_t size, struct error *error);
/* Loads some more of a record whose end is not in sight. The window must hold fewer than `most`
 * bytes, and grows to no more than that, or than one read. */
int window_extend(struct window *window, size_t most, struct error *error);

static inline bool window_at_file_end(const struct window *window)
{
    return window->offset + window->bytes.size >= window->file_size;
}

/* Cuts bytes off the front. They stay valid until more are loaded. */
static inline struct record_batch window_take(struct window *window, size_t size)
{
    struct record_batch taken = {window->offset, bytes_of(window->bytes.data, size)};
    window->bytes = bytes_after(window->bytes, size);
    window->offset += size;
    return taken;
}

#endif
