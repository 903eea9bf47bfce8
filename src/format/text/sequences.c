/* The "fastq" and "fasta" input formats, which parse the lines that the text format gives. A key is
 * the title line without its mark. A value is the sequence and, in FASTQ, a tab and the quality. */
#include "base/units.h"
#include "format/formats.h"
#include "format/text/reader.h"
#include "format/text/scan.h"

#include <stdio.h>

struct sequence_parser {
    struct reader base;
    struct reader *text;
    struct file_piece lines; /* not parsed yet */
    struct buffer parsed;    /* the batch's keys and values, end to end */
};

static const struct text_reader *text_of(const struct sequence_parser *parser)
{
    return (const struct text_reader *)parser->text;
}

/* 1 if there are lines to parse, 0 at the end, or -1. */
static int load_lines(struct sequence_parser *parser, struct error *error)
{
    struct batch batch;
    if (parser->lines.data.size)
        return 1;
    int status = parser->text->next(parser->text, &batch, error);
    if (status > 0)
        parser->lines = (struct file_piece){batch.position, batch.block};
    return status;
}

/* It comes without blanks at its end. */
static faro_bytes take_line(struct file_piece *lines)
{
    faro_bytes line = FARO_EMPTY;
    uint64_t end = lines->offset + lines->data.size;
    cut_line(&lines->data, &line);
    lines->offset = end - lines->data.size;
    while (line.size && is_word_separator(line.data[line.size - 1]))
        line.size--;
    return line;
}

/* Tabs become spaces, so that Streaming's columns are always the same. Returns the key's size. */
static size_t add_key(struct buffer *parsed, faro_bytes title)
{
    size_t start = parsed->size;
    buffer_append_quickly(parsed, bytes_after(title, 1));
    for (char *tab;
         parsed->size > start && (tab = memchr(parsed->data + start, '\t', parsed->size - start));)
        *tab = ' ';
    return parsed->size - start;
}

/* So far the records have only their sizes, since the buffer may move as it grows. */
static int finish_batch(struct sequence_parser *parser, struct batch *batch, struct error *error)
{
    if (!buffer_extend(&parser->parsed, WINDOW_SLACK))
        return error_no_memory(error);
    const char *at = parser->parsed.data;
    for (struct input_record *record = batch->records; record < batch->records + batch->count;
         record++) {
        record->key.data = at;
        record->value.data = at + record->key.size;
        at += record->key.size + record->value.size;
    }
    return 1;
}

/* ---- FASTQ ---- */

static int next_reads(struct reader *base, struct batch *batch, struct error *error)
{
    struct sequence_parser *parser = (struct sequence_parser *)base;
    struct buffer *parsed = &parser->parsed;
    int status = load_lines(parser, error);
    if (status <= 0)
        return status;
    parsed->size = 0;
    for (batch->count = 0; parser->lines.data.size && batch->count < MOST_BATCH_RECORDS;) {
        struct file_piece rest = parser->lines;
        faro_bytes title = take_line(&rest), sequence = take_line(&rest);
        take_line(&rest);
        faro_bytes quality = take_line(&rest);
        if (quality.size != sequence.size) {
            char fault[128];
            snprintf(fault, sizeof fault, "has %zu bases but %zu quality scores", sequence.size,
                     quality.size);
            /* The sound ones go first, as a sample may end among them. */
            if (batch->count)
                break;
            return refuse_titled_record(text_of(parser)->range->path, "FASTQ", parser->lines.offset,
                                        title, fault, error);
        }
        batch->records[batch->count++] =
            (struct input_record){parser->lines.offset, .key.size = add_key(parsed, title),
                                  .value.size = sequence.size + 1 + quality.size};
        buffer_append_quickly(parsed, sequence);
        buffer_append(parsed, "\t", 1);
        buffer_append_quickly(parsed, quality);
        parser->lines = rest;
    }
    return finish_batch(parser, batch, error);
}

/* ---- FASTA ---- */

static int find_first_title(struct sequence_parser *parser, struct error *error)
{
    int status;
    while ((status = load_lines(parser, error)) > 0 && *parser->lines.data.data != FASTA_MARK) {
        uint64_t offset = parser->lines.offset;
        faro_bytes line = take_line(&parser->lines);
        if (role_of_fasta_line(line) != LINE_COMMENT)
            return refuse_titled_record(text_of(parser)->range->path, "FASTA", offset, line,
                                        *line.data == FASTQ_MARK
                                            ? "starts with @ as in FASTQ, and not with >"
                                            : "does not start with >",
                                        error);
    }
    return status;
}

static int refuse_sequence(const struct sequence_parser *parser, const struct input_record *record,
                           const char *fault, struct error *error)
{
    return refuse_titled_record(text_of(parser)->range->path, "FASTA", record->position,
                                bytes_of(buffer_text(&parser->parsed), record->key.size), fault,
                                error);
}

/* Reading a record's end may move the one before, so a batch has only one. */
static int next_sequence(struct reader *base, struct batch *batch, struct error *error)
{
    struct sequence_parser *parser = (struct sequence_parser *)base;
    struct buffer *parsed = &parser->parsed;
    struct input_record *record = batch->records;
    uint64_t limit = text_of(parser)->limit;
    int status = find_first_title(parser, error);
    if (status <= 0)
        return status;
    parsed->size = 0;
    record->position = parser->lines.offset;
    record->key.size = add_key(parsed, take_line(&parser->lines));
    while ((status = load_lines(parser, error)) > 0 && *parser->lines.data.data != FASTA_MARK) {
        faro_bytes line = take_line(&parser->lines);
        if (role_of_fasta_line(line) == LINE_COMMENT)
            continue;
        if (memchr(line.data, FASTA_MARK, line.size))
            return refuse_sequence(parser, record,
                                   "has a > inside its sequence, as when a file without a last "
                                   "line end is joined to another",
                                   error);
        if (parsed->size + line.size > limit) {
            char fault[128];
            snprintf(fault, sizeof fault, "is longer than the limit of %s; -D %s raises it",
                     format_size(limit).text, PARAM_RECORD_LIMIT);
            return refuse_sequence(parser, record, fault, error);
        }
        for (faro_bytes word; faro_next_word(&line, &word);)
            buffer_append_quickly(parsed, word);
    }
    record->value.size = parsed->size - record->key.size;
    batch->count = 1;
    return status < 0 ? -1 : finish_batch(parser, batch, error);
}

/* ---- Both ---- */

static int move_parser(struct reader *base, const struct input_range *range, struct error *error)
{
    struct reader *text = ((struct sequence_parser *)base)->text;
    return text->move_to(text, range, error);
}

static void close_parser(struct reader *base)
{
    struct sequence_parser *parser = (struct sequence_parser *)base;
    reader_close(parser->text);
    buffer_free(&parser->parsed);
    free(parser);
}

static struct reader *open_parser(const struct input_range *range, struct text_shape shape,
                                  const struct params *params, struct error *error)
{
    struct reader base = {.schema = schema_of_pairs(FARO_TEXT, FARO_TEXT),
                          .next = shape.kind == SHAPE_FASTQ ? next_reads : next_sequence,
                          .close = close_parser,
                          .move_to = move_parser};
    struct sequence_parser *parser = reader_new(sizeof *parser, base, error);
    if (!parser)
        return NULL;
    parser->text = open_text_as(range, shape, params, error);
    if (!parser->text) {
        close_parser(&parser->base);
        return NULL;
    }
    parser->text->form = BATCH_AS_BLOCK;
    return &parser->base;
}

static int plan_fastq(const struct input_request *request, struct input_plan *plan,
                      struct error *error)
{
    return plan_text(request, &FASTQ_SHAPE, plan, error);
}

static int plan_fasta(const struct input_request *request, struct input_plan *plan,
                      struct error *error)
{
    return plan_text(request, &FASTA_SHAPE, plan, error);
}

static struct reader *open_fastq(const struct input_range *range, const struct params *params,
                                 struct error *error)
{
    return open_parser(range, FASTQ_SHAPE, params, error);
}

static struct reader *open_fasta(const struct input_range *range, const struct params *params,
                                 struct error *error)
{
    return open_parser(range, FASTA_SHAPE, params, error);
}

const struct input_format fastq_input_format = {
    .name = "fastq",
    .kind = DATA_PAIRS,
    .plan = plan_fastq,
    .open = open_fastq,
    .measure = measure_fastq,
};

const struct input_format fasta_input_format = {
    .name = "fasta",
    .kind = DATA_PAIRS,
    .plan = plan_fasta,
    .open = open_fasta,
    .measure = measure_fasta,
};
