/* The "hdf5" input format: a dataset's rows, as slabs or as lines. Ranges count the dataset's bytes
 * before compression, and own the rows that begin in them. */
#include "base/decimal.h"
#include "format/formats.h"
#include "format/hdf5/arrays.h"
#include "format/hdf5/parts.h"
#include "hdf5/layout.h"
#include "hdf5/slab.h"

#include <assert.h>
#include <stdio.h>

#define MOST_PRINTED (64 * KIB)

struct array_reader {
    struct reader base;
    struct slab slab;
    size_t printed_rows; /* of the slab */
    struct buffer lines;
};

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

static int print_row(struct array_reader *reader, size_t row, struct error *error)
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

static int next_lines(struct array_reader *reader, struct batch *batch, struct error *error)
{
    const faro_slab *slab = &reader->slab.shown;
    if (reader->printed_rows == slab->rows) {
        int status = slab_next(&reader->slab, error);
        reader->printed_rows = 0;
        if (status <= 0)
            return status;
    }
    bool is_block = reader->base.form == BATCH_AS_BLOCK;
    size_t first = reader->printed_rows;
    size_t end = is_block ? slab->rows : MIN(slab->rows, first + MOST_BATCH_RECORDS);
    buffer_truncate(&reader->lines, 0);
    while (reader->printed_rows < end && reader->lines.size < MOST_PRINTED)
        if (print_row(reader, reader->printed_rows++, error))
            return -1;
    faro_bytes lines = buffer_bytes(&reader->lines);
    batch_of_block(batch, (uint64_t)slab->first_row + first, lines, reader->printed_rows - first);
    for (size_t i = 0; !is_block && i < batch->count; i++) {
        size_t size = (size_t)((const char *)memchr(lines.data, '\n', lines.size) - lines.data);
        batch->records[i].position = batch->position + i;
        batch->records[i].value = bytes_of(lines.data, size);
        lines = bytes_after(lines, size + 1);
    }
    return 1;
}

/* ---- Another language's arrays ---- */

static const struct slab *slab_of(const struct reader *reader)
{
    assert(reader->schema.kind == DATA_ARRAYS && reader->form == BATCH_AS_SLAB);
    return &((const struct array_reader *)reader)->slab;
}

json_t *array_layout(const struct reader *reader)
{
    return layout_of_row(&slab_of(reader)->dataset);
}

size_t array_room_size(const struct reader *reader)
{
    return slab_of(reader)->room_size;
}

void array_lend_room(struct reader *reader, void *room)
{
    slab_use_room(&((struct array_reader *)reader)->slab, room);
}

faro_bytes array_missing_integers(const struct reader *reader)
{
    const struct slab *slab = slab_of(reader);
    return slab->has_missing_integers
               ? bytes_of(slab->is_missing, slab->shown.rows * slab->shown.columns)
               : FARO_EMPTY;
}

/* ---- The reader ---- */

static int next_rows(struct reader *base, struct batch *batch, struct error *error)
{
    struct array_reader *reader = (struct array_reader *)base;
    if (base->form != BATCH_AS_SLAB)
        return next_lines(reader, batch, error);
    int status = slab_next(&reader->slab, error);
    batch->slab = reader->slab.shown;
    batch->position = (uint64_t)batch->slab.first_row;
    batch->count = batch->slab.rows;
    return status;
}

static int read_columns(struct reader *base, const struct column_request *request,
                        struct column_values *values, struct error *error)
{
    struct slab *slab = &((struct array_reader *)base)->slab;
    assert(base->form == BATCH_AS_SLAB && request->type != COLUMN_FIELDS);
    if (request->type == COLUMN_EXACT) {
        int status = slab_exact(slab, request->member, &values->room, &values->count, error);
        values->items = values->count ? values->room.data : NULL;
        return status ? -1 : 1;
    }
    faro_type type = request->type == COLUMN_DOUBLES ? FARO_DOUBLE
                     : request->type == COLUMN_LONGS ? FARO_LONG
                                                     : FARO_TEXT;
    struct slab_request wanted = {request->member, type, request->stand_in != NULL,
                                  request->stand_in ? *request->stand_in : 0};
    values->items = slab_values(slab, wanted, &values->count, error);
    return values->items ? 1 : -1;
}

static void close_hdf5(struct reader *base)
{
    struct array_reader *reader = (struct array_reader *)base;
    slab_close(&reader->slab);
    buffer_free(&reader->lines);
    free(reader);
}

static struct reader *open_hdf5(const struct input_range *range, const struct params *params,
                                struct error *error)
{
    struct reader base = {.schema = schema_of_values(DATA_ARRAYS),
                          .next = next_rows,
                          .close = close_hdf5,
                          .read_columns = read_columns};
    uint64_t limit;
    struct array_reader *reader =
        record_limit(params, &limit, error) ? NULL : reader_new(sizeof *reader, base, error);
    if (!reader)
        return NULL;
    if (slab_open(&reader->slab, range->path, range->start, range->length, limit, params, error)) {
        close_hdf5(&reader->base);
        return NULL;
    }
    reader->base.row_size = MAX(reader->slab.dataset.stored_row_size, 1);
    return &reader->base;
}

const struct input_format hdf5_input_format = {
    .name = "hdf5",
    .kind = DATA_ARRAYS,
    .revision = 1,
    .plan = hdf5_plan,
    .open = open_hdf5,
};
