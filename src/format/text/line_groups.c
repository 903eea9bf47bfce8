/* Text whose records have a fixed number of lines: FASTQ, and what the user declares to be so. Each
 * piece is whole records, so a map may take every fourth line of a piece or of all that it gets. */
#include "format/text/reader.h"
#include "format/text/scan.h"

#include <inttypes.h>
#include <stdio.h>

#define MOST_BLANK_LINES_ON_TOP 100

enum { TITLE, SEQUENCE, SEPARATOR, QUALITY };

/* Consecutive whole lines. */
struct line_group {
    uint64_t count;
    size_t size;
    faro_bytes lines[FASTQ_LINES]; /* the first few, without their ends */
};

static bool starts_with_byte(faro_bytes line, char byte)
{
    return line.size && *line.data == byte;
}

static bool is_blank(faro_bytes text)
{
    text = after_boms(text);
    while (text.size && is_word_separator(*text.data))
        text = bytes_after(text, 1);
    return !text.size;
}

/* Up to so many of the lines that are loaded from an index on. */
static inline void find_group(const struct window *window, size_t from, uint64_t wanted,
                              struct line_group *group)
{
    faro_bytes bytes = bytes_after(settled_bytes(window), from);
    size_t size = 0;
    uint64_t count = 0;
    for (; count < wanted && size < bytes.size; count++) {
        size_t end = size + scanner.find_line_end(bytes_after(bytes, size));
        if (end == bytes.size && !window_at_file_end(window))
            break;
        if (count < FASTQ_LINES)
            group->lines[count] = bytes_of(bytes.data + size, end - size);
        size = skip_line_end(bytes, end);
    }
    group->count = count;
    group->size = size;
}

/* The window's first lines, which are fewer only at the file's end. */
static int load_group(struct text_reader *reader, uint64_t wanted, struct line_group *group,
                      struct error *error)
{
    struct window *window = &reader->window;
    /* A search may have lines of two records in view. */
    size_t most = 2 * reader->limit + UTF8_BOM_SIZE;
    *group = (struct line_group){0};
    for (;;) {
        find_group(window, 0, wanted, group);
        if (group->count == wanted || window_at_file_end(window))
            break;
        if (window->bytes.size >= most)
            return refuse_long_record(reader, window->offset, error);
        if (window_extend(window, most, error))
            return -1;
    }
    group->lines[0] = after_boms(group->lines[0]);
    return 0;
}

/* ---- FASTQ ---- */

/* An empty read, as trimming leaves one, says little, so its + must be bare or repeat its name. */
static bool looks_like_fastq(const faro_bytes *lines)
{
    if (!starts_with_byte(lines[TITLE], FASTQ_MARK) || !could_be_bases(lines[SEQUENCE]) ||
        !starts_with_byte(lines[SEPARATOR], '+') || lines[QUALITY].size != lines[SEQUENCE].size)
        return false;
    return lines[SEQUENCE].size || lines[SEPARATOR].size == 1 ||
           bytes_equal(bytes_after(lines[SEPARATOR], 1), bytes_after(lines[TITLE], 1));
}

bool starts_as_fastq(struct text_reader *reader)
{
    struct window *window = &reader->window;
    struct line_group first;
    struct error ignored; /* it is for reading to report */
    if (window_fill(window, UTF8_BOM_SIZE + 1, &ignored))
        return false;
    faro_bytes top = after_boms(window->bytes);
    if (!starts_with_byte(top, FASTQ_MARK) && !is_blank(bytes_of(top.data, MIN(top.size, 1))))
        return false;
    size_t from = 0;
    for (uint64_t blank = 0; blank <= MOST_BLANK_LINES_ON_TOP; blank++, from += first.size) {
        if (load_group(reader, blank + FASTQ_LINES, &first, &ignored) ||
            first.count < blank + FASTQ_LINES)
            return false;
        find_group(window, from, FASTQ_LINES, &first);
        first.lines[TITLE] = after_boms(first.lines[TITLE]);
        if (!is_blank(first.lines[TITLE]))
            return looks_like_fastq(first.lines);
        find_group(window, from, 1, &first);
    }
    return false;
}

/* A quality line may start with @ too, but two lines below it is a sequence, never a +. */
int seek_first_fastq_record(struct text_reader *reader, struct error *error)
{
    struct window *window = &reader->window;
    struct line_group first, three;
    while (window->offset <= window->range_end) {
        if (load_group(reader, 1, &first, error))
            return -1;
        if (!first.count)
            break;
        if (starts_with_byte(first.lines[TITLE], FASTQ_MARK)) {
            if (load_group(reader, SEPARATOR + 1, &three, error))
                return -1;
            if (starts_with_byte(three.lines[SEPARATOR], '+'))
                return 0;
        }
        window_take(window, first.size);
    }
    reader->finished = true;
    return 0;
}

static int skip_blank_lines(struct text_reader *reader, struct error *error)
{
    for (struct line_group first;; window_take(&reader->window, first.size)) {
        if (load_group(reader, 1, &first, error))
            return -1;
        if (!first.count || !is_blank(first.lines[0]))
            return 0;
    }
}

static const char cut_short[] = "is cut short by the file's end, as after a copy that broke off";

/* NULL for a sound record. The lengths of its lines matter only where they show it to be cut. */
static inline const char *find_fastq_fault(const struct line_group *record, bool ends_in_line)
{
    const faro_bytes *lines = record->lines;
    if (!starts_with_byte(lines[TITLE], FASTQ_MARK))
        return starts_with_byte(lines[TITLE], FASTA_MARK)
                   ? "starts with > as in FASTA, and not with @"
                   : "does not start with @; a line before it may be missing, or wrapped";
    if (record->count > SEQUENCE &&
        (starts_with_byte(lines[SEQUENCE], FASTQ_MARK) || starts_with_byte(lines[SEQUENCE], '+')))
        return "has no sequence in its second line";
    if (record->count > SEPARATOR && !starts_with_byte(lines[SEPARATOR], '+'))
        return "has no + at the start of its third line; if its sequence is wrapped, unwrap the "
               "file with seqtk seq";
    if (record->count < FASTQ_LINES || (ends_in_line && lines[QUALITY].size < lines[SEQUENCE].size))
        return cut_short;
    return NULL;
}

static bool ends_inside_line(const struct window *window, size_t size)
{
    return !is_line_end(window->bytes.data[size - 1]);
}

static int refuse_fastq_record(const struct text_reader *reader, const struct line_group *record,
                               const char *fault, struct error *error)
{
    refuse_titled_record(reader->range->path, "FASTQ", reader->window.offset, record->lines[TITLE],
                         fault, error);
    if (reader->is_shape_inferred && fault != cut_short)
        error_append(
            error, ". The file's name or first lines say that it is FASTQ; --record-lines 1 reads "
                   "any lines");
    return -1;
}

/* An empty read at the end of a file that has no last line end shows only three lines. */
static bool lacks_only_empty_quality(const struct window *window, struct line_group record)
{
    if (record.count != QUALITY || ends_inside_line(window, record.size))
        return false;
    record.count++;
    return !find_fastq_fault(&record, true);
}

static int give_with_empty_quality(struct text_reader *reader, struct file_piece *piece,
                                   struct error *error)
{
    *piece = window_take(&reader->window, reader->window.bytes.size);
    faro_bytes lines = after_boms(piece->data);
    buffer_truncate(&reader->completed, 0);
    buffer_append(&reader->completed, lines.data, lines.size);
    buffer_append(&reader->completed, lines.data + lines.size - 1, 1);
    buffer_append(&reader->completed, (char[WINDOW_SLACK]){0}, WINDOW_SLACK);
    piece->data = bytes_of(reader->completed.data, lines.size + 1);
    return reader->completed.failed ? error_no_memory(error) : 1;
}

/* ---- Reading ---- */

/* Takes the record at the window's start, and all sound ones after it that are loaded. */
static int take_records(struct text_reader *reader, size_t size, struct file_piece *piece,
                        struct error *error)
{
    struct window *window = &reader->window;
    if (size > reader->limit)
        return refuse_long_record(reader, window->offset, error);
    /* One with a byte order mark goes alone, so that every later offset counts the mark. */
    bool takes_more = !starts_with_bom(window->bytes);
    for (struct line_group next = {0}; takes_more && window->offset + size <= window->range_end;) {
        find_group(window, size, reader->shape.lines, &next);
        takes_more = next.count == reader->shape.lines && next.size <= reader->limit &&
                     (reader->shape.kind == SHAPE_FASTQ
                          ? !find_fastq_fault(&next, ends_inside_line(window, size + next.size))
                          : !starts_with_bom(next.lines[0]));
        size += takes_more ? next.size : 0;
    }
    *piece = window_take(window, size);
    if (!reader->takes_any_bytes && check_joined_text(reader->range->path, *piece, error))
        return -1;
    piece->data = after_boms(piece->data);
    return 1;
}

/* It also checks the first record past its range, since the next range would pass over a damaged
 * one in search of its own first. */
int read_fastq_lines(struct text_reader *reader, struct file_piece *piece, struct error *error)
{
    struct window *window = &reader->window;
    struct line_group record;
    if (skip_blank_lines(reader, error) || load_group(reader, FASTQ_LINES, &record, error))
        return -1;
    reader->finished = !record.count || window->offset > window->range_end;
    if (lacks_only_empty_quality(window, record))
        return reader->finished ? 0 : give_with_empty_quality(reader, piece, error);
    const char *fault =
        record.count ? find_fastq_fault(&record, ends_inside_line(window, record.size)) : NULL;
    if (fault)
        return refuse_fastq_record(reader, &record, fault, error);
    return reader->finished ? 0 : take_records(reader, record.size, piece, error);
}

int read_counted_lines(struct text_reader *reader, struct file_piece *piece, struct error *error)
{
    struct window *window = &reader->window;
    struct line_group record;
    if (window->offset > window->range_end)
        return 0;
    if (load_group(reader, reader->shape.lines, &record, error))
        return -1;
    if (record.count == reader->shape.lines)
        return take_records(reader, record.size, piece, error);
    if (is_blank(window->bytes))
        return 0;
    return error_permanent(error,
                           "%s: the last record, at byte %" PRIu64 ", has only %" PRIu64
                           " of its %" PRIu64 " lines. The file is cut short, or has lines that "
                           "belong to no record, such as a header or blank ones",
                           reader->range->path, window->offset, record.count, reader->shape.lines);
}
