/* The "text" output format: key, separator, value, LF. */
#include "base/numbers/decimal.h"
#include "base/numbers/number.h"
#include "format/formats.h"
#include "format/part_file.h"

struct record_writer {
    faro_type key_type, value_type;
    faro_bytes separator;
    size_t overhead; /* the most that a line is longer than its key and value */
    struct part_file part;
};

static struct record_writer *open_text(const struct output_request *request, struct error *error)
{
    struct record_writer *writer = allocate_zeroed(sizeof *writer, error);
    if (!writer)
        return NULL;
    const char *separator = params_get(request->params, PARAM_SEPARATOR);
    if (request->key_type == FARO_NONE || request->value_type == FARO_NONE)
        separator = "";
    else if (!separator)
        separator = "\t";
    writer->key_type = request->key_type;
    writer->value_type = request->value_type;
    writer->separator = bytes_of(separator, strlen(separator));
    writer->overhead = DECIMAL_ROOM + writer->separator.size + DECIMAL_ROOM + 1;
    if (part_file_create_encoded(&writer->part, request->path, request->params, error)) {
        free(writer);
        return NULL;
    }
    return writer;
}

static inline char *print_field(char *to, faro_bytes field, faro_type type)
{
    if (type == FARO_LONG) {
        int64_t number;
        long_decode(field, &number);
        return print_long(to, number);
    }
    if (type == FARO_DOUBLE) {
        double number;
        double_decode(field, &number);
        return print_double(to, number);
    }
    return copy_with_slack(to, field);
}

static int write_field(struct part_file *part, faro_bytes field, faro_type type,
                       struct error *error)
{
    char digits[DECIMAL_ROOM];
    if (type == FARO_LONG || type == FARO_DOUBLE)
        field = bytes_of(digits, (size_t)(print_field(digits, field, type) - digits));
    return part_file_append(part, field, error);
}

/* Kept out of line, so that the usual path needs no stack frame for it. */
__attribute__((noinline)) static int write_in_pieces(struct record_writer *writer, faro_bytes key,
                                                     faro_bytes value, struct error *error)
{
    if (write_field(&writer->part, key, writer->key_type, error) ||
        part_file_append(&writer->part, writer->separator, error) ||
        write_field(&writer->part, value, writer->value_type, error))
        return -1;
    return part_file_append(&writer->part, bytes_of("\n", 1), error);
}

static int write_text(struct record_writer *writer, faro_bytes key, faro_bytes value,
                      struct error *error)
{
    if (UNLIKELY(key.size + value.size + writer->overhead > part_file_room(&writer->part)))
        return write_in_pieces(writer, key, value, error);
    char *to = print_field(writer->part.next, key, writer->key_type);
    to = copy_with_slack(to, writer->separator);
    to = print_field(to, value, writer->value_type);
    *to++ = '\n';
    writer->part.next = to;
    return 0;
}

static int close_text(struct record_writer *writer, uint64_t *size, struct error *error)
{
    int result = part_file_close(&writer->part, size, error);
    free(writer);
    return result;
}

const struct output_format text_output_format = {
    .name = "text",
    .kind = DATA_LINES,
    .open = open_text,
    .write = write_text,
    .close = close_text,
};
