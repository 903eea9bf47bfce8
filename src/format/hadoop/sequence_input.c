/* The "sequence" and "sequence-text" input formats. */
#include "format/files/listing.h"
#include "format/formats.h"
#include "format/hadoop/sequence.h"
#include "format/splits.h"

struct pair_reader {
    struct reader base;
    struct sequence_reader file;
};

static int read_header(struct input_file *file, struct error *error)
{
    struct sequence_reader reader;
    int status = sequence_open(&reader, file->path, MAX_RECORD_LIMIT, error);
    file->is_compressed = reader.decoder;
    sequence_close(&reader);
    return status;
}

static int plan_sequence(const struct input_request *request, struct input_plan *plan,
                         struct error *error)
{
    if (list_input_files(request, NULL, plan, error))
        return -1;
    for (size_t i = 0; i < plan->files.count; i++)
        if (read_header(&plan->files.items[i], error))
            return -1;
    return split_files(plan, request->params, CUT_ANYWHERE, error);
}

/* Decoding a record may overwrite the one before, so a batch has only one. */
static int next_pair(struct reader *base, struct batch *batch, struct error *error)
{
    struct sequence_reader *file = &((struct pair_reader *)base)->file;
    struct input_record *record = batch->records;
    int found = sequence_next_key(file, &record->key, error);
    if (found <= 0)
        return found;
    batch->count = 1;
    record->position = file->offset;
    return sequence_value(file, &record->value, error) ? -1 : 1;
}

static int next_text_pair(struct reader *base, struct batch *batch, struct error *error)
{
    struct sequence_reader *file = &((struct pair_reader *)base)->file;
    struct input_record *record = batch->records;
    int found = next_pair(base, batch, error);
    return found > 0 && sequence_make_text(file, &record->key, &record->value, error) ? -1 : found;
}

static void close_pairs(struct reader *base)
{
    sequence_close(&((struct pair_reader *)base)->file);
    free(base);
}

static struct reader *open_pairs(const struct input_range *range, const struct params *params,
                                 struct error *error)
{
    struct reader base = {.next = next_pair, .close = close_pairs};
    struct pair_reader *reader = reader_new(sizeof *reader, base, error);
    if (!reader)
        return NULL;
    struct sequence_reader *file = &reader->file;
    uint64_t limit;
    if (record_limit(params, &limit, error) || sequence_open(file, range->path, limit, error) ||
        sequence_keep_to(file, range, error)) {
        close_pairs(&reader->base);
        return NULL;
    }
    reader->base.schema =
        (struct schema){.kind = DATA_PAIRS, .key = file->key_class, .value = file->value_class};
    return &reader->base;
}

static struct reader *open_text_pairs(const struct input_range *range, const struct params *params,
                                      struct error *error)
{
    struct reader *reader = open_pairs(range, params, error);
    if (reader) {
        reader->schema = schema_of_pairs(FARO_TEXT, FARO_TEXT);
        reader->next = next_text_pair;
    }
    return reader;
}

const struct input_format sequence_input_format = {
    .name = "sequence",
    .kind = DATA_PAIRS,
    .plan = plan_sequence,
    .open = open_pairs,
};

const struct input_format sequence_text_input_format = {
    .name = "sequence-text",
    .kind = DATA_PAIRS,
    .plan = plan_sequence,
    .open = open_text_pairs,
};
