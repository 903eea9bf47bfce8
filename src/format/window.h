/* A buffer that slides over one range of a file, and on past its end where a record does. */
#ifndef FARO_FORMAT_WINDOW_H
#define FARO_FORMAT_WINDOW_H

#include "codec/codec.h"
#include "format/input.h"

/* Small enough to be still in the cache when map reads it. */
#define WINDOW_READ_SIZE (256 * KIB)
/* Readable bytes after the loaded ones, for vector loads. */
#define WINDOW_SLACK 64

/* The size of a compressed file's data, and the end of a range in it, until they come in sight. */
#define WINDOW_FAR ((uint64_t)INT64_MAX)

/* The window owns its file, memory and decoder. With a decoder, offsets count decoded bytes. */
struct window {
    faro_bytes bytes; /* loaded and not yet taken */
    uint64_t offset;  /* of those bytes in the file */
    uint64_t range_end, file_size;
    uint64_t asked_end; /* of the range, in the file's own bytes */
    size_t read_size;
    struct vfs_file *file;
    char *memory;
    size_t capacity;
    struct decoder *decoder;
    bool by_blocks;
    uint64_t decoded_from; /* the offset at which decoding began, in the file and in its data */
};

/* Starts out empty, at the range's start. A compressed file is decoded. The range's path must
 * outlive the window, which the caller closes, also after an error.
 *
 * With `by_blocks`, a range of a file that has blocks covers the data of the blocks that start in
 * it, and its offsets count on from its own start. Otherwise the window starts at the file's start,
 * and a range counts decoded bytes, except that one which reaches the file's end has all that is
 * left. That is right for any ranges, and quick for one that starts at 0. */
int window_open(struct window *window, const struct input_range *range, const struct params *params,
                bool by_blocks, size_t read_size, struct error *error);
void window_close(struct window *window);
/* Starts afresh on another range of the file, as window_open does. */
void window_set_range(struct window *window, uint64_t start, uint64_t end);

/* Empties the window and puts it at an offset. Not with a decoder. */
void window_seek(struct window *window, uint64_t offset);
/* Moves forward to an offset, or to the end of the file. */
int window_skip_to(struct window *window, uint64_t offset, struct error *error);
/* These move the bytes. The first loads until `size` bytes are there, or the file ends. */
int window_fill(struct window *window, size_t size, struct error *error);
/* Loads some more of a record whose end is not in sight. The window must hold fewer than `most`
 * bytes, and grows to no more than that, or than one read, plus a decoder's piece. */
int window_extend(struct window *window, size_t most, struct error *error);

/* Bytes decoded so far for each byte of the file read. */
double window_expansion(const struct window *window);

static inline bool window_at_file_end(const struct window *window)
{
    return window->offset + window->bytes.size >= window->file_size;
}

struct file_piece {
    uint64_t offset;
    faro_bytes data;
};

/* Cuts bytes off the front. They stay valid until more are loaded. */
static inline struct file_piece window_take(struct window *window, size_t size)
{
    struct file_piece taken = {window->offset, bytes_of(window->bytes.data, size)};
    window->bytes = bytes_after(window->bytes, size);
    window->offset += size;
    return taken;
}

#endif
