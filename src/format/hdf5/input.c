/* The "hdf5" input format: a dataset's rows, as slabs or as lines. Ranges count the dataset's bytes
 * before compression, and own the rows that begin in them. */
#include "base/decimal.h"
#include "format/formats.h"
#include "format/hdf5/parts.h"
#include "hdf5/slab.h"

#include <stdio.h>

#define BATCH_SIZE (64 * KIB)

/* ---- Slabs ---- */

struct record_reader {
    struct slab slab;
    size_t printed_rows, batch_rows; /* of the slab, and in the latest batch */
    struct buffer lines;
};

static void close_hdf5(struct record_reader *reader)
{
    slab_close(&reader->slab);
    buffer_free(&reader->lines);
    free(reader);
}

static struct record_reader *open_hdf5(const struct input_range *range, const struct params *params,
                                       struct error *error)
{
    uint64_t limit;
    if (record_limit(params, &limit, error))
        return NULL;
    struct record_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        error_no_memory(error);
        return NULL;
    }
    if (!slab_open(&reader->slab, range->path, range->start, range->length, limit, params, error))
        return reader;
    close_hdf5(reader);
    return NULL;
}

static int next_slab(struct record_reader *reader, const faro_slab **slab, struct error *error)
{
    *slab = &reader->slab.shown;
    return slab_next(&reader->slab, error);
}

static uint64_t row_size(const struct record_reader *reader)
{
    return MAX(reader->slab.dataset.stored_row_size, 1);
}

/* ---- Lines ---- */

static char *print_escaped(char *to, faro_bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        char letter = text.data[i];
        if (letter == '\t' || letter == '\n' || letter == '\r' || letter == '\\') {
            *to++ = '\\';
            letter = (char)(letter == '\t'   ? 't'
                            : letter == '\n' ? 'n'
                            : letter == '\r' ? 'r'
                                             : '\\');
        }
        *to++ = letter;
    }
    return to;
}

static char *print_number(char *to, const struct value_run *run, const char *at)
{
    /* A float gets the digits of the equal double, so that it reads back exactly as either. */
    if (run->kind >= RUN_FLOAT)
        return print_double(to, run_real(run, at));
    int64_t integer = run_integer(run, at);
    if (run->kind == RUN_UINT64 && integer < 0)
        return to + snprintf(to, DECIMAL_ROOM, "%llu", (unsigned long long)integer);
    return print_long(to, integer);
}

/* Each value is followed by a tab. */
static void print_run(struct buffer *lines, const struct value_run *run, const char *element)
{
    const char *at = element + run->offset;
    for (size_t i = 0; i < run->count; i++, at += run->size) {
        bool is_text = run->kind >= RUN_FIXED_STRING;
        faro_bytes text = is_text ? run_text(run, at) : FARO_EMPTY;
        char *to = buffer_extend(lines, 2 * text.size + DECIMAL_ROOM + 1);
        if (!to)
            return;
        to = is_text ? print_escaped(to, text) : print_number(to, run, at);
        *to++ = '\t';
        lines->size = (size_t)(to - lines->data);
    }
}

static int print_row(struct record_reader *reader, size_t row, struct error *error)
{
    const struct dataset *dataset = &reader->slab.dataset;
    const struct element *element = &dataset->element;
    struct buffer *lines = &reader->lines;
    const struct slab *slab = &reader->slab;
    size_t first = row * dataset->row_elements;
    for (size_t i = first; i < first + dataset->row_elements; i++) {
        if (slab->has_missing_integers && slab->is_missing[i])
            buffer_append(lines, "NaN\t", 4);
        else
            for (size_t run = 0; run < element->runs.count; run++)
                print_run(lines, &element->runs.items[run], slab->elements + i * element->size);
    }
    if (lines->failed)
        return error_no_memory(error);
    lines->data[lines->size - 1] = '\n';
    return 0;
}

static int next_batch(struct record_reader *reader, struct record_batch *batch, struct error *error)
{
    const faro_slab *slab = &reader->slab.shown;
    if (reader->printed_rows == slab->rows) {
        int status = slab_next(&reader->slab, error);
        reader->printed_rows = 0;
        if (status <= 0)
            return status;
    }
    size_t first = reader->printed_rows;
    buffer_truncate(&reader->lines, 0);
    while (reader->printed_rows < slab->rows && reader->lines.size < BATCH_SIZE)
        if (print_row(reader, reader->printed_rows++, error))
            return -1;
    reader->batch_rows = reader->printed_rows - first;
    *batch = (struct record_batch){(uint64_t)slab->first_row + first, buffer_bytes(&reader->lines)};
    return 1;
}

static uint64_t count_records(const struct record_reader *reader, const struct record_batch *batch)
{
    (void)batch;
    return reader->batch_rows;
}

static bool next_record(const struct record_reader *reader, struct record_batch *batch,
                        uint64_t *key, faro_bytes *value)
{
    (void)reader;
    const char *end = memchr(batch->data.data, '\n', batch->data.size);
    if (!end)
        return false;
    *key = batch->offset++;
    *value = bytes_of(batch->data.data, (size_t)(end - batch->data.data));
    batch->data = bytes_after(batch->data, value->size + 1);
    return true;
}

const struct input_format hdf5_input_format = {
    .name = "hdf5",
    .plan = hdf5_plan,
    .open = open_hdf5,
    .next_batch = next_batch,
    .count_records = count_records,
    .next_record = next_record,
    .close = close_hdf5,
    .next_slab = next_slab,
    .row_size = row_size,
};
