/* The "keyvalue" and "nline" input formats, which take their lines from the text format. */
#include "base/number.h"
#include "base/units.h"
#include "codec/codec.h"
#include "format/formats.h"
#include "format/hadoop/writable.h"

struct line_reader {
    struct input_range range;
    struct record_reader *text;
    struct record_batch batch;
    bool has_batch;
    uint64_t start, end; /* only lines that start between these are wanted */
    char separator;      /* of keyvalue */
    char offset_room[FARO_NUMBER_SIZE];
};

static void close_lines(struct record_reader *opened)
{
    struct line_reader *reader = (struct line_reader *)opened;
    text_input_format.close(reader->text);
    free(reader);
}

static struct line_reader *open_lines(struct input_range range, uint64_t end,
                                      const struct params *params, struct error *error)
{
    struct line_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        error_no_memory(error);
        return NULL;
    }
    reader->range = range;
    reader->end = end;
    reader->text = text_input_format.open(&reader->range, params, error);
    if (reader->text)
        return reader;
    free(reader);
    return NULL;
}

/* Leaves the key's bytes to the caller. */
static int next_line(struct line_reader *reader, struct input_pair *pair, struct error *error)
{
    while (!reader->has_batch ||
           !text_input_format.next_record(reader->text, &reader->batch, &pair->offset,
                                          &pair->value.bytes)) {
        int found = text_input_format.next_batch(reader->text, &reader->batch, error);
        if (found <= 0)
            return found;
        reader->has_batch = true;
    }
    pair->key.writable = pair->value.writable = writable_for_type(FARO_TEXT);
    return pair->offset < reader->end;
}

/* ---- keyvalue ---- */

static double expansion(const struct record_reader *opened)
{
    const struct record_reader *text = ((const struct line_reader *)opened)->text;
    return text_input_format.expansion ? text_input_format.expansion(text) : 1;
}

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
               : text_input_format.plan(request, plan, error);
}

static struct record_reader *open_key_value(const struct input_range *range,
                                            const struct params *params, struct error *error)
{
    char separator;
    struct line_reader *reader = read_separator(params, &separator, error)
                                     ? NULL
                                     : open_lines(*range, UINT64_MAX, params, error);
    if (reader)
        reader->separator = separator;
    return (struct record_reader *)reader;
}

static int next_key_value(struct record_reader *opened, struct input_pair *pair,
                          struct error *error)
{
    struct line_reader *reader = (struct line_reader *)opened;
    int found = next_line(reader, pair, error);
    if (found <= 0)
        return found;
    faro_bytes line = pair->value.bytes;
    const char *separator = memchr(line.data, reader->separator, line.size);
    pair->key.bytes = bytes_of(line.data, separator ? (size_t)(separator - line.data) : line.size);
    pair->value.bytes = bytes_after(line, pair->key.bytes.size + (separator != NULL));
    return 1;
}

const struct input_format key_value_input_format = {
    .name = "keyvalue",
    .plan = plan_key_value,
    .open = open_key_value,
    .next_pair = next_key_value,
    .expansion = expansion,
    .close = close_lines,
};

/* ---- nline. A range owns the lines that start inside it. ---- */

static struct record_reader *open_n_lines(const struct input_range *range,
                                          const struct params *params, struct error *error)
{
    /* The text format goes by where the line before ends. */
    uint64_t start = range->start - (range->start > 0), end = range->start + range->length;
    struct line_reader *reader =
        open_lines((struct input_range){range->path, start, end - start}, end, params, error);
    if (reader)
        reader->start = range->start;
    return (struct record_reader *)reader;
}

static int next_numbered_line(struct record_reader *opened, struct input_pair *pair,
                              struct error *error)
{
    struct line_reader *reader = (struct line_reader *)opened;
    int found;
    do
        found = next_line(reader, pair, error);
    while (found > 0 && pair->offset < reader->start);
    if (found > 0)
        pair->key = (struct input_field){long_encode(reader->offset_room, (int64_t)pair->offset),
                                         writable_for_type(FARO_LONG)};
    return found;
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
                          const struct params *params, struct error *error)
{
    const struct codec *codec;
    if (codec_for_input(file->path, params, &codec, error))
        return -1;
    if (codec)
        return error_permanent(error, "input %s is compressed, so it cannot be split by lines",
                               file->path);
    struct line_reader *reader =
        open_lines((struct input_range){file->path, 0, file->size}, UINT64_MAX, params, error);
    if (!reader)
        return -1;
    struct input_pair pair;
    int found;
    for (uint64_t line = 0; (found = next_line(reader, &pair, error)) > 0; line++)
        if (line % lines == 0 && (found = begin_split(plan, file, pair.offset, error)))
            break;
    close_lines((struct record_reader *)reader);
    return found;
}

static int plan_n_lines(const struct input_request *request, struct input_plan *plan,
                        struct error *error)
{
    uint64_t lines = 1;
    if (params_get_count(request->params, PARAM_LINES_PER_MAP, &lines, error))
        return -1;
    if (!lines)
        return error_permanent(error, "%s must be at least 1", PARAM_LINES_PER_MAP);
    if (params_get(request->params, PARAM_DELIMITER))
        return error_permanent(error, "the nline format counts lines, and takes no %s",
                               PARAM_DELIMITER);
    if (text_input_format.plan(request, plan, error))
        return -1;
    plan->ranges.count = plan->splits.count = 0;
    for (size_t i = 0; i < plan->files.count; i++)
        if (split_by_lines(plan, &plan->files.items[i], lines, request->params, error))
            return -1;
    return 0;
}

const struct input_format n_line_input_format = {
    .name = "nline",
    .plan = plan_n_lines,
    .open = open_n_lines,
    .next_pair = next_numbered_line,
    .close = close_lines,
};
