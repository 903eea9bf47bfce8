#include "cli/sql/printing.h"

#include "base/descriptor.h"
#include "base/stop_signals.h"
#include "cli/sql/grid.h"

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

static int print_rest(struct row_reader *reader, struct error *error)
{
    faro_bytes bytes;
    int status;
    while ((status = row_reader_next_bytes(reader, &bytes, error)) > 0)
        if ((status = print(bytes, error)))
            break;
    return status;
}

/* Passes the types too. */
static int take_names(struct row_reader *reader, struct buffer *to, struct error *error)
{
    if (row_reader_next_row(reader, error) < 0)
        return -1;
    for (size_t i = 0; i < reader->cells.count; i++) {
        const char *name = row_reader_cell(reader, i).data;
        const char *quote = name && (!*name || strpbrk(name, ",\"\r\n")) ? "\"" : "";
        buffer_printf(to, "%s%s", i ? "," : "", quote);
        for (; name && *name; name++)
            buffer_printf(to, "%s%c", *name == '"' ? "\"" : "", *name);
        buffer_printf(to, "%s", quote);
    }
    buffer_printf(to, "\n");
    return row_reader_next_row(reader, error) < 0 ? -1 : 0;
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
        status = style == PRINT_CSV ? take_names(&reader, &text, error)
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
