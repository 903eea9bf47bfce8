/* Text whose records end at a delimiter of the user's choice. */
#include "format/text/reader.h"

#define LOOK_BACK (4 * KIB)

/* The index of the first delimiter, or the size. */
static size_t find_delimiter(const struct text_reader *reader, faro_bytes bytes)
{
    const char *found =
        memmem(bytes.data, bytes.size, reader->delimiter.data, reader->delimiter.size);
    return found ? (size_t)(found - bytes.data) : bytes.size;
}

bool can_overlap_itself(faro_bytes delimiter)
{
    for (size_t shift = 1; shift < delimiter.size; shift++)
        if (!memcmp(delimiter.data, delimiter.data + shift, delimiter.size - shift))
            return true;
    return false;
}

/* In "+++++", which bytes make the delimiter "+++" depends on where the search began. So this backs
 * up to a point that no match straddles: from there, a search agrees with one from offset 0. */
static int back_up_to_clear_point(struct text_reader *reader, struct error *error)
{
    struct window *window = &reader->window;
    size_t reach = reader->delimiter.size - 1;
    for (uint64_t point = window->offset;;) {
        size_t at = MIN(point, MIN(LOOK_BACK, window->read_size) + reach);
        window_seek(window, point - at);
        if (window_fill(window, at + reach, error))
            return -1;
        while (at >= reach || window->offset == 0) {
            size_t from = at - MIN(at, reach), to = MIN(at + reach, window->bytes.size);
            size_t match =
                from + find_delimiter(reader, bytes_of(window->bytes.data + from, to - from));
            if (match == to) {
                window_take(window, at);
                return 0;
            }
            at = match;
        }
        point = window->offset + at;
    }
}

int seek_first_delimited(struct text_reader *reader, struct error *error)
{
    struct window *window = &reader->window;
    size_t reach = reader->delimiter.size - 1;
    /* A decoder cannot back up, and starts at the file's start if the delimiter needs that. */
    if (reach && !window->decoder && back_up_to_clear_point(reader, error))
        return -1;
    while (window->offset < window->range_end) {
        size_t at = find_delimiter(reader, window->bytes);
        if (at < window->bytes.size) {
            uint64_t found = window->offset + at;
            window_take(window, at + reader->delimiter.size);
            if (found < reader->range->start)
                continue;
            reader->finished = found >= window->range_end;
            return 0;
        }
        if (window_at_file_end(window))
            break;
        window_take(window, at - MIN(at, reach));
        if (window_extend(window, SIZE_MAX, error))
            return -1;
    }
    reader->finished = true;
    return 0;
}

int read_delimited(struct text_reader *reader, struct file_piece *piece, struct error *error)
{
    struct window *window = &reader->window;
    size_t most = UTF8_BOM_SIZE + reader->limit + reader->delimiter.size;
    size_t size;
    while ((size = find_delimiter(reader, window->bytes)) == window->bytes.size &&
           !window_at_file_end(window)) {
        if (window->bytes.size >= most)
            return refuse_long_record(reader, window->offset, error);
        if (window_extend(window, most, error))
            return -1;
    }
    *piece = window_take(window, size);
    reader->finished = window->offset >= window->range_end;
    bool has_delimiter = window->bytes.size > 0;
    if (has_delimiter)
        window_take(window, reader->delimiter.size);
    if (piece->data.size > reader->limit + (starts_with_bom(piece->data) ? UTF8_BOM_SIZE : 0))
        return refuse_long_record(reader, piece->offset, error);
    piece->data = after_boms(piece->data);
    return has_delimiter || piece->data.size > 0;
}
