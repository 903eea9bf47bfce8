/* The "jsonl" output format: a line with an object for each record. */
#include "base/escape.h"
#include "format/formats.h"
#include "format/jsonl/syntax.h"
#include "format/part_file.h"
#include "format/typed/output_columns.h"

struct record_writer {
    struct part_file part;
    bool takes_objects;
    struct output_columns columns;
    struct buffer keys; /* fields: what goes before each value */
    struct buffer line;
};

static struct record_writer *open_jsonl(const struct output_request *request, struct error *error)
{
    struct record_writer *writer = allocate_zeroed(sizeof *writer, error);
    if (!writer || part_file_create_encoded(&writer->part, request->path, request->params, error)) {
        free(writer);
        return NULL;
    }
    writer->takes_objects = params_get(request->params, PARAM_OUTPUT_COLUMNS);
    writer->columns = output_columns_of(request);
    return writer;
}

static int write_header(struct record_writer *writer, struct table_header header,
                        struct error *error)
{
    return output_columns_take_header(&writer->columns, header, error);
}

static int settle_columns(struct record_writer *writer, struct error *error)
{
    if (output_columns_settle(&writer->columns, error))
        return -1;
    for (size_t i = 0; i < writer->columns.list.count; i++) {
        buffer_printf(&writer->keys, i ? "," : "{");
        append_json_string(&writer->keys, name_table_get(&writer->columns.names, i));
        buffer_append(&writer->keys, ":", sizeof ":");
    }
    return writer->keys.failed ? error_no_memory(error) : 0;
}

/* As that of a job which prints JSON itself. */
static bool is_object_already(const struct output_columns *columns)
{
    faro_bytes first = columns->list.items[0].cell;
    return !columns->are_named && first.size && *first.data == '{' &&
           (columns->list.count == 1 || !columns->list.items[1].cell.size) && is_utf8(first);
}

/* A value that is not of its column's type stays text, unless the user has asked for that type. */
static int make_object(struct record_writer *writer, struct error *error)
{
    const struct output_columns *columns = &writer->columns;
    struct buffer *line = &writer->line;
    line->size = 0;
    if (is_object_already(columns) && append_json_cell(line, CELL_JSON, columns->list.items->cell))
        return 0;
    faro_bytes keys = buffer_bytes(&writer->keys), key;
    for (size_t i = 0; cut_field(&keys, &key); i++) {
        const struct output_column *column = &columns->list.items[i];
        buffer_append_quickly(line, key);
        if (!is_utf8(column->cell))
            return output_columns_refuse(columns, i, error);
        if (append_json_cell(line, column->holds.kind, column->cell))
            continue;
        if (column->is_declared)
            return output_columns_refuse(columns, i, error);
        append_json_string(line, column->cell);
    }
    buffer_append_quickly(line, faro_text("}"));
    return 0;
}

static int write_jsonl(struct record_writer *writer, faro_bytes key, faro_bytes value,
                       struct error *error)
{
    if (!writer->takes_objects) {
        if ((!writer->keys.size && settle_columns(writer, error)) ||
            output_columns_cut(&writer->columns, key, value, error) || make_object(writer, error))
            return -1;
        if (writer->line.failed)
            return error_no_memory(error);
        value = buffer_bytes(&writer->line);
    }
    return part_file_append(&writer->part, value, error)
               ? -1
               : part_file_append(&writer->part, faro_text("\n"), error);
}

static int close_jsonl(struct record_writer *writer, uint64_t *size, struct error *error)
{
    int status = part_file_close(&writer->part, size, error);
    output_columns_free(&writer->columns);
    buffer_free(&writer->keys);
    buffer_free(&writer->line);
    free(writer);
    return status;
}

const struct output_format jsonl_output_format = {
    .name = "jsonl",
    .known_by = (const char *const[]){".jsonl", ".ndjson", ".json", NULL},
    .kind = DATA_TABLE,
    .typed_rows = TYPED_ROWS_AS_JSON,
    .check = output_columns_check,
    .check_header = output_columns_check_header,
    .open = open_jsonl,
    .write_header = write_header,
    .write = write_jsonl,
    .close = close_jsonl,
    .extension = ".jsonl",
};
