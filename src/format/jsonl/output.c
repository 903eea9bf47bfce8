/* The "jsonl" output format: a line with an object for each record. */
#include "format/formats.h"
#include "format/part_file.h"

struct record_writer {
    struct part_file part;
};

static int check_jsonl(const struct output_request *request, struct error *error)
{
    return params_get(request->params, PARAM_OUTPUT_COLUMNS)
               ? 0
               : error_permanent(error, "only rows with types can be written as JSON Lines");
}

static struct record_writer *open_jsonl(const struct output_request *request, struct error *error)
{
    struct record_writer *writer = allocate_zeroed(sizeof *writer, error);
    if (writer && part_file_create_encoded(&writer->part, request->path, request->params, error)) {
        free(writer);
        return NULL;
    }
    return writer;
}

static int write_jsonl(struct record_writer *writer, faro_bytes key, faro_bytes value,
                       struct error *error)
{
    (void)key;
    return part_file_append(&writer->part, value, error)
               ? -1
               : part_file_append(&writer->part, bytes_of("\n", 1), error);
}

static int close_jsonl(struct record_writer *writer, uint64_t *size, struct error *error)
{
    int status = part_file_close(&writer->part, size, error);
    free(writer);
    return status;
}

const struct output_format jsonl_output_format = {
    .name = "jsonl",
    .known_by = (const char *const[]){".jsonl", ".ndjson", ".json", NULL},
    .kind = DATA_TABLE,
    .typed_rows = TYPED_ROWS_AS_JSON,
    .check = check_jsonl,
    .open = open_jsonl,
    .write = write_jsonl,
    .close = close_jsonl,
    .extension = ".jsonl",
};
