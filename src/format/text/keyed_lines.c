/* The "keyvalue" and "nline" input formats, which take their lines from the text format. */
#include "base/units.h"
#include "format/formats.h"
#include "format/text/reader.h"

struct line_reader {
    struct reader base;
    struct input_range range;
    struct reader *text;
    uint64_t start, end; /* of nline: only lines that start between these are wanted */
    char separator;      /* of keyvalue */
};

static void close_lines(struct reader *base)
{
    reader_close(((struct line_reader *)base)->text);
    free(base);
}

static struct line_reader *open_lines(struct reader base, struct input_range range,
                                      const struct params *params, struct error *error)
{
    base.close = close_lines;
    struct line_reader *reader = reader_new(sizeof *reader, base, error);
    if (!reader)
        return NULL;
    reader->range = range;
    reader->text = open_text_as(&reader->range, SINGLE_SHAPE, params, error);
    if (reader->text)
        return reader;
    free(reader);
    return NULL;
}

/* ---- keyvalue ---- */

static int read_separator(const struct params *params, char *separator, struct error *error)
{
    const char *text = params_get(params, PARAM_KEY_VALUE_SEPARATOR);
    *separator = *(text ? text : "\t");
    return *separator ? 0 : error_permanent(error, "%s cannot be empty", PARAM_KEY_VALUE_SEPARATOR);
}

static int plan_key_value(const struct input_request *request, struct input_plan *plan,
                          struct error *error)
{
    char separator;
    return read_separator(request->params, &separator, error)
               ? -1
               : plan_text(request, &SINGLE_SHAPE, plan, error);
}

static int next_key_values(struct reader *base, struct batch *batch, struct error *error)
{
    struct line_reader *reader = (struct line_reader *)base;
    int status = reader->text->next(reader->text, batch, error);
    for (size_t i = 0; status > 0 && i < batch->count; i++) {
        struct input_record *record = &batch->records[i];
        faro_bytes line = record->value;
        const char *separator = memchr(line.data, reader->separator, line.size);
        record->key = bytes_of(line.data, separator ? (size_t)(separator - line.data) : line.size);
        record->value = bytes_after(line, record->key.size + (separator != NULL));
    }
    return status;
}

static int move_key_values(struct reader *base, const struct input_range *range,
                           struct error *error)
{
    struct reader *text = ((struct line_reader *)base)->text;
    return text->move_to(text, range, error);
}

static struct reader *open_key_value(const struct input_range *range, const struct params *params,
                                     struct error *error)
{
    struct reader base = {.schema = schema_of_pairs(FARO_TEXT, FARO_TEXT),
                          .next = next_key_values,
                          .move_to = move_key_values};
    char separator;
    struct line_reader *reader =
        read_separator(params, &separator, error) ? NULL : open_lines(base, *range, params, error);
    if (reader)
        reader->separator = separator;
    return (struct reader *)reader;
}

const struct input_format key_value_input_format = {
    .name = "keyvalue",
    .kind = DATA_PAIRS,
    .plan = plan_key_value,
    .open = open_key_value,
    .measure = measure_single_records,
};

/* ---- nline. A range owns the lines that start inside it. ---- */

static int next_numbered_lines(struct reader *base, struct batch *batch, struct error *error)
{
    struct line_reader *reader = (struct line_reader *)base;
    size_t kept = 0;
    int status = 0;
    while (!kept && (status = reader->text->next(reader->text, batch, error)) > 0)
        for (size_t i = 0; i < batch->count; i++)
            if (batch->records[i].position >= reader->start &&
                batch->records[i].position < reader->end)
                batch->records[kept++] = batch->records[i];
    batch->count = kept;
    return status;
}

static struct reader *open_n_lines(const struct input_range *range, const struct params *params,
                                   struct error *error)
{
    struct reader base = {.schema = schema_of_values(DATA_PAIRS), .next = next_numbered_lines};
    /* The text format goes by where the line before ends. */
    uint64_t start = range->start - (range->start > 0), end = range->start + range->length;
    struct line_reader *reader =
        open_lines(base, (struct input_range){range->path, start, end - start}, params, error);
    if (reader) {
        reader->start = range->start;
        reader->end = end;
    }
    return (struct reader *)reader;
}

static int begin_split(struct input_plan *plan, const struct input_file *file, uint64_t offset,
                       struct error *error)
{
    if (plan->splits.count == MAX_SPLITS)
        return error_permanent(error, "the input would make over %s maps; raise -D %s",
                               format_count(MAX_SPLITS).text, PARAM_LINES_PER_MAP);
    if (offset)
        plan->ranges.items[plan->ranges.count - 1].length -= file->size - offset;
    struct input_range rest = {file->path, offset, file->size - offset};
    return ARRAY_PUSH(&plan->splits, (struct input_split){plan->ranges.count, 1}) &&
                   ARRAY_PUSH(&plan->ranges, rest)
               ? 0
               : error_no_memory(error);
}

static int split_by_lines(struct input_plan *plan, const struct input_file *file, uint64_t lines,
                          uint64_t *wanted, const struct params *params, struct error *error)
{
    const struct codec *codec;
    if (codec_for_input(file->path, params, &codec, error))
        return -1;
    if (codec)
        return error_permanent(error, "input %s is compressed, so it cannot be split by lines",
                               file->path);
    struct input_range whole = {file->path, 0, file->size};
    struct reader *reader = open_text_as(&whole, SINGLE_SHAPE, params, error);
    struct batch batch;
    int status = reader ? 1 : -1;
    for (uint64_t line = 0;
         status > 0 && *wanted && (status = reader->next(reader, &batch, error)) > 0;)
        for (size_t i = 0; status > 0 && *wanted && i < batch.count; i++, --*wanted)
            if (line++ % lines == 0 && begin_split(plan, file, batch.records[i].position, error))
                status = -1;
    reader_close(reader);
    return MIN(status, 0);
}

static int plan_n_lines(const struct input_request *request, struct input_plan *plan,
                        struct error *error)
{
    uint64_t lines = 1, wanted;
    if (params_get_count(request->params, PARAM_LINES_PER_MAP, &lines, error) ||
        records_wanted(request->params, &wanted, error))
        return -1;
    if (!lines)
        return error_permanent(error, "%s must be at least 1", PARAM_LINES_PER_MAP);
    if (params_get(request->params, PARAM_DELIMITER))
        return error_permanent(error, "the nline format counts lines, and takes no %s",
                               PARAM_DELIMITER);
    if (plan_text(request, &SINGLE_SHAPE, plan, error))
        return -1;
    plan->ranges.count = plan->splits.count = 0;
    for (size_t i = 0; wanted && i < plan->files.count; i++)
        if (split_by_lines(plan, &plan->files.items[i], lines, &wanted, request->params, error))
            return -1;
    return 0;
}

const struct input_format n_line_input_format = {
    .name = "nline",
    .kind = DATA_PAIRS,
    .plan = plan_n_lines,
    .open = open_n_lines,
};
