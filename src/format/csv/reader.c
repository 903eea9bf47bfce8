/* The rows of a range. Nearly all are known to be data by their width and their first cell, and the
 * others go to table_judge_row. */
#include "format/text/reader.h"
#include "format/csv/clues.h"

const char *const table_tally_names[TABLE_TALLIES] = {
    [SKIPPED_TITLES] = "Lines above the header skipped",
    [SKIPPED_UNITS] = "Rows of units skipped",
    [SKIPPED_HEADERS] = "Repeated headers skipped",
    [SKIPPED_COMMENTS] = "Comment rows skipped",
    [SKIPPED_EMPTY_ROWS] = "Empty rows skipped",
    [SKIPPED_KEEPABLE_ROWS] = "Rows of empty cells skipped (table.empty=keep reads them)",
    [SKIPPED_FOOTERS] = "Footers skipped",
    [SKIPPED_SUBTOTALS] = "Subtotals skipped",
    [SKIPPED_BAD_ROWS] = "Bad rows skipped",
    [KEPT_EMPTY_ROWS] = "Empty rows read as missing values",
    [KEPT_HASH_ROWS] = "Rows that start with # read as data (see table.comment)",
};

int table_reader_open(struct table_reader *reader, const char *format,
                      const struct input_range *range, const struct params *params,
                      struct error *error)
{
    *reader = (struct table_reader){.format = format, .range = range, .params = params};
    struct window *window = &reader->window;
    if (table_options_read(&reader->options, format, params, error) ||
        window_open(window, range, params, range->length > 0, WINDOW_READ_SIZE, error))
        return -1;
    if (range->start)
        window_set_range(window, 0, range->start);
    if (check_decoded_text(window, range->path, params, error) || table_read_head(reader, error))
        return -1;
    reader->top_end = window->by_blocks ? decoder_position(window->decoder) : reader->data_start;
    /* Every range reads the top, and the first counts it. */
    if (range->start || !range->length)
        memset(reader->tallies, 0, sizeof reader->tallies);
    reader->is_at_row = true;
    return range->start ? table_seek_first_row(reader, error) : 0;
}

int table_reader_move(struct table_reader *reader, const struct input_range *range,
                      struct error *error)
{
    if (range->start <= reader->top_end)
        return 0;
    reader->is_at_row &= range->start == reader->window.asked_end;
    reader->range = range;
    reader->columns += reader->has_dropped_spare_column;
    reader->has_spare_column |= reader->has_dropped_spare_column;
    reader->has_dropped_spare_column = false;
    memset(reader->tallies, 0, sizeof reader->tallies);
    return table_seek_first_row(reader, error) ? -1 : 1;
}

void table_reader_close(struct table_reader *reader)
{
    window_close(&reader->window);
    buffer_free(&reader->names);
    buffer_free(&reader->header);
    buffer_free(&reader->clues.labels);
    buffer_free(&reader->clues.units);
    buffer_free(&reader->clues.titles);
    buffer_free(&reader->line);
    ARRAY_FREE(&reader->row.cells);
    ARRAY_FREE(&reader->line_row.cells);
}

int table_expect_columns(struct table_reader *reader, size_t count, struct error *error)
{
    bool may_drop = reader->has_spare_column && reader->columns == count + 1;
    if (may_drop && filled_width(&reader->row) <= count) {
        reader->columns = count;
        reader->has_spare_column = false;
        reader->has_dropped_spare_column = true;
    }
    return reader->columns == count
               ? 0
               : error_permanent(error, "%s has %zu columns, but the first file has %zu",
                                 reader->range->path, reader->columns, count);
}

bool table_split_line(struct table_reader *reader, faro_bytes line, struct dialect dialect)
{
    buffer_truncate(&reader->line, 0);
    buffer_append(&reader->line, line.data, line.size);
    buffer_append(&reader->line, (char[MARK_STRIDE]){0}, MARK_STRIDE);
    return !reader->line.failed &&
           split_row(bytes_of(reader->line.data, line.size), true, dialect, &reader->line_row) ==
               ROW_WHOLE &&
           reader->line_row.size == line.size;
}

static inline int load_row(struct table_reader *reader, struct error *error)
{
    struct window *window = &reader->window;
    struct row *row = &reader->row;
    uint64_t limit = reader->options.row_limit;
    for (;;) {
        enum row_status status =
            split_row(window->bytes, window_at_file_end(window), reader->dialect, row);
        if (LIKELY(status == ROW_WHOLE && row->size <= limit))
            break;
        if (status != ROW_UNFINISHED || row->size > limit)
            return table_refuse_syntax(reader, status, error);
        if (window_extend(window, limit + 1, error))
            return -1;
    }
    reader->text = bytes_of(row->start, (size_t)(window->bytes.data + row->size - row->start));
    return 0;
}

int table_load_row(struct table_reader *reader, struct error *error)
{
    return load_row(reader, error);
}

static inline bool is_plain_data(const struct table_reader *reader)
{
    const struct row *row = &reader->row;
    return !is_watched(&reader->clues, row) && reader->text.size == row->size &&
           (LIKELY(row->cells.count == reader->columns) || has_right_width(reader, row)) &&
           (LIKELY(!reader->clues.watches_all_rows) || !may_start_joined_file(reader)) &&
           (LIKELY(!reader->options.subtotals) || !is_called_subtotal(row)) &&
           (LIKELY(!row->spans_lines) || !may_have_stray_quotes(reader));
}

__attribute__((always_inline)) static inline int next_row(struct table_reader *reader,
                                                          faro_bytes *text, struct error *error)
{
    struct window *window = &reader->window;
    while (is_in_range(window)) {
        if (UNLIKELY(!window->bytes.size)) {
            if (window_extend(window, SIZE_MAX, error))
                return -1;
            continue;
        }
        if (*window->bytes.data == '\n' && reader->follows_cr) {
            table_take_row(reader, 0);
            continue;
        }
        if (UNLIKELY(load_row(reader, error)))
            return table_blame_first_fault(reader, error);
        size_t size = reader->row.size;
        reader->row_offset = window->offset;
        reader->row_is_bad = false;
        int is_data = LIKELY(is_plain_data(reader)) ? 1 : table_judge_row(reader, error);
        if (UNLIKELY(is_data < 0))
            return -1;
        table_take_row(reader, size);
        if (LIKELY(is_data)) {
            *text = reader->text;
            return 1;
        }
    }
    return 0;
}

int table_reader_next(struct table_reader *reader, faro_bytes *text, struct error *error)
{
    return next_row(reader, text, error);
}

int table_next_batch(struct reader *base, struct batch *batch, struct error *error)
{
    struct table_reader *table = (struct table_reader *)base;
    int status = next_row(table, &batch->records[0].value, error);
    batch->records[0].position = table->row_offset;
    batch->count = 1;
    return status;
}
