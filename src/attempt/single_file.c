#include "attempt/single_file.h"

#include "format/piece.h"

#define MOST_READ (1 * MIB)
#define OUT_OF_ORDER                                                                               \
    "the file is not in key order, since the tasks' own output is not: theirs follow one another"

struct input_piece {
    struct piece_reader piece;
    ARRAY(size_t) columns; /* for each of the file's, the piece's own; empty if they agree */
};

struct joining {
    const struct attempt_runner *runner;
    const struct output_format *format;
    struct record_writer *writer;
    struct input_piece *sources;
    size_t count;
    struct input_piece **heap; /* those that have a record, with the next one's on top */
    size_t waiting;
    bool merges;
    ARRAY(faro_bytes) fields;
    struct buffer row;
    struct error *error;
};

static int open_pieces(struct joining *joining, struct buffer *notes)
{
    const struct job_spec *job = &joining->runner->spec;
    size_t read_size = MIN(joining->runner->memory / 4 / MAX(joining->count, 1), MOST_READ);
    struct buffer path = {0};
    int status = 0;
    joining->merges = true;
    for (size_t i = 0; !status && i < joining->count; i++) {
        struct piece_reader *piece = &joining->sources[i].piece;
        buffer_truncate(&path, 0);
        buffer_printf(&path, "%s/%s", job->output, job_part_name(job, (uint32_t)i).text);
        status = path.failed ? error_no_memory(joining->error)
                             : piece_open(piece, path.data, read_size, joining->error);
        joining->merges &= piece->is_in_order;
        if (piece->has_record)
            joining->heap[joining->waiting++] = &joining->sources[i];
        joining->runner->status->activity++;
    }
    buffer_free(&path);
    if (!status && !joining->merges && joining->waiting > 1 &&
        !output_needs_single_file(joining->format, &job->params))
        buffer_append(notes, OUT_OF_ORDER, sizeof OUT_OF_ORDER);
    return status;
}

/* ---- One header ---- */

static bool cut_fields(struct joining *joining, faro_bytes rest)
{
    joining->fields.count = 0;
    for (faro_bytes field; cut_field(&rest, &field);)
        if (!ARRAY_PUSH(&joining->fields, field))
            return false;
    return true;
}

/* Where records name their own columns, tasks may have met those in different orders. */
static int match_columns(struct joining *joining, struct input_piece *source, faro_bytes names)
{
    if (!source->piece.has_record || bytes_equal(buffer_bytes(&source->piece.header), names))
        return 0;
    if (!cut_fields(joining, buffer_bytes(&source->piece.header)))
        return error_no_memory(joining->error);
    bool matches = source->piece.key_type == FARO_NONE;
    for (faro_bytes name; matches && cut_field(&names, &name);) {
        faro_bytes *own = joining->fields.items;
        size_t i = 0;
        while (i < joining->fields.count && !(own[i].data && bytes_equal(own[i], name)))
            i++;
        if (!(matches = i < joining->fields.count))
            break;
        own[i].data = NULL;
        if (!ARRAY_PUSH(&source->columns, i))
            return error_no_memory(joining->error);
    }
    if (matches && source->columns.count == joining->fields.count)
        return 0;
    return error_permanent(joining->error, "task %zu wrote other columns than the tasks before it",
                           (size_t)(source - joining->sources));
}

static int write_header(struct joining *joining)
{
    const struct piece_reader *first = joining->waiting ? &joining->heap[0]->piece : NULL;
    for (size_t i = 0; !(first && first->has_header); i++) {
        if (i == joining->count)
            return 0;
        first = &joining->sources[i].piece;
    }
    faro_bytes names = buffer_bytes(&first->header);
    for (size_t i = 0; i < joining->count; i++)
        if (match_columns(joining, &joining->sources[i], names))
            return -1;
    struct table_header header = {names, .types = buffer_bytes(&first->header_types)};
    return joining->format->write_header(joining->writer, header, joining->error);
}

static int reorder_row(struct joining *joining, const struct input_piece *source, faro_bytes *row)
{
    if (!cut_fields(joining, *row))
        return error_no_memory(joining->error);
    if (joining->fields.count != source->columns.count)
        return error_permanent(joining->error, "a row has %zu fields under a header of %zu",
                               joining->fields.count, source->columns.count);
    joining->row.size = 0;
    for (size_t i = 0; i < source->columns.count; i++) {
        buffer_append_quickly(&joining->row, joining->fields.items[source->columns.items[i]]);
        buffer_append(&joining->row, "", 1);
    }
    *row = buffer_bytes(&joining->row);
    return joining->row.failed ? error_no_memory(joining->error) : 0;
}

/* ---- Merging ---- */

static bool comes_first(const struct joining *joining, const struct input_piece *a,
                        const struct input_piece *b)
{
    int order = joining->merges
                    ? places_compare(a->piece.place, b->piece.place, joining->runner->job.compare)
                    : 0;
    return order ? order < 0 : a < b;
}

static void sift_down(const struct joining *joining, size_t at)
{
    struct input_piece **heap = joining->heap, *sinking = heap[at];
    for (size_t child; (child = 2 * at + 1) < joining->waiting; at = child) {
        child += child + 1 < joining->waiting && comes_first(joining, heap[child + 1], heap[child]);
        if (comes_first(joining, sinking, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = sinking;
}

static int write_records(struct joining *joining)
{
    for (size_t i = joining->waiting / 2; i-- > 0;)
        sift_down(joining, i);
    while (joining->waiting) {
        struct input_piece *source = joining->heap[0];
        faro_bytes value = source->piece.value;
        if ((source->columns.count && reorder_row(joining, source, &value)) ||
            joining->format->write(joining->writer, source->piece.key, value, joining->error) ||
            piece_next(&source->piece, joining->error))
            return -1;
        if (!source->piece.has_record)
            joining->heap[0] = joining->heap[--joining->waiting];
        sift_down(joining, 0);
        joining->runner->status->activity++;
    }
    return 0;
}

static int write_file(struct joining *joining, struct output_request request, uint64_t *size)
{
    /* A front end may have learnt the types only from the records. */
    if (joining->waiting) {
        request.key_type = joining->heap[0]->piece.key_type;
        request.value_type = joining->heap[0]->piece.value_type;
    }
    if (!(joining->writer = joining->format->open(&request, joining->error)))
        return -1;
    int status = write_header(joining) || write_records(joining) ? -1 : 0;
    return output_close(joining->format, joining->writer, status, size, joining->error);
}

int single_file_write(const struct attempt_runner *runner, struct output_request request,
                      uint64_t *size, struct buffer *notes, struct error *error)
{
    size_t count = runner->spec.reducers ? runner->spec.reducers : runner->spec.maps;
    struct joining joining = {.runner = runner,
                              .format = job_output_format(&runner->spec.params, error),
                              .sources = calloc(count + 1, sizeof(struct input_piece)),
                              .count = count,
                              .heap = calloc(count + 1, sizeof(struct input_piece *)),
                              .error = error};
    bool failed = !joining.format ||
                  ((!joining.sources || !joining.heap) && error_no_memory(error)) ||
                  open_pieces(&joining, notes) || write_file(&joining, request, size);
    for (size_t i = 0; joining.sources && i < count; i++) {
        piece_close(&joining.sources[i].piece);
        ARRAY_FREE(&joining.sources[i].columns);
    }
    free(joining.sources);
    free(joining.heap);
    ARRAY_FREE(&joining.fields);
    buffer_free(&joining.row);
    return failed ? -1 : 0;
}
