#include "streaming/stream.h"

static int take_map_output(struct stream *stream, struct line line)
{
    if (stream->config.map_only)
        return stream_write(stream, line);
    stream->counters[MAP_OUTPUT_RECORDS]++;
    stream->counters[MAP_OUTPUT_BYTES] +=
        (int64_t)(writable_size(line.key, FARO_TEXT) + writable_size(line.value, FARO_TEXT));
    return batches_add(stream, stream_make_sort_key(stream, line));
}

static int on_mapper_line(void *context, faro_bytes text)
{
    struct stream *stream = context;
    return take_map_output(stream, split_line(&stream->config.map, text));
}

int stream_begin_map(faro_task *task)
{
    struct stream *stream = stream_begin(task);
    if (!stream || !stream->config.mapper)
        return stream ? 0 : -1;
    stream->filter = stream_filter(stream, "mapper", stream->config.mapper, on_mapper_line, stream);
    stream->filter.may_stop_reading = true;
    return filter_start(&stream->filter, &stream->workplace, NULL);
}

static int map_record(struct stream *stream, faro_bytes record)
{
    const struct stream_config *config = &stream->config;
    struct line line = {record, FARO_EMPTY, false};
    if (config->keyed_input) {
        struct line_rules rules = {.output_separator = {&config->input_key_separator, 1},
                                   .key_fields = 1};
        line = split_line(&rules, record);
        line.separated |= !config->exact_lines;
    }
    if (!config->mapper)
        return config->keyed_input ? take_map_output(stream, line) : on_mapper_line(stream, record);
    if (config->keyed_input && !config->sends_key)
        line = (struct line){line.value, FARO_EMPTY, false};
    return filter_feed_line(&stream->filter, &line, config->map.input_separator);
}

int stream_map(faro_task *task, faro_bytes offset, faro_bytes lines)
{
    (void)offset;
    struct stream *stream = faro_state(task);
    const struct stream_config *config = &stream->config;
    if (config->delimited_input)
        return map_record(stream, lines);
    /* Most input is already as the mapper wants it. */
    if (config->mapper && !config->keyed_input && lines.data[lines.size - 1] == '\n' &&
        !memchr(lines.data, '\r', lines.size))
        return filter_flush(&stream->filter, lines);
    for (faro_bytes line; faro_next_line(&lines, &line);)
        if (map_record(stream, line))
            return -1;
    return 0;
}

int stream_end_map(faro_task *task)
{
    struct stream *stream = faro_state(task);
    return (stream->config.mapper && filter_finish(&stream->filter)) || batches_finish(stream) ? -1
                                                                                               : 0;
}

int stream_partition(faro_task *task, faro_bytes sort_key, int reducers)
{
    struct stream *stream = faro_state(task);
    const struct stream_config *config = &stream->config;
    struct line line;
    if (config->partitioner)
        return (int)sort_key_partition(sort_key);
    if (reducers == 1 || !stream_read_sort_key(stream, sort_key, &line))
        return 0;
    uint32_t hash = config->partitions_by_fields
                        ? key_fields_hash(&config->partition_fields, line.key)
                        : hadoop_hash(line.key, FARO_TEXT);
    return (int)(hash & INT32_MAX) % reducers;
}
