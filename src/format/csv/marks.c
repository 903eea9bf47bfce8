#include "format/csv/marks.h"

#include "format/csv/clues.h"

/* Reads the top of a text as that of a file, with the default options but for a separator. The
 * reader borrows the text, and the caller closes it. */
static bool read_top(struct table_reader *reader, struct buffer *text, char separator)
{
    struct error ignored;
    size_t size = text->size;
    buffer_append(text, (char[MARK_STRIDE]){0}, MARK_STRIDE);
    text->size = size;
    *reader = (struct table_reader){.window = {buffer_bytes(text), .file_size = size}};
    if (text->failed || table_options_read(&reader->options, "csv", &(struct params){0}, &ignored))
        return false;
    reader->options.row_limit = MAX(reader->options.row_limit, size);
    reader->options.separator = separator;
    reader->options.has_said_separator = reader->options.has_said_comment = separator;
    return !table_read_head(reader, &ignored);
}

/* Appends the line, with quotes around some of its bytes, among which there are none. */
static void append_quoting(struct buffer *to, faro_bytes line, size_t from, size_t end)
{
    buffer_append(to, line.data, from);
    buffer_append(to, "\"", 1);
    buffer_append(to, line.data + from, end - from);
    buffer_append(to, "\"", 1);
    buffer_append(to, line.data + end, line.size - end);
}

/* ---- Rows ---- */

static bool is_odd(const struct table_reader *reader, faro_bytes text)
{
    const struct row *row = &reader->line_row;
    if (starts_with_bom(text) ||
        is_rows_between_stray_quotes(text, reader->dialect, row->cells.count))
        return true;
    if (!is_watched(&reader->clues, row))
        return false;
    enum likeness likeness = compare_with_header(reader, row);
    return *text.data == '#' || separator_named_by(text) ||
           (row->cells.count > 1 && is_called_total(row)) ||
           (likeness == SOME_NAMES ? has_words_for_figures(reader, row) : likeness);
}

/* Appends the line. The first of its cells that has text and no quotes gets them, if it is odd.
 * Where its own quotes could pass for stray ones, an empty cell will do. */
static void append_marked(struct table_marker *marker, faro_bytes line, struct buffer *to)
{
    struct table_reader *reader = &marker->reader;
    const struct row *row = &reader->line_row;
    faro_bytes text = bytes_of(line.data, line.size - 1);
    bool needs_mark = table_split_line(reader, text, marker->dialect) && is_odd(reader, text) &&
                      !count_needless_quotes(row, marker->dialect);
    for (size_t i = 0; needs_mark && i < row->cells.count; i++) {
        struct cell cell = row->cells.items[i];
        size_t at = (size_t)(cell.data - reader->line.data), from = i ? at : 0;
        if (!is_quoted(row, cell, marker->dialect) &&
            (at + cell.size > from || (row->spans_lines && !is_watched(&reader->clues, row)))) {
            append_quoting(to, line, from, at + cell.size);
            return;
        }
    }
    buffer_append(to, line.data, line.size);
}

/* ---- The header and the first rows ---- */

/* A line ends at the first LF after an even number of quotes. */
static bool cut_written_line(faro_bytes *lines, faro_bytes *line)
{
    size_t size = 0;
    for (bool in_quotes = false; size < lines->size && (in_quotes || lines->data[size] != '\n');)
        in_quotes ^= lines->data[size++] == '"';
    *line = bytes_of(lines->data, MIN(size + 1, lines->size));
    *lines = bytes_after(*lines, line->size);
    return line->size;
}

static void append_all_quoted(struct buffer *to, faro_bytes line, char separator)
{
    bool in_quotes = false;
    for (size_t start = 0, end = 0; end < line.size; end++) {
        in_quotes ^= line.data[end] == '"';
        if (in_quotes || (line.data[end] != separator && line.data[end] != '\n'))
            continue;
        faro_bytes cell = bytes_of(line.data + start, end + 1 - start);
        if (*cell.data == '"')
            buffer_append(to, cell.data, cell.size);
        else
            append_quoting(to, cell, 0, cell.size - 1);
        start = end + 1;
    }
}

static bool has_usual_separator(faro_bytes line)
{
    for (const char *next = USUAL_SEPARATORS; *next; next++)
        if (memchr(line.data, *next, line.size))
            return true;
    return false;
}

/* Each takes in those before it. */
enum marking { MARK_ODD_ROWS, MARK_SEPARATORS, MARK_HEADER };

/* Fills `marked` from `held`. */
static void mark_held(struct table_marker *marker, enum marking marking)
{
    struct buffer *to = &marker->marked;
    faro_bytes lines = buffer_bytes(&marker->held), line;
    buffer_truncate(to, 0);
    cut_written_line(&lines, &line);
    if (marking == MARK_HEADER)
        append_all_quoted(to, line, marker->dialect.separator);
    else
        buffer_append(to, line.data, line.size);
    while (cut_written_line(&lines, &line))
        /* One column has no separator of its own to outdo the others. */
        if (marking >= MARK_SEPARATORS && marker->reader.columns == 1 && has_usual_separator(line))
            append_all_quoted(to, line, marker->dialect.separator);
        else
            append_marked(marker, line, to);
}

static bool is_read_back(struct table_marker *marker)
{
    struct table_reader reader;
    faro_bytes lines = buffer_bytes(&marker->held), header;
    cut_written_line(&lines, &header);
    bool is_same = read_top(&reader, &marker->marked, '\0') && !reader.dialect.trims &&
                   reader.header.size == header.size - 1 && reader.data_start == header.size &&
                   reader.columns == marker->reader.columns &&
                   (reader.columns == 1 || reader.dialect.separator == marker->dialect.separator);
    table_reader_close(&reader);
    return is_same;
}

static inline int put(struct table_marker *marker, faro_bytes lines, struct error *error)
{
    if (LIKELY(marker->part))
        return part_file_append(marker->part, lines, error);
    buffer_append(&marker->output, lines.data, lines.size);
    return marker->output.failed ? error_no_memory(error) : 0;
}

static int write_marked(struct table_marker *marker, struct error *error)
{
    struct part_file *part = marker->part;
    if (!marker->marked.failed && !marker->held.failed && !marker->reader.line.failed)
        return put(marker, buffer_bytes(&marker->marked), error);
    marker->output.failed = true;
    if (part) {
        part->failed = true;
        error_no_memory(&part->failure);
    }
    return error_no_memory(error);
}

static int release_held(struct table_marker *marker, struct error *error)
{
    mark_held(marker, MARK_HEADER);
    table_reader_close(&marker->reader);
    read_top(&marker->reader, &marker->marked, marker->dialect.separator);
    enum marking marking = MARK_ODD_ROWS;
    do
        mark_held(marker, marking);
    while (marking++ != MARK_HEADER && !is_read_back(marker));
    int status = write_marked(marker, error);
    buffer_free(&marker->held);
    buffer_free(&marker->marked);
    return status;
}

void table_marker_start(struct table_marker *marker, char separator, struct part_file *part)
{
    *marker = (struct table_marker){.part = part, .dialect = {separator, .quote = '"'}};
    gather_clues(&marker->reader);
}

int table_marker_write_header(struct table_marker *marker, faro_bytes line, struct error *error)
{
    buffer_append(&marker->held, line.data, line.size);
    return marker->held.failed ? write_marked(marker, error) : 0;
}

/* As is_watched, without splitting the row. */
static inline bool may_be_odd(const struct table_marker *marker, faro_bytes line)
{
    const struct table_clues *clues = &marker->reader.clues;
    if (marker->dialect.separator == '\t' && memchr(line.data, '"', line.size))
        return true;
    while (UNLIKELY(*line.data == marker->dialect.separator))
        line = bytes_after(line, 1);
    if (UNLIKELY(*line.data == '"'))
        return line.data[1] == '"' ||
               clues->first_cells[(unsigned char)line.data[1]] != ONLY_EMPTY_CELLS;
    if (clues->first_cells[(unsigned char)*line.data] == ONLY_EMPTY_CELLS)
        return false;
    faro_bytes cell = bytes_of(line.data, 0);
    while (cell.size + 1 < line.size && cell.data[cell.size] != marker->dialect.separator)
        cell.size++;
    return may_be_watched(clues, cell) && is_watched_text(clues, cell);
}

int table_marker_write_row(struct table_marker *marker, faro_bytes line, struct error *error)
{
    if (UNLIKELY(marker->held.size)) {
        buffer_append(&marker->held, line.data, line.size);
        return ++marker->held_rows < SAMPLE_ROWS && marker->held.size < SAMPLE_SIZE
                   ? 0
                   : release_held(marker, error);
    }
    if (LIKELY(!may_be_odd(marker, line)))
        return put(marker, line, error);
    buffer_truncate(&marker->marked, 0);
    append_marked(marker, line, &marker->marked);
    return write_marked(marker, error);
}

/* ---- Text in pieces ---- */

static int write_line(struct table_marker *marker, faro_bytes line, struct error *error)
{
    if (!marker->has_header) {
        marker->has_header = true;
        return table_marker_write_header(marker, line, error);
    }
    if (LIKELY(!is_blank_row(bytes_of(line.data, line.size - 1), marker->dialect)))
        return table_marker_write_row(marker, line, error);
    struct buffer quoted = {0};
    append_quoting(&quoted, line, 0, strspn(line.data, " "));
    int status = quoted.failed ? error_no_memory(error)
                               : table_marker_write_row(marker, buffer_bytes(&quoted), error);
    buffer_free(&quoted);
    return status;
}

int table_marker_write_text(struct table_marker *marker, faro_bytes text, struct error *error)
{
    size_t start = 0;
    for (size_t i = 0; i < text.size; i++) {
        marker->is_in_quotes ^= text.data[i] == '"';
        if (text.data[i] != '\n' || marker->is_in_quotes)
            continue;
        faro_bytes line = bytes_of(text.data + start, i + 1 - start);
        if (marker->line.size) {
            buffer_append(&marker->line, line.data, line.size);
            line = buffer_bytes(&marker->line);
        }
        if (marker->line.failed ? error_no_memory(error) : write_line(marker, line, error))
            return -1;
        marker->line.size = 0;
        start = i + 1;
    }
    buffer_append(&marker->line, text.data + start, text.size - start);
    return marker->line.failed ? error_no_memory(error) : 0;
}

void table_marker_finish(struct table_marker *marker)
{
    struct error shown_by_part;
    if (marker->held.size)
        release_held(marker, &shown_by_part);
    table_reader_close(&marker->reader);
    buffer_free(&marker->held);
    buffer_free(&marker->marked);
    buffer_free(&marker->line);
}
