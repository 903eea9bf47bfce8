/* The "text" input format. */
#include "base/units.h"
#include "format/files/listing.h"
#include "format/formats.h"
#include "format/splits.h"
#include "format/text/reader.h"
#include "format/text/scan.h"

#include <inttypes.h>

/* Of a job that reads FASTQ or FASTA, which were once cut between any lines. It is above that of
 * any job of that time. */
#define REVISION_OF_SHAPES 2
#define MOST_QUOTED 60
#define TOP_READ_SIZE (4 * KIB)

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

static int check_shape(const struct text_shape *shape, const struct params *params,
                       struct error *error)
{
    if (!params_get(params, PARAM_DELIMITER))
        return 0;
    if (params_get(params, PARAM_RECORD_LINES))
        return error_permanent(error, "--record-lines counts lines, and takes no -D %s",
                               PARAM_DELIMITER);
    return shape && shape->kind != SHAPE_SINGLE
               ? error_permanent(error, "FASTQ and FASTA take no -D %s", PARAM_DELIMITER)
               : 0;
}

/* Only a file that is cut is read differently from before. */
static int revise_for_unnamed_fastq(struct input_plan *plan, const struct params *params,
                                    struct error *error)
{
    const struct input_range *ranges = plan->ranges.items;
    for (size_t i = 1; !plan->revision && i < plan->ranges.count; i++) {
        int is_fastq = ranges[i].start && !ranges[i - 1].start
                           ? file_starts_as_fastq(ranges[i].path, params, error)
                           : 0;
        if (is_fastq < 0)
            return -1;
        plan->revision = is_fastq ? REVISION_OF_SHAPES : 0;
    }
    return 0;
}

int plan_text(const struct input_request *request, const struct text_shape *shape,
              struct input_plan *plan, struct error *error)
{
    const struct params *params = request->params;
    struct text_reader trial = {.shape = SINGLE_SHAPE};
    if (read_settings(&trial, params, error) || check_shape(shape, params, error) ||
        list_input_files(request, check_is_text, plan, error))
        return -1;
    for (size_t i = 0; !shape && i < plan->files.count; i++) {
        if (text_shape_of(plan->files.items[i].path, params, &trial.shape, error))
            return -1;
        if (trial.shape.kind != SHAPE_SINGLE)
            plan->revision = REVISION_OF_SHAPES;
    }
    bool is_counted = trial.shape.kind == SHAPE_COUNTED;
    if (split_files(plan, params,
                    is_counted || can_overlap_itself(trial.delimiter) ? CUT_PLAIN_ONLY
                                                                      : CUT_BY_CODEC,
                    error))
        return -1;
    return is_counted ? align_splits_to_lines(plan, trial.shape.lines, params, error)
           : shape    ? 0
                      : revise_for_unnamed_fastq(plan, params, error);
}

static int plan_by_names(const struct input_request *request, struct input_plan *plan,
                         struct error *error)
{
    return plan_text(request, NULL, plan, error);
}

static int seek_after_delimiter(struct text_reader *reader, struct error *error)
{
    reader->owns_record = false;
    if (reader->delimiter.size)
        return seek_first_delimited(reader, error);
    if (seek_first_line(reader, error))
        return -1;
    return reader->shape.kind == SHAPE_FASTQ && !reader->finished
               ? seek_first_fastq_record(reader, error)
               : 0;
}

static int seek_first_record(struct text_reader *reader, const struct params *params,
                             struct error *error)
{
    reader->finished = reader->range->length == 0;
    if (reader->finished)
        return 0;
    reader->owns_record = true;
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
        reader->range->path, reader->delimiter.size || reader->shape.lines > 1 ? "record" : "line",
        offset, format_size(reader->limit).text, PARAM_RECORD_LIMIT);
}

int refuse_titled_record(const char *path, const char *format, uint64_t offset, faro_bytes title,
                         const char *fault, struct error *error)
{
    char quoted[MOST_QUOTED];
    size_t size = MIN(title.size, sizeof quoted);
    for (size_t i = 0; i < size; i++)
        quoted[i] = (char)(title.data[i] >= ' ' && title.data[i] <= '~' ? title.data[i] : '?');
    return error_permanent(error, "%s: the %s record at byte %" PRIu64 " ('%.*s%s') %s", path,
                           format, offset, (int)size, quoted, size < title.size ? "..." : "",
                           fault);
}

static int read_shaped_lines(struct text_reader *reader, struct file_piece *piece,
                             struct error *error)
{
    static int (*const readers[])(struct text_reader *, struct file_piece *,
                                  struct error *) = {[SHAPE_SINGLE] = read_lines,
                                                     [SHAPE_COUNTED] = read_counted_lines,
                                                     [SHAPE_FASTQ] = read_fastq_lines,
                                                     [SHAPE_FASTA] = read_fasta_lines};
    return readers[reader->shape.kind](reader, piece, error);
}

static bool is_at_end(const struct text_reader *reader)
{
    return reader->finished || reader->window.offset >= reader->window.file_size;
}

static int next_lines(struct reader *base, struct batch *batch, struct error *error)
{
    struct text_reader *reader = (struct text_reader *)base;
    struct file_piece lines = reader->uncut;
    int status = lines.data.size     ? 1
                 : is_at_end(reader) ? 0
                                     : read_shaped_lines(reader, &lines, error);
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
    buffer_free(&((struct text_reader *)base)->completed);
    free(base);
}

static struct text_reader *open_shaped(const struct input_range *range, struct text_shape shape,
                                       const struct params *params, size_t read_size,
                                       struct error *error)
{
    struct reader base = {.schema = schema_of_values(DATA_LINES),
                          .lines_in_record = shape.lines,
                          .role_of_line = shape.kind == SHAPE_FASTA ? role_of_fasta_line : NULL,
                          .next = params_get(params, PARAM_DELIMITER) ? next_delimited : next_lines,
                          .close = close_text,
                          .move_to = move_to};
    struct text_reader *reader = reader_new(sizeof *reader, base, error);
    if (!reader)
        return NULL;
    reader->range = range;
    reader->shape = shape;
    if (read_settings(reader, params, error) ||
        window_open(&reader->window, range, params, !can_overlap_itself(reader->delimiter),
                    read_size, error) ||
        seek_first_record(reader, params, error)) {
        close_text(&reader->base);
        return NULL;
    }
    return reader;
}

/* A compressed file goes by its name alone, since each map would decode its first block. */
bool may_show_shape(const char *path, const struct params *params)
{
    const struct codec *codec;
    return !params_get(params, PARAM_RECORD_LINES) && !params_get(params, PARAM_DELIMITER) &&
           !codec_for_input(path, params, &codec, &(struct error){0}) && !codec;
}

int file_starts_as_fastq(const char *path, const struct params *params, struct error *error)
{
    struct input_range top = {path, 0, 1};
    if (!may_show_shape(path, params))
        return 0;
    struct text_reader *reader = open_shaped(&top, SINGLE_SHAPE, params, TOP_READ_SIZE, error);
    if (!reader)
        return -1;
    bool is_fastq = starts_as_fastq(reader);
    close_text(&reader->base);
    return is_fastq;
}

struct text_reader *text_reader_open(const struct input_range *range, const struct params *params,
                                     size_t read_size, struct error *error)
{
    struct text_shape shape;
    if (text_shape_of(range->path, params, &shape, error))
        return NULL;
    bool is_unknown = shape.kind == SHAPE_SINGLE;
    int is_fastq =
        is_unknown && range->start ? file_starts_as_fastq(range->path, params, error) : 0;
    struct text_reader *reader =
        is_fastq < 0 ? NULL
                     : open_shaped(range, is_fastq ? FASTQ_SHAPE : shape, params, read_size, error);
    if (!reader)
        return NULL;
    if (is_unknown && !range->start && range->length && may_show_shape(range->path, params) &&
        starts_as_fastq(reader)) {
        reader->shape = FASTQ_SHAPE;
        reader->base.lines_in_record = FASTQ_LINES;
    }
    reader->is_shape_inferred = true;
    return reader;
}

struct reader *open_text_as(const struct input_range *range, struct text_shape shape,
                            const struct params *params, struct error *error)
{
    return (struct reader *)open_shaped(range, shape, params, WINDOW_READ_SIZE, error);
}

static struct reader *open_text(const struct input_range *range, const struct params *params,
                                struct error *error)
{
    return (struct reader *)text_reader_open(range, params, WINDOW_READ_SIZE, error);
}

const struct input_format text_input_format = {
    .name = "text",
    .kind = DATA_LINES,
    .plan = plan_by_names,
    .open = open_text,
    .measure = measure_text,
};
