#include "format/window.h"

#include <inttypes.h>

/* Enough to finish the last record of most ranges without another read. */
#define OVERREAD (4 * KIB)

static int open_file(struct window *window, const struct input_range *range, struct error *error)
{
    window->file = vfs_open(range->path, VFS_READ, error);
    if (!window->file)
        return -1;
    uint64_t size = vfs_size(window->file), end = range->start + range->length;
    if (size < end)
        return error_set(error,
                         "%s has shrunk since the job started: it has %" PRIu64
                         " bytes, and had at least %" PRIu64,
                         range->path, size, end);
    return 0;
}

void window_set_range(struct window *window, uint64_t start, uint64_t end)
{
    window_seek(window, start);
    window->range_end = window->asked_end = end;
    window->file_size = vfs_size(window->file);
    if (!window->decoder)
        return;
    decoder_rewind(window->decoder);
    if (window->by_blocks)
        decoder_set_range(window->decoder, start, end);
    if (window->by_blocks || end == window->file_size)
        window->range_end = WINDOW_FAR;
    window->file_size = WINDOW_FAR;
    window->offset = window->decoded_from = window->by_blocks ? start : 0;
}

int window_open(struct window *window, const struct input_range *range, const struct params *params,
                bool by_blocks, size_t read_size, struct error *error)
{
    const struct codec *codec;
    *window = (struct window){.bytes = FARO_EMPTY, .read_size = read_size};
    if (open_file(window, range, error) || codec_for_input(range->path, params, &codec, error) ||
        codec_look_for_bgzf(window->file, params, &codec, error) ||
        (codec && !(window->decoder = decoder_open(codec, error))))
        return -1;
    if (codec)
        decoder_start(window->decoder, range->path, window->file);
    window->by_blocks = by_blocks && codec && codec_has_blocks(codec);
    window_set_range(window, range->start, range->start + range->length);
    return 0;
}

void window_close(struct window *window)
{
    decoder_close(window->decoder);
    vfs_close(window->file, NULL);
    free(window->memory);
}

void window_seek(struct window *window, uint64_t offset)
{
    window->bytes = FARO_EMPTY;
    window->offset = offset;
}

int window_skip_to(struct window *window, uint64_t offset, struct error *error)
{
    if (!window->decoder)
        window_seek(window, MIN(offset, window->file_size));
    while (window->offset < MIN(offset, window->file_size)) {
        if (window_fill(window, 1, error))
            return -1;
        window_take(window, MIN(window->bytes.size, offset - window->offset));
    }
    return 0;
}

/* Appends pieces to the loaded bytes, which are at the front of the memory. */
static int decode_more(struct window *window, size_t size, struct error *error)
{
    struct buffer data = {window->memory, window->bytes.size,
                          window->memory ? window->capacity + WINDOW_SLACK : 0, false};
    int status = 1;
    while (status > 0 && data.size < size) {
        uint64_t reached = window->offset + data.size;
        status = decoder_next(window->decoder, &data, error);
        if (!status)
            window->file_size = reached;
        if (!status || decoder_past_range(window->decoder))
            window->range_end = MIN(window->range_end, reached);
    }
    size_t loaded = data.size;
    char *slack = buffer_extend(&data, WINDOW_SLACK);
    if (slack)
        memset(slack, 0, WINDOW_SLACK);
    window->memory = data.data;
    window->capacity = data.capacity - MIN(data.capacity, WINDOW_SLACK);
    window->bytes = bytes_of(buffer_text(&data), loaded);
    if (status < 0)
        return -1;
    return slack ? 0 : error_no_memory(error);
}

double window_expansion(const struct window *window)
{
    uint64_t decoded = window->offset + window->bytes.size - window->decoded_from;
    uint64_t read = window->decoder ? decoder_position(window->decoder) : 0;
    return decoded && read > window->decoded_from
               ? (double)decoded / (double)(read - window->decoded_from)
               : 1;
}

int window_fill(struct window *window, size_t size, struct error *error)
{
    size_t kept = window->bytes.size;
    size = MIN(size, window->file_size - window->offset);
    if (size <= kept)
        return 0;
    if (kept && window->bytes.data != window->memory)
        memmove(window->memory, window->bytes.data, kept);
    if (window->decoder)
        return decode_more(window, size, error);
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
    uint64_t past_range = window->offset - MIN(window->range_end, window->offset);
    /* A decoder chooses its own pieces, and knows when they are past the range. */
    size_t usual = window->decoder ? window->bytes.size + 1
                                   : MIN(window->read_size, left_in_range + past_range + OVERREAD);
    /* Doubling keeps the time linear, though a long record is searched again after each load. */
    size_t doubled = MIN(2 * window->bytes.size, most);
    return window_fill(window, MAX(usual, doubled), error);
}
