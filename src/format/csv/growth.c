/* Where the whole rows of a growing table end. */
#include "base/hash.h"
#include "format/csv/clues.h"
#include "format/text/shape.h"

/* With fewer lines, a fault in the top may be only that the rest is missing. */
#define LINES_TO_JUDGE_BY 3

static uint64_t layout_of(const struct table_reader *reader)
{
    uint64_t hash = hash_chain(hash_bytes(buffer_bytes(&reader->names)), reader->data_start);
    hash = hash_chain(hash, (unsigned char)reader->dialect.separator);
    return hash_chain(hash, reader->dialect.trims) | 1;
}

/* How such a row is read depends on whether it is the file's last. */
static bool awaits_next_row(const struct table_reader *reader, faro_bytes text)
{
    return is_blank_row(text, reader->dialect)
               ? reader->columns == 1 && reader->options.keeps_empty_rows < 0
               : reader->columns > 1 && reader->options.footer && is_called_total(&reader->row);
}

/* The window is at a row, and the file ends in a line end. */
static int find_end(struct table_reader *reader, uint64_t consumed, struct growth *growth,
                    struct error *error)
{
    struct window *window = &reader->window;
    bool has_rows = consumed > 0;
    const char *awaited = NULL;
    growth->end = consumed;
    while (window->offset < window->file_size) {
        enum row_status status =
            window->bytes.size ? split_row(window->bytes, false, reader->dialect, &reader->row)
                               : ROW_UNFINISHED;
        bool lacks_end =
            status == ROW_UNFINISHED && window->bytes.size <= reader->options.row_limit;
        if (lacks_end && window_at_file_end(window)) {
            awaited = "its last row has a quote that is not closed";
            break;
        }
        if (lacks_end && window_extend(window, reader->options.row_limit + 1, error))
            return -1;
        if (lacks_end)
            continue;
        if (status != ROW_WHOLE) {
            growth->end = window->file_size;
            return 0;
        }
        faro_bytes text = bytes_of(window->bytes.data, reader->row.size);
        bool is_rest_of_line_end = !text.size && reader->follows_cr && *text.data == '\n';
        bool is_blank = is_blank_row(text, reader->dialect);
        if (!is_rest_of_line_end && awaits_next_row(reader, text))
            awaited = "its last row is empty or like a total, and is judged by the next";
        else if (!is_blank)
            awaited = NULL;
        has_rows |= !is_blank;
        table_take_row(reader, text.size);
        if (has_rows && !awaited)
            growth->end = window->offset;
    }
    growth->waits_since = awaited ? awaited : growth->waits_since;
    return 0;
}

static int has_few_lines(const char *path, const struct params *params, bool *has_few,
                         struct error *error)
{
    struct window window;
    bool failed = window_open(&window, &(struct input_range){path, 0, 0}, params, false,
                              SAMPLE_SIZE, error) ||
                  window_fill(&window, SAMPLE_SIZE, error);
    *has_few = window_at_file_end(&window) && count_lines(window.bytes) < LINES_TO_JUDGE_BY;
    window_close(&window);
    return failed ? -1 : 0;
}

/* For a file that is pinned at the growth's end, which it moves back to the end of a row. Rows can
 * be found from anywhere that is further from that end than a row is long. */
static int measure_rows(const struct growing_file *file, const char *format, struct growth *growth,
                        struct error *error)
{
    struct table_options options;
    if (table_options_read(&options, format, file->params, error))
        return -1;
    uint64_t size = growth->end, margin = 2 * options.row_limit + SAMPLE_SIZE;
    uint64_t start = size - file->consumed > 2 * margin ? size - margin : 0;
    struct input_range range = {file->path, start, start ? size - start : 0};
    struct table_reader reader;
    bool has_few = false;
    int status = table_reader_open(&reader, format, &range, file->params, error);
    growth->layout = status || !reader.columns ? 0 : layout_of(&reader);
    if (!status && !start && file->consumed) {
        /* The last byte that was consumed may be half of a CRLF. */
        window_seek(&reader.window, file->consumed - 1);
        status = window_fill(&reader.window, 1, error);
        reader.follows_cr = !status && *window_take(&reader.window, 1).data.data == '\r';
    }
    if (!status && !file->is_finished && reader.is_at_row)
        status = find_end(&reader, file->consumed, growth, error);
    else if (status && error->permanent)
        status = has_few_lines(file->path, file->params, &has_few, error);
    if (has_few && !file->is_finished)
        *growth = (struct growth){.waits_since = "it has too few lines to show how it is read"};
    table_reader_close(&reader);
    return status;
}

static int measure_table(const struct growing_file *file, const char *format, struct growth *growth,
                         struct error *error)
{
    if (measure_single_records(file, growth, error))
        return -1;
    growth->start = file->consumed;
    /* The job will judge the top by the rows up to the end, and no others. */
    for (uint64_t size = 0; growth->end > file->consumed && growth->end != size;) {
        struct vfs_pin pin;
        vfs_pin_size(&pin, file->path, size = growth->end);
        int status = measure_rows(file, format, growth, error);
        vfs_unpin(&pin);
        if (status)
            return -1;
    }
    return 0;
}

int measure_csv(const struct growing_file *file, struct growth *growth, struct error *error)
{
    return measure_table(file, "csv", growth, error);
}

int measure_tsv(const struct growing_file *file, struct growth *growth, struct error *error)
{
    return measure_table(file, "tsv", growth, error);
}
