#include "format/counting.h"

#include <assert.h>
#include <stdio.h>

/* Rows of one size need no reading. A range without a file counts rows. */
static void count_rows(const struct input_range *range, uint64_t row_size, uint64_t wanted,
                       struct record_count *count)
{
    uint64_t first = divide_up(range->start, row_size), end = range->start + range->length;
    count->records = MIN(divide_up(end, row_size) - first, wanted);
    count->bytes = count->records * row_size;
    count->length = MIN(end, (first + count->records) * row_size) - range->start;
}

/* Where a record is several lines, a reader gives those one by one. */
static int count_by_reading(struct reader *reader, uint64_t wanted, struct record_count *count,
                            struct error *error)
{
    uint64_t *given = &count->given, lines = MAX(reader->lines_in_record, 1);
    bool has_seen_title = false;
    int status;
    for (struct batch batch; (status = reader->next(reader, &batch, error)) > 0;) {
        for (size_t i = 0; i < batch.count; i++) {
            const struct input_record *record = &batch.records[i];
            enum line_role role =
                reader->role_of_line ? reader->role_of_line(record->value) : LINE_DATA;
            has_seen_title |= role == LINE_TITLE;
            bool starts_record =
                has_seen_title ? role == LINE_TITLE : role == LINE_DATA && *given % lines == 0;
            if (starts_record && count->records == wanted)
                return 0;
            count->records += starts_record;
            count->bytes += record->value.size +
                            (reader->schema.is_keyed_by_position ? 0 : record->key.size) +
                            (reader->schema.kind != DATA_BYTES);
            if (++*given % lines == 0 && !has_seen_title && count->records == wanted)
                return 0;
        }
    }
    return status;
}

int count_records(const struct input_format *format, const struct input_range *range,
                  const struct params *params, uint64_t wanted, struct record_count *count,
                  struct error *error)
{
    *count = (struct record_count){.length = range->length};
    struct reader *reader = format->open(range, params, error);
    int status = reader ? 0 : -1;
    if (reader && (reader->row_size || !*range->path))
        count_rows(range, MAX(reader->row_size, 1), wanted, count);
    else if (reader)
        status = count_by_reading(reader, wanted, count, error);
    reader_close(reader);
    return status;
}

void limit_batch(const struct reader *reader, struct batch *batch, uint64_t *left)
{
    assert(reader->form != BATCH_AS_SLAB);
    size_t count = MIN(batch->count, *left);
    *left -= count;
    if (count < batch->count && reader->form == BATCH_AS_BLOCK) {
        faro_bytes rest = batch->block, line;
        if (reader->schema.kind == DATA_BYTES)
            rest = bytes_after(rest, rest.size / batch->count * count);
        else
            for (size_t i = 0; i < count; i++)
                faro_next_line(&rest, &line);
        batch->block.size -= rest.size;
    }
    batch->count = count;
}

struct short_text cut_stream_parameter(uint32_t argument)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, "faro.input.cut.%u", argument);
    return name;
}
