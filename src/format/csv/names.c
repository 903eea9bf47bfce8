/* The names of a table's columns. */
#include "format/csv/steps.h"

#include <search.h>

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* A column without a name is called by its number, and one with a taken name gets that added. */
static int add_name(struct table_reader *reader, void **taken, struct cell cell,
                    struct error *error)
{
    struct buffer text = {0}, name = {0};
    if (buffer_extend(&text, cell.size + COPY_SLACK))
        text.size = (size_t)(copy_cell(text.data, cell) - text.data);
    for (size_t i = 0; i < text.size; i++)
        if (is_line_end(text.data[i]))
            text.data[i] = ' ';
    faro_bytes trimmed = trim_spaces(buffer_bytes(&text));
    buffer_printf(&name, "%.*s", (int)trimmed.size, trimmed.data);
    reader->columns++;
    if (!trimmed.size)
        buffer_printf(&name, "column%zu", reader->columns);
    while (!name.failed && tfind(name.data, taken, compare_texts))
        buffer_printf(&name, "_%zu", reader->columns);
    buffer_append(&reader->names, buffer_text(&name), name.size + 1);
    bool failed = text.failed || name.failed || reader->names.failed ||
                  !tsearch(name.data, taken, compare_texts);
    buffer_free(&text);
    if (failed)
        buffer_free(&name);
    return failed ? error_no_memory(error) : 0;
}

int table_read_names(struct table_reader *reader, struct error *error)
{
    const struct row *row = &reader->row;
    struct buffer *labels = &reader->clues.labels;
    bool has_header = reader->options.header != 0;
    void *taken = NULL;
    int status = 0;
    for (size_t i = 0; !status && i < row->cells.count; i++)
        status = add_name(reader, &taken,
                          has_header ? row->cells.items[i] : (struct cell){.data = ""}, error);
    tdestroy(taken, free);
    if (status || !has_header)
        return status;
    reader->has_spare_column = reader->columns > 1 && filled_width(row) == reader->columns - 1;
    buffer_append(&reader->header, reader->text.data, reader->text.size);
    for (size_t i = 0; i < filled_width(row); i++) {
        faro_bytes label = trimmed_cell(row->cells.items[i]);
        append_field(labels, label);
    }
    return reader->header.failed || labels->failed ? error_no_memory(error) : 0;
}
