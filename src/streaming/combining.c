#include "streaming/combining.h"

/* Leaves the line's sort key in the stream. */
static bool has_given_key(struct stream *stream, struct line line)
{
    faro_bytes sort_key = stream_make_sort_key(stream, line);
    sort_key.size = stream_read_sort_key(stream, sort_key, &line);
    return sort_key.size && line_batch_has_group(&stream->to_combine, sort_key);
}

static int compare_digests(const void *left, const void *right)
{
    const uint64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

static int list_groups(struct combining *run)
{
    struct stream *stream = run->stream;
    const struct line_batch *batch = &stream->to_combine;
    run->groups = calloc(batch->items.count, sizeof *run->groups);
    if (!run->groups)
        return faro_fail(stream->task, "out of memory");
    for (size_t i = 0; i < batch->items.count; i++) {
        struct line line;
        if (!stream_read_sort_key(stream, line_batch_key(batch, i), &line))
            return -1;
        run->groups[i] = key_fields_digest(&stream->config.partition_fields, line.key);
    }
    qsort(run->groups, batch->items.count, sizeof *run->groups, compare_digests);
    return 0;
}

/* Where only some fields choose the partition, the rest of a key merely sorts its group. */
static bool is_in_given_group(struct combining *run, faro_bytes key)
{
    const struct key_fields *fields = &run->stream->config.partition_fields;
    if (run->needs_whole_keys || !fields->spans.count || (!run->groups && list_groups(run)))
        return false;
    uint64_t digest = key_fields_digest(fields, key);
    return bsearch(&digest, run->groups, run->stream->to_combine.items.count, sizeof digest,
                   compare_digests);
}

/* A key keeps the mapper's separators inside it, so at those it has the mapper's fields. */
static struct line split_combined(const struct stream_config *config, faro_bytes text,
                                  faro_bytes separator)
{
    bool is_mappers = bytes_equal(separator, config->map.output_separator);
    struct line line =
        split_line(&(struct line_rules){.output = config->reduce.output,
                                        .output_separator = separator,
                                        .key_fields = is_mappers ? config->map.key_fields : 1},
                   text);
    /* A key with fewer fields was given with a separator after it. */
    if (!line.separated && !config->exact_lines && text.size >= separator.size &&
        bytes_equal(bytes_after(text, text.size - separator.size), separator))
        line.key.size -= separator.size;
    return line;
}

/* Finds where a line's key ends, and leaves its sort key in the stream. A combiner may pass on what
 * it read, or write as the reducer or the mapper does. */
static bool keeps_group(struct combining *run, faro_bytes text)
{
    struct stream *stream = run->stream;
    const struct stream_config *config = &stream->config;
    faro_bytes separators[] = {config->reduce.input_separator, config->reduce.output_separator,
                               config->map.output_separator};
    for (size_t i = 0; i < COUNT_OF(separators); i++)
        if (has_given_key(stream, split_combined(config, text, separators[i])))
            return true;
    struct line line = split_combined(config, text, config->reduce.output_separator);
    if (is_in_given_group(run, line.key))
        return stream_make_sort_key(stream, line).size;
    /* A key may hold the reducer's separator too. */
    struct line_rules rules = config->reduce;
    for (rules.key_fields = 1; rules.output == ENCODING_TEXT; rules.key_fields++) {
        line = split_line(&rules, text);
        if (!line.separated)
            break;
        if (has_given_key(stream, line))
            return true;
    }
    return false;
}

static void refuse_combined_line(struct stream *stream, faro_bytes text)
{
    const struct stream_config *config = &stream->config;
    faro_bytes key = split_combined(config, text, config->reduce.output_separator).key;
    faro_reject(
        stream->task, "the combiner wrote the key '%.*s', which it was not given; it must keep %s",
        (int)MIN(key.size, 100), key.data,
        config->partition_fields.spans.count ? "the fields that choose the partition"
        : config->map.key_fields == 1
            ? "the keys"
            : "the keys, unless -partitioner KeyFieldBasedPartitioner and -D " PARTITIONER_OPTIONS
              " name the fields that make a group");
}

faro_bytes combining_make_sort_key(struct combining *run, faro_bytes text)
{
    struct stream *stream = run->stream;
    if (!keeps_group(run, text))
        refuse_combined_line(stream, text);
    return task_has_failed(stream->task) ? FARO_EMPTY : buffer_bytes(&stream->sort_key);
}

bool combining_keeps_key(struct stream *stream, faro_bytes text)
{
    return keeps_group(&(struct combining){stream, .needs_whole_keys = true}, text);
}
