#include "cli/sql/printing.h"

#include "base/descriptor.h"
#include "base/stop_signals.h"
#include "cli/sql/grid.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define USUAL_WIDTH 80
#define PRINTED_AT_ONCE (64 * KIB)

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

static int print_rest(struct row_reader *reader, struct error *error)
{
    faro_bytes bytes;
    int status;
    while ((status = row_reader_next_bytes(reader, &bytes, error)) > 0)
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

/* Readers pass over a blank line, and would lose that row. */
static int print_lone_column(struct row_reader *reader, struct buffer *text, struct error *error)
{
    int status;
    while ((status = row_reader_next_row(reader, error)) > 0) {
        append_cell(text, row_reader_cell(reader, 0), "\n");
        if (text->size < PRINTED_AT_ONCE || text->failed)
            continue;
        if ((status = print(buffer_bytes(text), error)))
            break;
        buffer_truncate(text, 0);
    }
    return status;
}

/* Passes the types too. What it neither prints nor appends can be printed as it is. */
static int begin_csv(struct row_reader *reader, struct buffer *to, struct error *error)
{
    if (row_reader_next_row(reader, error) < 0)
        return -1;
    size_t width = reader->cells.count;
    for (size_t i = 0; i < width; i++)
        append_cell(to, row_reader_cell(reader, i), i + 1 < width ? "," : "\n");
    if (row_reader_next_row(reader, error) < 0)
        return -1;
    return width == 1 ? print_lone_column(reader, to, error) : 0;
}

static int take_lines(struct row_reader *reader, struct buffer *to, struct error *error)
{
    int status;
    for (size_t row = 0; (status = row_reader_next_row(reader, error)) > 0; row++) {
        if (row < 2)
            continue;
        append_harmless(to, row_reader_cell(reader, 0));
        buffer_printf(to, "\n");
    }
    return status;
}

int print_result(const char *directory, enum print_style style, size_t width, struct error *error)
{
    struct row_reader reader = {0};
    struct buffer text = {0};
    int status = row_reader_open(&reader, directory, error);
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
    row_reader_close(&reader);
    return status;
}
