/* The "hdf5" input format: the rows of some datasets, as slabs or as lines. Ranges count their
 * bytes before compression, and own the rows that begin in them. */
#include "base/numbers/decimal.h"
#include "format/formats.h"
#include "format/hdf5/arrays.h"
#include "format/hdf5/parts.h"
#include "hdf5/aligned.h"
#include "hdf5/file.h"
#include "hdf5/wholes.h"

#include <assert.h>
#include <stdio.h>

#define MOST_PRINTED (64 * KIB)

struct array_reader {
    struct reader base;
    struct aligned aligned;
    struct wholes wholes;
    size_t printed_rows; /* of the slab */
    struct buffer lines;
};

/* ---- Lines ---- */

static char *print_escaped(char *to, faro_bytes text, char separator)
{
    for (size_t i = 0; i < text.size; i++) {
        char letter = text.data[i];
        if (letter == separator || letter == '\t' || letter == '\n' || letter == '\r' ||
            letter == '\\') {
            *to++ = '\\';
            letter = (char)(letter == '\t'   ? 't'
                            : letter == '\n' ? 'n'
                            : letter == '\r' ? 'r'
                                             : letter);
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

/* Each value is followed by the separator. */
static void print_run(struct buffer *lines, const struct value_run *run, const char *at,
                      char separator)
{
    for (size_t i = 0; i < run->count; i++, at += run->size) {
        bool is_text = run->kind >= RUN_FIXED_STRING;
        faro_bytes text = is_text ? run_text(run, at) : FARO_EMPTY;
        char *to = buffer_extend(lines, 2 * text.size + DECIMAL_ROOM + 1);
        if (!to)
            return;
        to = is_text ? print_escaped(to, text, separator) : print_number(to, run, at);
        *to++ = separator;
        lines->size = (size_t)(to - lines->data);
    }
}

static bool print_in_sequence(const struct value_run *run, const char *values, void *lines)
{
    print_run(lines, run, values, ',');
    return true;
}

/* A sequence is one field, with commas inside, so that the fields after it keep their places. */
static void print_sequences(struct buffer *lines, const struct value_run *run, const char *at)
{
    for (size_t i = 0; i < run->count; i++, at += run->size) {
        hvl_t sequence;
        memcpy(&sequence, at, sizeof sequence);
        visit_runs(run->item, sequence.p, sequence.len, NULL, print_in_sequence, lines);
        if (sequence.len && !lines->failed)
            lines->size--;
        buffer_append(lines, "\t", 1);
    }
}

static void print_values(struct buffer *lines, const struct slab *slab, size_t row)
{
    const struct element *element = &slab->dataset.element;
    const struct value_run *runs = element->runs.items;
    size_t first = row * slab->dataset.row_elements;
    for (size_t i = first; i < first + slab->dataset.row_elements; i++) {
        const char *at = slab->elements + i * element->size;
        if (slab->has_missing_integers && slab->is_missing[i]) {
            buffer_append(lines, "NaN\t", 4);
            continue;
        }
        for (const struct value_run *run = runs; run < runs + element->runs.count; run++) {
            if (run->item)
                print_sequences(lines, run, at + run->offset);
            else
                print_run(lines, run, at + run->offset, '\t');
        }
    }
}

static int print_row(struct array_reader *reader, size_t row, struct error *error)
{
    struct buffer *lines = &reader->lines;
    for (size_t i = 0; i < reader->aligned.count; i++)
        print_values(lines, &reader->aligned.slabs[i], row);
    if (lines->failed)
        return error_no_memory(error);
    lines->data[lines->size - 1] = '\n';
    return 0;
}

static int next_lines(struct array_reader *reader, struct batch *batch, struct error *error)
{
    const faro_slab *slab = &reader->aligned.shown;
    if (reader->printed_rows == slab->rows) {
        int status = aligned_next(&reader->aligned, error);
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

size_t array_count(const struct reader *reader)
{
    assert(reader->schema.kind == DATA_ARRAYS && reader->form == BATCH_AS_SLAB);
    return ((const struct array_reader *)reader)->aligned.count;
}

struct slab *array_slab(struct reader *reader, size_t index)
{
    assert(index < array_count(reader));
    return &((struct array_reader *)reader)->aligned.slabs[index];
}

struct slab *array_whole(struct reader *reader, const char *object, const char *attribute,
                         struct error *error)
{
    assert(reader->schema.kind == DATA_ARRAYS);
    return wholes_get(&((struct array_reader *)reader)->wholes,
                      (struct dataset_choice){.name = object, .attribute = attribute}, error);
}

/* ---- The reader ---- */

static int next_rows(struct reader *base, struct batch *batch, struct error *error)
{
    struct array_reader *reader = (struct array_reader *)base;
    if (base->form != BATCH_AS_SLAB)
        return next_lines(reader, batch, error);
    int status = aligned_next(&reader->aligned, error);
    batch->slab = reader->aligned.shown;
    batch->position = (uint64_t)batch->slab.first_row;
    batch->count = batch->slab.rows;
    return status;
}

static struct slab_request slab_request_of(const struct column_request *request)
{
    faro_type type = request->type == COLUMN_DOUBLES ? FARO_DOUBLE
                     : request->type == COLUMN_LONGS ? FARO_LONG
                                                     : FARO_TEXT;
    return (struct slab_request){request->member, type, request->stand_in != NULL,
                                 request->stand_in ? *request->stand_in : 0,
                                 request->takes_sequences};
}

static int read_whole(struct wholes *wholes, const struct column_request *request,
                      struct column_values *values, struct error *error)
{
    struct dataset_choice choice = {.name = request->object, .attribute = request->attribute};
    if (request->type == COLUMN_PRESENCE) {
        int found = wholes_have(wholes, choice, error);
        values->items = NULL;
        values->count = found > 0;
        return found < 0 ? -1 : 1;
    }
    struct slab *slab = wholes_get(wholes, choice, error);
    values->items =
        slab ? slab_values(slab, slab_request_of(request), &values->count, error) : NULL;
    return values->items ? 1 : -1;
}

static int read_columns(struct reader *base, const struct column_request *request,
                        struct column_values *values, struct error *error)
{
    struct array_reader *reader = (struct array_reader *)base;
    struct aligned *aligned = &reader->aligned;
    if (request->object)
        return read_whole(&reader->wholes, request, values, error);
    assert(base->form == BATCH_AS_SLAB && request->type != COLUMN_FIELDS);
    if (request->type == COLUMN_EXACT) {
        int status = aligned_exact(aligned, request->member, &values->room, &values->count, error);
        values->items = values->count ? values->room.data : NULL;
        return status ? -1 : 1;
    }
    values->count = aligned->shown.rows;
    values->items = request->type == COLUMN_LENGTHS
                        ? aligned_lengths(aligned, request->member, error)
                        : aligned_values(aligned, slab_request_of(request), &values->count, error);
    return values->items ? 1 : -1;
}

static void close_hdf5(struct reader *base)
{
    struct array_reader *reader = (struct array_reader *)base;
    wholes_free(&reader->wholes);
    aligned_close(&reader->aligned);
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
    struct aligned *aligned = &reader->aligned;
    if (range->length &&
        (aligned_open(aligned, range->path, params, error) ||
         aligned_prepare(aligned, range->start, range->length, limit, params, error))) {
        close_hdf5(&reader->base);
        return NULL;
    }
    reader->wholes = (struct wholes){range->path, params, limit, .memory = aligned->memory};
    reader->base.row_size = MAX(aligned->stored_row_size, 1);
    return &reader->base;
}

/* A writer sets this flag in the superblock, which may follow a user's block. The library heeds it
 * only from version 3 on. Very old files have other bits set for good. */
static bool is_open_for_writing(struct vfs_file *file)
{
    enum { VERSION_AT = 8, LATER_FLAGS_AT = 11, EARLY_FLAGS_AT = 20, WRITE_ACCESS = 1 };
    unsigned char top[EARLY_FLAGS_AT + 1];
    for (uint64_t at = 0; !vfs_read(file, top, sizeof top, at, &(struct error){0});
         at = at ? 2 * at : 512)
        if (!memcmp(top, "\211HDF\r\n\032\n", VERSION_AT))
            return top[top[VERSION_AT] < 2 ? EARLY_FLAGS_AT : LATER_FLAGS_AT] == WRITE_ACCESS;
    return false;
}

/* The library refuses a file that is cut short, or that says it is being written. */
static int check_is_complete(const char *path, struct vfs_file *file, const struct params *params,
                             struct error *error)
{
    (void)params;
    if (is_open_for_writing(file))
        return error_permanent(error, "its writer has not closed it");
    /* That is for the job to report. */
    if (hdf5_load(error))
        return 0;
    hid_t opened = hdf5_open(path, error);
    hdf5_close(opened);
    return opened < 0 ? -1 : 0;
}

const struct input_format hdf5_input_format = {
    .name = "hdf5",
    .kind = DATA_ARRAYS,
    .revision = 1,
    .plan = hdf5_plan,
    .open = open_hdf5,
    .check_is_complete = check_is_complete,
};
