/* Saying where a table cannot be read, and what would help. */
#include "base/ascii.h"
#include "base/units.h"
#include "format/csv/clues.h"

/* Past this, an error names the byte, because counting lines would take long. */
#define MOST_BYTES_TO_LOCATE (16 * GIB)

#define ADVISE_ESCAPE                                                                              \
    "If a backslash escapes quotes, as in Spark's files, say -D " PARAM_TABLE_ESCAPE "='\\'"

/* About how much data the file has before an offset of the window. */
static double data_before(const struct window *window, uint64_t offset)
{
    uint64_t origin = window->decoded_from;
    return (double)origin * window_expansion(window) + (double)(offset - origin);
}

/* The offset counts on from the end of the blocks in `before`. */
static int count_lines_before(struct input_range before, const struct params *params,
                              uint64_t offset, uint64_t *lines, struct error *error)
{
    uint64_t beyond = offset - before.length;
    struct window window;
    int status = window_open(&window, &before, params, before.length > 0, WINDOW_READ_SIZE, error);
    for (bool after_cr = false;
         !status && window.offset < MIN(window.range_end + beyond, window.file_size);) {
        status = window_fill(&window, WINDOW_READ_SIZE, error);
        uint64_t left = window.range_end + beyond - window.offset;
        faro_bytes text = window_take(&window, MIN(window.bytes.size, left)).data;
        if (text.size) {
            *lines += scanner.count_line_ends(text) - (after_cr && text.data[0] == '\n');
            after_cr = text.data[text.size - 1] == '\r';
        }
    }
    window_close(&window);
    return status;
}

int locate_line(const struct window *window, const char *path, const struct params *params,
                uint64_t offset, struct error *error)
{
    struct error ignored;
    uint64_t lines = 0;
    uint64_t origin = window->decoded_from;
    if (data_before(window, offset) <= MOST_BYTES_TO_LOCATE &&
        !count_lines_before((struct input_range){path, 0, origin}, params, offset, &lines,
                            &ignored))
        return error_prefix(error, "%s, line %" PRIu64, path, lines + 1);
    if (!origin)
        return error_prefix(error, "%s, byte %" PRIu64, path, offset);
    return error_prefix(error, "%s, byte %" PRIu64 " of the data in the blocks from byte %" PRIu64,
                        path, offset - origin, origin);
}

int table_locate_error(const struct table_reader *reader, uint64_t offset, struct error *error)
{
    return reader->range
               ? locate_line(&reader->window, reader->range->path, reader->params, offset, error)
               : -1;
}

int table_blame_first_fault(const struct table_reader *reader, struct error *error)
{
    struct input_range before = {reader->range->path, 0, reader->range->start};
    if (!error->permanent || !before.length ||
        data_before(&reader->window, before.length) > MOST_BYTES_TO_LOCATE)
        return -1;
    struct table_reader scout;
    struct error earlier;
    int status =
        table_reader_open(&scout, reader->format, &before, reader->params, &earlier) ? -1 : 1;
    for (faro_bytes text; status > 0;)
        status = table_reader_next(&scout, &text, &earlier);
    table_reader_close(&scout);
    if (status)
        *error = earlier;
    return -1;
}

static bool may_be_comment(const struct table_reader *reader)
{
    return !reader->options.has_said_comment && *reader->row.start == '#';
}

static bool may_escape_quotes(const struct table_reader *reader, faro_bytes text)
{
    const char escaped[] = {'\\', reader->dialect.quote};
    return !reader->options.has_said_escape && reader->dialect.quote &&
           memmem(text.data, text.size, escaped, sizeof escaped);
}

static const char glued_header[] =
    "the header follows this row on the same line, as when files are joined and one has no last "
    "line end. " ADVISE_SEPARATE_INPUTS;

/* Whether the header's last name ends the line, with or without quotes. */
static bool ends_as_header(const struct table_reader *reader, faro_bytes line)
{
    faro_bytes labels = buffer_bytes(&reader->clues.labels), label = FARO_EMPTY;
    while (labels.size)
        cut_field(&labels, &label);
    line.size -= line.size && line.data[line.size - 1] == reader->dialect.quote;
    return label.size && line.size > label.size &&
           equal_but_for_case(bytes_after(line, line.size - label.size), label);
}

int table_refuse_syntax(struct table_reader *reader, enum row_status status, struct error *error)
{
    static const char plain_quotes[] =
        "if quotes are plain text, say -D " PARAM_TABLE_QUOTE "=none";
    if (status == ROW_NO_MEMORY)
        return error_no_memory(error);
    /* How much else is loaded differs from range to range, and the message must not. */
    struct window *window = &reader->window;
    uint64_t limit = reader->options.row_limit;
    size_t size = reader->row.size;
    bool is_comment_like = may_be_comment(reader);
    if (window_fill(window, limit + 1, error))
        return -1;
    faro_bytes text = bytes_of(window->bytes.data, MIN(window->bytes.size, limit + 1));
    if (size < text.size)
        text.size = size + scanner.find_line_end(bytes_after(text, size));

    if (size <= limit && status == ROW_HAS_NUL)
        error_permanent(error, "there is a NUL byte, so this is not a table of text");
    else if (is_comment_like)
        error_permanent(error, "the row starts with #, and is malformed. " ADVISE_COMMENT
                               "; if not, -D " PARAM_TABLE_COMMENT "=none");
    else if (may_escape_quotes(reader, text))
        error_permanent(error, "the row's quotes do not pair up. " ADVISE_ESCAPE
                               "; if not, -D " PARAM_TABLE_ESCAPE "=none");
    else if (size > limit)
        error_permanent(error,
                        "a quote is not closed, or the row is longer than the limit of %s; -D %s "
                        "raises it",
                        format_size(limit).text, PARAM_TABLE_ROW_LIMIT);
    else if (status == ROW_UNCLOSED)
        error_permanent(error, "a quote is never closed; %s", plain_quotes);
    else if (reader->options.joined && ends_as_header(reader, text))
        error_permanent(error, "text follows a closing quote; it seems that %s", glued_header);
    else
        error_permanent(error,
                        "text follows a closing quote. A quote inside quotes must be doubled; %s",
                        plain_quotes);
    return table_locate_error(reader, window->offset, error);
}

int table_refuse_row(struct table_reader *reader, bool may_skip, struct error *error)
{
    /* To skip only the comments that are malformed would leave the others in the data. */
    if (may_skip && !reader->locate && may_be_comment(reader)) {
        may_skip = false;
        error_permanent(error,
                        "the row starts with #, and does not fit the columns. " ADVISE_COMMENT
                        "; if not, -D " PARAM_TABLE_COMMENT "=none");
    }
    if (!may_skip || !reader->options.skips_bad_rows) {
        if (reader->locate)
            return reader->locate(reader, error);
        table_locate_error(reader, reader->row_offset, error);
        return table_blame_first_fault(reader, error);
    }
    reader->tallies[SKIPPED_BAD_ROWS] += !reader->row_is_bad;
    reader->row_is_bad = true;
    return 0;
}

/* The last cell of a row and the first of the header make one, and other names follow. */
static bool ends_in_names(const struct table_reader *reader)
{
    const struct row *row = &reader->row;
    if (reader->columns < 2 || row->cells.count != 2 * reader->columns - 1)
        return false;
    for (size_t i = reader->columns; i < filled_width(row); i++)
        if (find_name(buffer_bytes(&reader->clues.labels), trimmed_cell(row->cells.items[i])) < 0)
            return false;
    return true;
}

static bool is_header_with_other_separator(struct table_reader *reader)
{
    struct dialect dialect = reader->dialect;
    for (const char *next = USUAL_SEPARATORS; (dialect.separator = *next); next++)
        if (*next != reader->dialect.separator && table_split_line(reader, reader->text, dialect) &&
            filled_width(&reader->line_row) > 1 && compare_with_header(reader, &reader->line_row))
            return true;
    return false;
}

int table_refuse_width(struct table_reader *reader, struct error *error)
{
    const struct row *row = &reader->row;
    size_t count = row->cells.count, columns = reader->columns;
    bool may_skip = false;
    if (reader->options.joined && ends_in_names(reader)) {
        error_permanent(error, "%s; if it is a bad row, say -D %s=false", glued_header,
                        PARAM_TABLE_JOINED);
    } else if (reader->options.joined && is_header_with_other_separator(reader)) {
        error_permanent(error,
                        "the header comes again with another separator, as when files are "
                        "joined. " ADVISE_SEPARATE_INPUTS "; if it is a bad row, say -D %s=false",
                        PARAM_TABLE_JOINED);
    } else if (may_escape_quotes(reader, reader->text) && !may_be_comment(reader)) {
        error_permanent(
            error, "the row has %zu fields in place of %zu. " ADVISE_ESCAPE "; if not, -D %s=none",
            count, columns, PARAM_TABLE_ESCAPE);
    } else {
        may_skip = true;
        error_permanent(error,
                        "the row has %zu field%s, and the %s has %zu. To skip and count such rows, "
                        "say -D %s=skip; to skip lines above the header, -D %s=LINES",
                        count, plural(count), reader->header.size ? "header" : "first row", columns,
                        PARAM_TABLE_BAD, PARAM_TABLE_SKIP);
    }
    return table_refuse_row(reader, may_skip, error);
}
