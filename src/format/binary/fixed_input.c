/* The "fixed" input format: records of one size. A range owns those that start inside it. */
#include "base/units.h"
#include "format/formats.h"
#include "format/listing.h"
#include "format/splits.h"
#include "format/window.h"

#include <inttypes.h>

struct record_reader {
    struct window window;
    uint64_t record_size;
    const char *path;
};

static int get_record_size(const struct params *params, uint64_t *size, struct error *error)
{
    uint64_t limit;
    *size = 0;
    if (params_get_size(params, PARAM_RECORD_SIZE, size, error) ||
        record_limit(params, &limit, error))
        return -1;
    if (!*size)
        return error_permanent(error, "fixed records need a size of at least 1: pass -D %s=BYTES",
                               PARAM_RECORD_SIZE);
    if (*size > limit)
        return error_permanent(error, "%s is over the limit of %s; -D %s raises it",
                               PARAM_RECORD_SIZE, format_size(limit).text, PARAM_RECORD_LIMIT);
    return 0;
}

static int check_whole_records(const char *path, uint64_t size, uint64_t record_size,
                               struct error *error)
{
    if (size % record_size == 0)
        return 0;
    return error_permanent(error,
                           "input %s is not made of %" PRIu64 "-byte records: its %" PRIu64
                           " bytes leave %" PRIu64 " over",
                           path, record_size, size, size % record_size);
}

static int plan_fixed(const struct input_request *request, struct input_plan *plan,
                      struct error *error)
{
    uint64_t record_size;
    if (get_record_size(request->params, &record_size, error) ||
        list_input_files(request, codec_check_input, plan, error))
        return -1;
    for (size_t i = 0; i < plan->files.count; i++) {
        const struct input_file *file = &plan->files.items[i];
        const struct codec *codec;
        if (codec_for_input(file->path, request->params, &codec, error) ||
            (!codec && check_whole_records(file->path, file->size, record_size, error)))
            return -1;
    }
    /* A compressed block does not say how much data comes before it, and so where records start. */
    return split_files(plan, request->params, CUT_PLAIN_ONLY, error);
}

static int check_size_if_known(const struct record_reader *reader, struct error *error)
{
    uint64_t size = reader->window.file_size;
    return size == WINDOW_FAR ? 0
                              : check_whole_records(reader->path, size, reader->record_size, error);
}

static void close_fixed(struct record_reader *reader)
{
    if (reader)
        window_close(&reader->window);
    free(reader);
}

static struct record_reader *open_fixed(const struct input_range *range,
                                        const struct params *params, struct error *error)
{
    struct record_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        error_no_memory(error);
        return NULL;
    }
    struct window *window = &reader->window;
    reader->path = range->path;
    if (get_record_size(params, &reader->record_size, error) ||
        window_open(window, range, params, false, WINDOW_READ_SIZE, error) ||
        window_skip_to(window, roundup(range->start, reader->record_size), error) ||
        check_size_if_known(reader, error)) {
        close_fixed(reader);
        return NULL;
    }
    return reader;
}

static int next_batch(struct record_reader *reader, struct record_batch *batch, struct error *error)
{
    struct window *window = &reader->window;
    uint64_t records = MAX(1, window->read_size / reader->record_size);
    uint64_t end = roundup(window->range_end, reader->record_size);
    size_t size = MIN(records * reader->record_size, end - MIN(end, window->offset));
    if (window_fill(window, size, error) || check_size_if_known(reader, error))
        return -1;
    *batch = window_take(window, MIN(size, window->bytes.size));
    return batch->data.size > 0;
}

static uint64_t count_records(const struct record_reader *reader, const struct record_batch *batch)
{
    return batch->data.size / reader->record_size;
}

static bool next_record(const struct record_reader *reader, struct record_batch *batch,
                        uint64_t *key, faro_bytes *value)
{
    if (!batch->data.size)
        return false;
    *key = batch->offset;
    *value = bytes_of(batch->data.data, reader->record_size);
    batch->offset += reader->record_size;
    batch->data = bytes_after(batch->data, reader->record_size);
    return true;
}

const struct input_format fixed_input_format = {
    .name = "fixed",
    .plan = plan_fixed,
    .open = open_fixed,
    .next_batch = next_batch,
    .count_records = count_records,
    .next_record = next_record,
    .close = close_fixed,
};
