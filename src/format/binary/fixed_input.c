/* The "fixed" input format: records of one size. A range owns those that start inside it. */
#include "base/units.h"
#include "format/files/listing.h"
#include "format/formats.h"
#include "format/splits.h"
#include "format/window.h"
#include "format/writable.h"

#include <inttypes.h>

struct fixed_reader {
    struct reader base;
    struct window window;
    struct file_piece uncut; /* for the next batches of records */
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

static int check_size_if_known(const struct fixed_reader *reader, struct error *error)
{
    uint64_t size = reader->window.file_size;
    return size == WINDOW_FAR ? 0
                              : check_whole_records(reader->path, size, reader->record_size, error);
}

static int load_records(struct fixed_reader *reader, struct error *error)
{
    struct window *window = &reader->window;
    uint64_t records = MAX(1, window->read_size / reader->record_size);
    uint64_t end = roundup(window->range_end, reader->record_size);
    size_t size = MIN(records * reader->record_size, end - MIN(end, window->offset));
    if (window_fill(window, size, error) || check_size_if_known(reader, error))
        return -1;
    reader->uncut = window_take(window, MIN(size, window->bytes.size));
    return 0;
}

static int next_fixed(struct reader *base, struct batch *batch, struct error *error)
{
    struct fixed_reader *reader = (struct fixed_reader *)base;
    if (!reader->uncut.data.size && load_records(reader, error))
        return -1;
    struct file_piece piece = reader->uncut;
    size_t size = reader->record_size, count = piece.data.size / size;
    if (base->form == BATCH_OF_RECORDS) {
        count = MIN(count, MOST_BATCH_RECORDS);
        for (size_t i = 0; i < count; i++) {
            batch->records[i].position = piece.offset + i * size;
            batch->records[i].value = bytes_of(piece.data.data + i * size, size);
        }
    }
    reader->uncut =
        (struct file_piece){piece.offset + count * size, bytes_after(piece.data, count * size)};
    return batch_of_block(batch, piece.offset, piece.data, count);
}

static void close_fixed(struct reader *base)
{
    window_close(&((struct fixed_reader *)base)->window);
    free(base);
}

static struct reader *open_fixed(const struct input_range *range, const struct params *params,
                                 struct error *error)
{
    struct reader base = {
        .schema = schema_of_values(DATA_BYTES), .next = next_fixed, .close = close_fixed};
    base.schema.value = writable_of_kind(WRITABLE_BYTES);
    struct fixed_reader *reader = reader_new(sizeof *reader, base, error);
    if (!reader)
        return NULL;
    struct window *window = &reader->window;
    reader->path = range->path;
    if (get_record_size(params, &reader->record_size, error) ||
        window_open(window, range, params, false, WINDOW_READ_SIZE, error) ||
        window_skip_to(window, roundup(range->start, reader->record_size), error) ||
        check_size_if_known(reader, error)) {
        close_fixed(&reader->base);
        return NULL;
    }
    return &reader->base;
}

static int measure_fixed(const struct growing_file *file, struct growth *growth,
                         struct error *error)
{
    uint64_t record_size;
    if (get_record_size(file->params, &record_size, error))
        return -1;
    *growth = (struct growth){file->consumed,
                              file->size - (file->is_finished ? 0 : file->size % record_size),
                              .waits_since = "its last record is not whole"};
    return 0;
}

const struct input_format fixed_input_format = {
    .name = "fixed",
    .kind = DATA_BYTES,
    .plan = plan_fixed,
    .open = open_fixed,
    .measure = measure_fixed,
    .has_zeros = true,
};
