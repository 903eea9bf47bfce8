/* The top of a table: what lies above its header, the header, and a row of units. */
#include "format/csv/clues.h"

/* Loads the line at the window's start, or at least a row's worth of it. */
static int peek_line(struct table_reader *reader, faro_bytes *line, struct error *error)
{
    struct window *window = &reader->window;
    for (size_t size = SAMPLE_SIZE;; size = 2 * window->bytes.size) {
        *line = bytes_of(window->bytes.data, scanner.find_line_end(window->bytes));
        if (line->size + 1 < window->bytes.size || window_at_file_end(window) ||
            line->size > reader->options.row_limit)
            return 0;
        if (window_fill(window, MAX(size, SAMPLE_SIZE), error))
            return -1;
    }
}

static bool is_blank_line(faro_bytes line, char separator)
{
    bool blank = separator && is_blank_row(line, (struct dialect){.separator = separator});
    for (const char *candidate = USUAL_SEPARATORS; !separator && *candidate; candidate++)
        blank |= is_blank_row(line, (struct dialect){.separator = *candidate});
    return blank;
}

static void note_title(struct table_clues *clues, faro_bytes line)
{
    clues->has_comments |= *line.data == '#';
    if (clues->title_count == MOST_TITLES || line.size > SAMPLE_SIZE)
        return;
    clues->title_count++;
    buffer_append(&clues->titles, line.data, line.size);
    buffer_append(&clues->titles, "\n", 1);
}

/* Passes the lines that the user asked to skip, blank ones, comments and Excel's "sep=;". */
static int skip_preamble(struct table_reader *reader, uint64_t *lines, struct error *error)
{
    struct window *window = &reader->window;
    struct table_options *options = &reader->options;
    for (faro_bytes line;; ++*lines) {
        if (peek_line(reader, &line, error))
            return -1;
        window_take(window, line.size - after_boms(line).size);
        line = after_boms(line);
        if (!window->bytes.size || line.size > options->row_limit)
            return 0;
        char separator = separator_named_by(line);
        bool is_blank = is_blank_line(line, options->separator);
        if ((int64_t)*lines < options->skip || separator)
            reader->tallies[SKIPPED_TITLES]++;
        else if (options->comment && *line.data == options->comment)
            reader->tallies[SKIPPED_COMMENTS]++;
        else if (is_blank)
            reader->tallies[SKIPPED_EMPTY_ROWS]++;
        else
            return 0;
        if (!is_blank)
            note_title(&reader->clues, line);
        if (!options->separator && separator != options->quote && separator != options->escape)
            options->separator = separator;
        window_take(window, skip_line_end(window->bytes, line.size));
    }
}

/* Whatever is wrong with a first row that starts with #, a comment is the likeliest cause. */
static int refuse_first_row(const struct table_reader *reader, struct error *error)
{
    if (*reader->window.bytes.data == '#' && !reader->options.has_said_comment &&
        reader->options.skip < 0)
        error_permanent(error,
                        "this starts with #, and does not look like the header. " ADVISE_COMMENT
                        "; if not, -D %s=none. If the header is a later row that starts with #, "
                        "say -D %s=LINES",
                        PARAM_TABLE_COMMENT, PARAM_TABLE_SKIP);
    return table_locate_error(reader, reader->window.offset, error);
}

/* They are the first row below the header, unless that is a comment. */
static int skip_units(struct table_reader *reader, struct error *error)
{
    struct window *window = &reader->window;
    while (!reader->tallies[SKIPPED_UNITS]) {
        if (table_load_row(reader, error))
            return -1;
        if (!window->bytes.size)
            return 0;
        if (is_comment(&reader->row, reader->dialect)) {
            reader->tallies[SKIPPED_COMMENTS]++;
        } else if (reader->row.size) {
            reader->tallies[SKIPPED_UNITS]++;
            buffer_append(&reader->clues.units, reader->text.data, reader->text.size);
            watch_row(&reader->clues, &reader->row);
        } else if (!reader->follows_cr || *window->bytes.data != '\n') {
            reader->tallies[SKIPPED_EMPTY_ROWS]++;
        }
        table_take_row(reader, reader->row.size);
    }
    return reader->clues.units.failed ? error_no_memory(error) : 0;
}

static int read_header(struct table_reader *reader, uint64_t lines_above, struct error *error)
{
    struct table_options *options = &reader->options;
    options->has_said_comment |= options->separator == '#' || options->quote == '#';
    if (table_choose_dialect(reader, lines_above, error))
        return refuse_first_row(reader, error);
    if (table_load_row(reader, error) || table_read_names(reader, error))
        return -1;
    size_t size = reader->row.size;
    gather_clues(reader);
    if (table_check_first_rows(reader, lines_above, error))
        return error->permanent ? refuse_first_row(reader, error) : -1;
    if (!options->header)
        return 0;
    /* In one column, a header that is glued to a row does not make that any wider. */
    reader->clues.watches_all_rows =
        options->joined &&
        (reader->clues.title_count || (reader->columns == 1 && reader->clues.figure_columns));
    table_take_row(reader, size);
    return options->units > 0 ? skip_units(reader, error) : 0;
}

int table_read_head(struct table_reader *reader, struct error *error)
{
    struct window *window = &reader->window;
    uint64_t lines = 0;
    if (skip_preamble(reader, &lines, error) || window_fill(window, SAMPLE_SIZE, error))
        return -1;
    if (reader->clues.titles.failed)
        return error_no_memory(error);
    if (window->bytes.size && read_header(reader, lines, error))
        return -1;
    reader->data_start = window->offset;
    return 0;
}
