/* The "text" input format. */
#include "base/units.h"
#include "format/formats.h"
#include "format/listing.h"
#include "format/splits.h"
#include "format/text/reader.h"
#include "format/text/scan.h"

#include <inttypes.h>

static int read_settings(struct text_reader *reader, const struct params *params,
                         struct error *error)
{
    const char *delimiter = params_get(params, PARAM_DELIMITER);
    if (delimiter && !*delimiter)
        return error_permanent(error, "%s cannot be empty", PARAM_DELIMITER);
    reader->delimiter = delimiter ? bytes_of(delimiter, strlen(delimiter)) : FARO_EMPTY;
    reader->takes_any_bytes = takes_any_bytes(params);
    return record_limit(params, &reader->limit, error);
}

static int plan_text(const struct input_request *request, struct input_plan *plan,
                     struct error *error)
{
    struct text_reader trial = {0};
    if (read_settings(&trial, request->params, error) ||
        list_input_files(request, check_is_text, plan, error))
        return -1;
    return split_files(plan, request->params,
                       can_overlap_itself(trial.delimiter) ? CUT_PLAIN_ONLY : CUT_BY_CODEC, error);
}

static int seek_after_delimiter(struct text_reader *reader, struct error *error)
{
    return reader->delimiter.size ? seek_first_delimited(reader, error)
                                  : seek_first_line(reader, error);
}

static int seek_first_record(struct text_reader *reader, const struct params *params,
                             struct error *error)
{
    reader->finished = reader->range->length == 0;
    if (reader->finished)
        return 0;
    if (reader->range->start == 0)
        return check_decoded_text(&reader->window, reader->range->path, params, error);
    return seek_after_delimiter(reader, error);
}

static int move_to(struct reader *base, const struct input_range *range, struct error *error)
{
    struct text_reader *reader = (struct text_reader *)base;
    if (!range->start || !range->length)
        return 0;
    reader->range = range;
    window_set_range(&reader->window, range->start, range->start + range->length);
    return seek_after_delimiter(reader, error) ? -1 : 1;
}

int refuse_long_record(const struct text_reader *reader, uint64_t offset, struct error *error)
{
    return error_permanent(
        error, "%s: the %s at byte %" PRIu64 " is longer than the limit of %s; -D %s raises it",
        reader->range->path, reader->delimiter.size ? "record" : "line", offset,
        format_size(reader->limit).text, PARAM_RECORD_LIMIT);
}

static bool is_at_end(const struct text_reader *reader)
{
    return reader->finished || reader->window.offset >= reader->window.file_size;
}

static int next_lines(struct reader *base, struct batch *batch, struct error *error)
{
    struct text_reader *reader = (struct text_reader *)base;
    struct file_piece lines = reader->uncut;
    int status = lines.data.size ? 1 : is_at_end(reader) ? 0 : read_lines(reader, &lines, error);
    if (status <= 0)
        return status;
    if (base->form == BATCH_AS_BLOCK)
        return batch_of_block(batch, lines.offset, lines.data, count_lines(lines.data));
    uint64_t end = lines.offset + lines.data.size;
    struct input_record *record = batch->records;
    for (; lines.data.size && record < batch->records + MOST_BATCH_RECORDS; record++) {
        record->position = end - lines.data.size;
        cut_line(&lines.data, &record->value);
    }
    batch->count = (size_t)(record - batch->records);
    reader->uncut = (struct file_piece){end - lines.data.size, lines.data};
    return 1;
}

/* A block would not show where its records end, so it has only one. */
static int next_delimited(struct reader *base, struct batch *batch, struct error *error)
{
    struct text_reader *reader = (struct text_reader *)base;
    struct file_piece record;
    int status = is_at_end(reader) ? 0 : read_delimited(reader, &record, error);
    if (status <= 0)
        return status;
    batch->records[0].position = record.offset;
    batch->records[0].value = record.data;
    return batch_of_block(batch, record.offset, record.data, 1);
}

static void close_text(struct reader *base)
{
    window_close(&((struct text_reader *)base)->window);
    free(base);
}

struct text_reader *text_reader_open(const struct input_range *range, const struct params *params,
                                     size_t read_size, struct error *error)
{
    struct reader base = {.schema = schema_of_values(DATA_LINES),
                          .next = params_get(params, PARAM_DELIMITER) ? next_delimited : next_lines,
                          .close = close_text,
                          .move_to = move_to};
    struct text_reader *reader = reader_new(sizeof *reader, base, error);
    if (!reader)
        return NULL;
    reader->range = range;
    if (read_settings(reader, params, error) ||
        window_open(&reader->window, range, params, !can_overlap_itself(reader->delimiter),
                    read_size, error) ||
        seek_first_record(reader, params, error)) {
        close_text(&reader->base);
        return NULL;
    }
    return reader;
}

static struct reader *open_text(const struct input_range *range, const struct params *params,
                                struct error *error)
{
    return (struct reader *)text_reader_open(range, params, WINDOW_READ_SIZE, error);
}

const struct input_format text_input_format = {
    .name = "text",
    .kind = DATA_LINES,
    .plan = plan_text,
    .open = open_text,
};
