/* Rows that may not be data: empty ones, comments, totals, and the tops of joined files.
 *
 * A verdict rests on the top of the file, the row, and a fixed stretch of what follows it. So it is
 * the same in any range. */
#include "format/csv/clues.h"

#define LOOK_AHEAD (8 * KIB)

static int pass_over(struct table_reader *reader, enum table_tally tally)
{
    reader->tallies[tally]++;
    return 0;
}

/* ---- What follows the row ---- */

struct ahead {
    faro_bytes lines;
    bool reaches_file_end;
};

/* This may move the row's bytes. */
static int look_ahead(struct table_reader *reader, struct ahead *ahead, struct error *error)
{
    struct window *window = &reader->window;
    size_t size = reader->row.size, most = LOOK_AHEAD + reader->header.size;
    if (window->bytes.size <= size + most && !window_at_file_end(window) &&
        (window_fill(window, size + most + SAMPLE_SIZE, error) || table_load_row(reader, error)))
        return -1;
    faro_bytes rest = bytes_after(window->bytes, size);
    *ahead = (struct ahead){bytes_of(rest.data, MIN(rest.size, most)), rest.size <= most};
    return 0;
}

static bool says_nothing(const struct table_reader *reader, faro_bytes line)
{
    line = after_boms(line);
    return is_blank_row(line, reader->dialect) || *line.data == reader->dialect.comment;
}

/* With at most so many other lines before it. */
static bool header_follows(struct table_reader *reader, faro_bytes lines, size_t others)
{
    for (faro_bytes line; reader->options.joined && cut_line(&lines, &line);) {
        if (says_nothing(reader, line))
            continue;
        if (table_split_line(reader, line, reader->dialect) &&
            compare_with_header(reader, &reader->line_row) == SAME_NAMES &&
            !is_marked_as_data(reader, &reader->line_row, after_boms(line)))
            return true;
        if (!separator_named_by(after_boms(line)) && !others--)
            break;
    }
    return false;
}

/* ---- Empty rows ---- */

static int judge_empty_row(struct table_reader *reader, struct error *error)
{
    int keeps = reader->options.keeps_empty_rows;
    bool is_all_line_end = !reader->row.size;
    struct ahead ahead;
    if (look_ahead(reader, &ahead, error))
        return -1;
    /* CR CR LF is one line end that was converted twice. */
    if (is_all_line_end && reader->follows_cr && starts_with(ahead.lines.data, "\r\n"))
        return 0;
    /* In one column that is how databases write NULL. Editors add them at the end, though. */
    if (keeps < 0)
        keeps = reader->columns == 1 && reader->text.size == reader->row.size &&
                !(ahead.reaches_file_end && strspn(ahead.lines.data, " \r\n") == ahead.lines.size);
    if (reader->row.cells.count < reader->columns)
        return pass_over(reader, SKIPPED_EMPTY_ROWS);
    if (!keeps)
        return pass_over(reader, reader->tells_keepable_rows && reader->options.keeps_empty_rows
                                     ? SKIPPED_KEEPABLE_ROWS
                                     : SKIPPED_EMPTY_ROWS);
    reader->tallies[KEPT_EMPTY_ROWS]++;
    return 1;
}

/* ---- Joined files ---- */

static int refuse_joined(struct table_reader *reader, const char *difference, struct error *error)
{
    error_permanent(error,
                    "a table with %s starts here, as when files are joined. " ADVISE_SEPARATE_INPUTS
                    "; if this row is data, say -D %s=false",
                    difference, PARAM_TABLE_JOINED);
    return table_refuse_row(reader, false, error);
}

static int judge_same_names(struct table_reader *reader, bool has_bom, struct error *error)
{
    const struct row *row = &reader->row;
    faro_bytes first = trimmed_cell(row->cells.items[0]);
    bool has_words = false; /* unlike the header 0,1 that pandas makes up */
    for (size_t i = 0; i < row->cells.count; i++)
        has_words |= row->cells.items[i].size && !is_figure(trimmed_cell(row->cells.items[i]));
    if (has_bom || reader->options.joined > 0 ||
        (has_words && (reader->columns > 1 || reader->clues.figure_columns)))
        return pass_over(reader, SKIPPED_HEADERS);
    if (reader->columns == 1 &&
        (!has_words || !bytes_equal(first, faro_text(buffer_text(&reader->clues.labels)))))
        return 1;
    error_permanent(error,
                    "the row equals the header. Say -D %s=true to leave out such rows, as of files "
                    "that were joined, or -D %s=false if they are data",
                    PARAM_TABLE_JOINED, PARAM_TABLE_JOINED);
    return table_refuse_row(reader, false, error);
}

/* As table_judge_row, but 1 only says that the row is not the top of another file. */
static int judge_as_top(struct table_reader *reader, struct error *error)
{
    const struct table_clues *clues = &reader->clues;
    const struct row *row = &reader->row;
    bool has_bom = reader->text.size < row->size;
    enum likeness likeness = compare_with_header(reader, row);
    if (likeness == SAME_NAMES)
        return judge_same_names(reader, has_bom, error);
    if (likeness == OTHER_ORDER)
        return refuse_joined(reader, "its columns in another order", error);
    if (clues->units.size && bytes_equal(reader->text, buffer_bytes(&clues->units)))
        return pass_over(reader, SKIPPED_UNITS);
    char separator = separator_named_by(reader->text);
    if (separator)
        return separator == reader->dialect.separator
                   ? pass_over(reader, SKIPPED_TITLES)
                   : refuse_joined(reader, "another separator", error);
    if (has_shape_of_title(clues, row)) {
        struct ahead ahead;
        if (look_ahead(reader, &ahead, error))
            return -1;
        if (header_follows(reader, ahead.lines, clues->title_count - 1))
            return pass_over(reader, SKIPPED_TITLES);
    }
    bool is_other_header = has_right_width(reader, row)
                               ? (likeness || has_bom) && has_words_for_figures(reader, row)
                               : likeness && row->cells.count > 2;
    return is_other_header && clues->labels.size ? refuse_joined(reader, "other columns", error)
                                                 : 1;
}

/* Cuts off the first line of a joined file, where the one before had no last line end. 1 if so. */
static int cut_glued_line(struct table_reader *reader, struct error *error)
{
    const struct table_clues *clues = &reader->clues;
    size_t glued = measure_glued_line(reader);
    if (!glued || (has_right_width(reader, &reader->row) && !clues->watches_all_rows))
        return 0;
    struct ahead ahead;
    if (look_ahead(reader, &ahead, error))
        return -1;
    if (clues->title_count && !header_follows(reader, ahead.lines, clues->title_count - 1))
        return 0;
    faro_bytes text = bytes_of(reader->text.data, reader->text.size - glued);
    if (text.size > UTF8_BOM_SIZE && starts_with_bom(bytes_after(text, text.size - UTF8_BOM_SIZE)))
        text.size -= UTF8_BOM_SIZE;
    if (!table_split_line(reader, text, reader->dialect) ||
        reader->line_row.cells.count != reader->columns ||
        (reader->columns == 1 && !clues->title_count && !is_figure(text)))
        return 0;
    struct row whole = reader->row;
    reader->row = reader->line_row;
    reader->line_row = whole;
    reader->text = text;
    reader->tallies[clues->title_count ? SKIPPED_TITLES : SKIPPED_HEADERS]++;
    return 1;
}

/* ---- Totals ---- */

static bool is_note(struct table_reader *reader, faro_bytes line)
{
    return table_split_line(reader, line, reader->dialect) &&
           filled_width(&reader->line_row) == 1 &&
           (reader->line_row.cells.count == 1 || reader->columns > 2);
}

/* 1 if no data follows the row in its file, or in its part of a joined one. */
static int ends_table(struct table_reader *reader, struct error *error)
{
    struct ahead ahead;
    if (look_ahead(reader, &ahead, error))
        return -1;
    if (header_follows(reader, ahead.lines, reader->clues.title_count))
        return 1;
    for (faro_bytes line; cut_line(&ahead.lines, &line);)
        if (!says_nothing(reader, line) && !is_note(reader, line))
            return 0;
    return ahead.reaches_file_end;
}

static int judge_footer(struct table_reader *reader, struct error *error)
{
    if (reader->options.footer > 0)
        return pass_over(reader, SKIPPED_FOOTERS);
    error_permanent(error,
                    "the last row looks like a total of the others. Say -D %s=true to leave out "
                    "such a row, or -D %s=false if it is data",
                    PARAM_TABLE_FOOTER, PARAM_TABLE_FOOTER);
    return table_refuse_row(reader, false, error);
}

static int judge_subtotal(struct table_reader *reader, struct error *error)
{
    if (reader->options.subtotals > 0)
        return pass_over(reader, SKIPPED_SUBTOTALS);
    error_permanent(error,
                    "the row looks like a subtotal. Say -D %s=true to leave out such rows, or -D "
                    "%s=false if they are data",
                    PARAM_TABLE_SUBTOTALS, PARAM_TABLE_SUBTOTALS);
    return table_refuse_row(reader, false, error);
}

/* ---- The rest ---- */

static int refuse_stray_quotes(struct table_reader *reader, struct error *error)
{
    error_permanent(error,
                    "the quotes that open here enclose lines that look like rows. If quotes are "
                    "plain text, say -D %s=none; if this is one row, -D %s='\"'",
                    PARAM_TABLE_QUOTE, PARAM_TABLE_QUOTE);
    return table_refuse_row(reader, false, error);
}

static int judge_width(struct table_reader *reader, struct error *error)
{
    struct row *row = &reader->row;
    if (reader->has_spare_column && row->cells.count == reader->columns - 1 &&
        !ARRAY_PUSH(&row->cells, (struct cell){.data = row->start}))
        return error_no_memory(error);
    return has_right_width(reader, row) ? 1 : table_refuse_width(reader, error);
}

/* Such as a colour or a tag is data, unless the file is seen to have comments. */
static int judge_hash_row(struct table_reader *reader, struct error *error)
{
    faro_bytes rest = bytes_after(trimmed_cell(reader->row.cells.items[0]), 1);
    bool hides_figure = reader->clues.figure_columns & 1 && is_figure(rest);
    if (!reader->clues.has_comments && !hides_figure && !starts_as_remark(reader->text)) {
        reader->tallies[KEPT_HASH_ROWS]++;
        return 1;
    }
    error_permanent(error, "the row starts with #. " ADVISE_COMMENT "; if not, -D %s=none",
                    PARAM_TABLE_COMMENT);
    return table_refuse_row(reader, false, error);
}

int table_judge_row(struct table_reader *reader, struct error *error)
{
    const struct table_options *options = &reader->options;
    const struct row *row = &reader->row;
    if (is_comment(row, reader->dialect))
        return pass_over(reader, SKIPPED_COMMENTS);
    if (is_blank_row(reader->text, reader->dialect))
        return judge_empty_row(reader, error);
    int status = options->joined ? cut_glued_line(reader, error) : 0;
    if (status < 0)
        return -1;
    bool was_glued = status;
    if (is_marked_as_data(reader, row, reader->text))
        return judge_width(reader, error);
    if (options->joined && !was_glued && (status = judge_as_top(reader, error)) <= 0)
        return status;
    if (options->footer && reader->columns > 1 && is_called_total(row) &&
        (status = was_glued ? 1 : ends_table(reader, error)))
        return status < 0 ? -1 : judge_footer(reader, error);
    if (options->subtotals && reader->columns > 1 && is_called_subtotal(row))
        return judge_subtotal(reader, error);
    if (may_have_stray_quotes(reader))
        return refuse_stray_quotes(reader, error);
    if ((status = judge_width(reader, error)) <= 0)
        return status;
    return *row->start == '#' && !options->has_said_comment ? judge_hash_row(reader, error) : 1;
}
