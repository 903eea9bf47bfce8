/* The "sequence" and "sequence-text" input formats. */
#include "format/formats.h"
#include "format/hadoop/sequence.h"
#include "format/listing.h"
#include "format/splits.h"

struct record_reader {
    struct sequence_reader file;
};

static int check_header(const char *path, struct vfs_file *file, const struct params *params,
                        struct error *error)
{
    (void)file, (void)params;
    struct sequence_reader reader;
    int status = sequence_open(&reader, path, MAX_RECORD_LIMIT, error);
    sequence_close(&reader);
    return status;
}

static int plan_sequence(const struct input_request *request, struct input_plan *plan,
                         struct error *error)
{
    if (list_input_files(request, check_header, plan, error))
        return -1;
    return split_files(plan, request->params, CUT_ANYWHERE, error);
}

static void close_sequence(struct record_reader *reader)
{
    sequence_close(&reader->file);
    free(reader);
}

static struct record_reader *open_sequence(const struct input_range *range,
                                           const struct params *params, struct error *error)
{
    uint64_t limit;
    struct record_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        error_no_memory(error);
        return NULL;
    }
    if (record_limit(params, &limit, error) ||
        sequence_open(&reader->file, range->path, limit, error) ||
        sequence_keep_to(&reader->file, range, error)) {
        close_sequence(reader);
        return NULL;
    }
    return reader;
}

static int next_pair(struct record_reader *reader, struct input_pair *pair, struct error *error)
{
    struct sequence_reader *file = &reader->file;
    int found = sequence_next_key(file, &pair->key.bytes, error);
    if (found <= 0)
        return found;
    pair->offset = file->offset;
    pair->key.writable = file->key_class;
    pair->value.writable = file->value_class;
    return sequence_value(file, &pair->value.bytes, error) ? -1 : 1;
}

static int next_text_pair(struct record_reader *reader, struct input_pair *pair,
                          struct error *error)
{
    int found = next_pair(reader, pair, error);
    if (found <= 0)
        return found;
    pair->key.writable = pair->value.writable = writable_for_type(FARO_TEXT);
    return sequence_make_text(&reader->file, &pair->key.bytes, &pair->value.bytes, error) ? -1 : 1;
}

const struct input_format sequence_input_format = {
    .name = "sequence",
    .plan = plan_sequence,
    .open = open_sequence,
    .next_pair = next_pair,
    .close = close_sequence,
};

const struct input_format sequence_text_input_format = {
    .name = "sequence-text",
    .plan = plan_sequence,
    .open = open_sequence,
    .next_pair = next_text_pair,
    .close = close_sequence,
};
