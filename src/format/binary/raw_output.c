/* The "raw" output format: the key's bytes, then the value's, and nothing else. */
#include "base/numbers/number.h"
#include "format/formats.h"
#include "format/part_file.h"

struct record_writer {
    struct part_file part;
};

static int refuse_numbers(const char *role, faro_type type, struct error *error)
{
    if (type != FARO_LONG && type != FARO_DOUBLE)
        return 0;
    return error_permanent(error, "the raw output format takes bytes, but the job's %s are %s",
                           role, type_name(type));
}

static int check_types(const struct output_request *request, struct error *error)
{
    return refuse_numbers("keys", request->key_type, error)
               ? -1
               : refuse_numbers("values", request->value_type, error);
}

static struct record_writer *open_raw(const struct output_request *request, struct error *error)
{
    if (check_types(request, error))
        return NULL;
    struct record_writer *writer = allocate_zeroed(sizeof *writer, error);
    if (!writer)
        return NULL;
    if (part_file_create_encoded(&writer->part, request->path, request->params, error)) {
        free(writer);
        return NULL;
    }
    return writer;
}

static int write_raw(struct record_writer *writer, faro_bytes key, faro_bytes value,
                     struct error *error)
{
    struct part_file *part = &writer->part;
    if (UNLIKELY(key.size + value.size > part_file_room(part)))
        return part_file_append(part, key, error) ? -1 : part_file_append(part, value, error);
    part->next = copy_with_slack(copy_with_slack(part->next, key), value);
    return 0;
}

static int close_raw(struct record_writer *writer, uint64_t *size, struct error *error)
{
    int result = part_file_close(&writer->part, size, error);
    free(writer);
    return result;
}

const struct output_format raw_output_format = {
    .name = "raw",
    .kind = DATA_BYTES,
    .check = check_types,
    .open = open_raw,
    .write = write_raw,
    .close = close_raw,
};
