/* Text whose records end at LF, CR or CRLF. */
#include "format/text/reader.h"
#include "format/text/scan.h"

#define CRLF_SIZE 2

int seek_first_line(struct text_reader *reader, struct error *error)
{
    struct window *window = &reader->window;
    if (window_skip_to(window, reader->range->start, error))
        return -1;
    while (window->offset < window->range_end) {
        if (window_extend(window, SIZE_MAX, error))
            return -1;
        faro_bytes bytes = settled_bytes(window);
        size_t line_end = scanner.find_line_end(bytes);
        window_take(window, skip_line_end(bytes, line_end));
        if (line_end < bytes.size) {
            reader->finished = window->offset > window->range_end;
            return 0;
        }
    }
    reader->finished = true;
    return 0;
}

/* How many loaded bytes are whole lines of this range, or any whole lines once it is past that. */
static size_t measure_lines(const struct text_reader *reader)
{
    const struct window *window = &reader->window;
    faro_bytes bytes = settled_bytes(window);
    /* The line after a byte order mark goes alone, so that every later offset counts the mark. */
    uint64_t last_start = starts_with_bom(bytes)  ? 0
                          : reader->is_past_range ? bytes.size
                                                  : window->range_end - window->offset;
    if (last_start < bytes.size) {
        size_t line_end = last_start + scanner.find_line_end(bytes_after(bytes, last_start));
        if (line_end < bytes.size)
            return skip_line_end(bytes, line_end);
        bytes.size = window_at_file_end(window) ? bytes.size : last_start;
    }
    return window_at_file_end(window) ? bytes.size : find_last_line_start(bytes);
}

/* The start of the first later line that has a byte order mark, or the size. */
static size_t find_marked_line(faro_bytes lines)
{
    for (size_t at = 1; at < lines.size; at++) {
        const char *mark = memchr(lines.data + at, *BYTE_ORDER_MARK, lines.size - at);
        if (!mark)
            break;
        at = (size_t)(mark - lines.data);
        if (is_line_end(mark[-1]) && starts_with_bom(bytes_after(lines, at)))
            return at;
    }
    return lines.size;
}

static int check_line_sizes(const struct text_reader *reader, struct file_piece piece,
                            struct error *error)
{
    const char *first = piece.data.data;
    for (faro_bytes line; piece.data.size > reader->limit && cut_line(&piece.data, &line);)
        if (line.size > reader->limit)
            return refuse_long_record(reader, piece.offset + (size_t)(line.data - first), error);
    return 0;
}

int read_lines(struct text_reader *reader, struct file_piece *piece, struct error *error)
{
    struct window *window = &reader->window;
    size_t most = UTF8_BOM_SIZE + reader->limit + CRLF_SIZE;
    size_t size;
    while (!(size = measure_lines(reader))) {
        if (window_at_file_end(window))
            return 0;
        if (window->bytes.size >= most)
            return refuse_long_record(reader, window->offset, error);
        if (window_extend(window, most, error))
            return -1;
    }
    *piece = window_take(window, find_marked_line(bytes_of(window->bytes.data, size)));
    reader->finished = window->offset > window->range_end;
    if (starts_with_bom(piece->data))
        piece->data = bytes_after(piece->data, UTF8_BOM_SIZE);
    if (check_line_sizes(reader, *piece, error) ||
        (!reader->takes_any_bytes && check_joined_text(reader->range->path, *piece, error)))
        return -1;
    piece->data = after_boms(piece->data);
    return piece->data.size > 0;
}
