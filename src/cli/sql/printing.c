#include "cli/sql/printing.h"

#include "base/system/descriptor.h"
#include "base/system/stop_signals.h"
#include "cli/sql/grid.h"
#include "format/csv/marks.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define USUAL_WIDTH 80

size_t width_of_stdout(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
        return 0;
    return size.ws_col ? size.ws_col : USUAL_WIDTH;
}

static int print(faro_bytes bytes, struct error *error)
{
    if (stop_signals_seen())
        return 1;
    if (!write_all(STDOUT_FILENO, bytes.data, bytes.size))
        return 0;
    return errno == EPIPE ? 1 : error_system(error, "cannot print the result");
}

static int print_rest(struct result_reader *reader, struct error *error)
{
    faro_bytes bytes;
    int status;
    while ((status = result_reader_next_bytes(reader, &bytes, error)) > 0)
        if ((status = print(bytes, error)))
            break;
    return status;
}

/* A blank cell gets quotes, and so does a NULL. */
static void append_cell(struct buffer *to, faro_bytes cell, const char *after)
{
    bool is_quoted = !cell.size || strspn(cell.data, " \t") == cell.size ||
                     strcspn(cell.data, ",\"\r\n") < cell.size;
    buffer_append(to, "\"", is_quoted);
    for (const char *quote; cell.size && (quote = memchr(cell.data, '"', cell.size));) {
        size_t size = (size_t)(quote - cell.data) + 1;
        buffer_append(to, cell.data, size);
        buffer_append(to, "\"", 1);
        cell = bytes_after(cell, size);
    }
    buffer_append(to, cell.data, cell.size);
    buffer_append(to, "\"", is_quoted);
    buffer_append(to, after, 1);
}

/* With the quotes that a file has too, so that no row is passed over when it is read. It prints
 * the header in `text`, and leaves the last rows there. */
static int print_marked(struct result_reader *reader, struct buffer *text, struct error *error)
{
    struct table_marker marker;
    table_marker_start(&marker, ',', NULL);
    faro_bytes bytes = buffer_bytes(text);
    int status = text->failed ? error_no_memory(error) : 0;
    while (!status && !(status = table_marker_write_text(&marker, bytes, error)) &&
           (status = result_reader_next_bytes(reader, &bytes, error)) > 0) {
        status = print(buffer_bytes(&marker.output), error);
        buffer_truncate(&marker.output, 0);
    }
    table_marker_finish(&marker);
    buffer_free(text);
    *text = marker.output;
    return status;
}

/* Passes the types too. */
static int begin_csv(struct result_reader *reader, struct buffer *to, struct error *error)
{
    if (result_reader_next_row(reader, error) < 0)
        return -1;
    size_t width = reader->cells.count;
    for (size_t i = 0; i < width; i++)
        append_cell(to, result_reader_cell(reader, i), i + 1 < width ? "," : "\n");
    if (result_reader_next_row(reader, error) < 0)
        return -1;
    return print_marked(reader, to, error);
}

static int take_lines(struct result_reader *reader, struct buffer *to, struct error *error)
{
    int status;
    for (size_t row = 0; (status = result_reader_next_row(reader, error)) > 0; row++) {
        if (row < 2)
            continue;
        append_harmless(to, result_reader_cell(reader, 0));
        buffer_printf(to, "\n");
    }
    return status;
}

int print_result(const char *directory, enum print_style style, size_t width, struct error *error)
{
    struct result_reader reader = {0};
    struct buffer text = {0};
    int status = result_reader_open(&reader, directory, error);
    if (!status && style != PRINT_AS_IT_IS)
        status = style == PRINT_CSV ? begin_csv(&reader, &text, error)
                 : style == PRINT_LINES
                     ? take_lines(&reader, &text, error)
                     : draw_grid(&reader, width, style == PRINT_TABLE, &text, error);
    if (!status)
        status = text.failed ? error_no_memory(error) : print(buffer_bytes(&text), error);
    if (!status)
        status = print_rest(&reader, error);
    buffer_free(&text);
    result_reader_close(&reader);
    return status;
}
