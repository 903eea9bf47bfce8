/* The "text" input format. */
#include "base/units.h"
#include "format/formats.h"
#include "format/listing.h"
#include "format/splits.h"
#include "format/text/reader.h"
#include "format/text/scan.h"

#include <inttypes.h>

static int read_settings(struct record_reader *reader, const struct params *params,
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
    struct record_reader trial = {0};
    if (read_settings(&trial, request->params, error) ||
        list_input_files(request, check_is_text, plan, error))
        return -1;
    return split_files(plan, request->params,
                       can_overlap_itself(trial.delimiter) ? CUT_PLAIN_ONLY : CUT_BY_CODEC, error);
}

static int seek_first_record(struct record_reader *reader, const struct params *params,
                             struct error *error)
{
    reader->finished = reader->range->length == 0;
    if (reader->finished)
        return 0;
    if (reader->range->start == 0)
        return check_decoded_text(&reader->window, reader->range->path, params, error);
    return reader->delimiter.size ? seek_first_delimited(reader, error)
                                  : seek_first_line(reader, error);
}

static void close_text(struct record_reader *reader)
{
    if (reader)
        window_close(&reader->window);
    free(reader);
}

struct record_reader *text_reader_open(const struct input_range *range, const struct params *params,
                                       size_t read_size, struct error *error)
{
    struct record_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        error_no_memory(error);
        return NULL;
    }
    reader->range = range;
    if (read_settings(reader, params, error) ||
        window_open(&reader->window, range, params, !can_overlap_itself(reader->delimiter),
                    read_size, error) ||
        seek_first_record(reader, params, error)) {
        close_text(reader);
        return NULL;
    }
    return reader;
}

static struct record_reader *open_text(const struct input_range *range, const struct params *params,
                                       struct error *error)
{
    return text_reader_open(range, params, WINDOW_READ_SIZE, error);
}

int refuse_long_record(const struct record_reader *reader, uint64_t offset, struct error *error)
{
    return error_permanent(
        error, "%s: the %s at byte %" PRIu64 " is longer than the limit of %s; -D %s raises it",
        reader->range->path, reader->delimiter.size ? "record" : "line", offset,
        format_size(reader->limit).text, PARAM_RECORD_LIMIT);
}

static int next_batch(struct record_reader *reader, struct record_batch *batch, struct error *error)
{
    if (reader->finished || reader->window.offset >= reader->window.file_size)
        return 0;
    return reader->delimiter.size ? read_delimited(reader, batch, error)
                                  : read_lines(reader, batch, error);
}

/* A delimited batch is one record, which may have no bytes, so a null pointer marks it as taken. */
static uint64_t count_records(const struct record_reader *reader, const struct record_batch *batch)
{
    return reader->delimiter.size ? batch->data.data != NULL : count_lines(batch->data);
}

static bool next_record(const struct record_reader *reader, struct record_batch *batch,
                        uint64_t *key, faro_bytes *value)
{
    faro_bytes before = batch->data;
    *key = batch->offset;
    if (reader->delimiter.size) {
        *value = before;
        batch->data = bytes_of(NULL, 0);
        return before.data != NULL;
    }
    if (!cut_line(&batch->data, value))
        return false;
    batch->offset += before.size - batch->data.size;
    return true;
}

const struct input_format text_input_format = {
    .name = "text",
    .plan = plan_text,
    .open = open_text,
    .next_batch = next_batch,
    .count_records = count_records,
    .next_record = next_record,
    .close = close_text,
};
