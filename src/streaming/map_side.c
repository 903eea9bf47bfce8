#include "streaming/table_rows.h"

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
    stream->filter = stream_filter(stream, "mapper", stream->config.mapper,
                                   stream->config.map.output, on_mapper_line, stream);
    stream->filter.may_stop_reading = true;
    return filter_start(&stream->filter, &stream->workplace, NULL);
}

/* The identity: the fields become what a mapper would have had to write. */
static int pass_fields_on(struct stream *stream, struct input_field key, struct input_field value)
{
    enum encoding encoding = stream->config.map.output;
    struct buffer *text = &stream->converted;
    text->size = 0;
    if (stream_encode(stream, encoding, key, text))
        return -1;
    size_t key_size = text->size;
    if (stream_encode(stream, encoding, value, text))
        return -1;
    faro_bytes both = buffer_bytes(text);
    if (encoding != ENCODING_TEXT)
        return on_mapper_line(stream, both);
    return take_map_output(stream,
                           (struct line){{both.data, key_size}, bytes_after(both, key_size), true});
}

static int map_record(struct stream *stream, const struct schema *schema,
                      const struct input_record *record)
{
    const struct stream_config *config = &stream->config;
    char room[COPY_SLACK];
    struct input_field value = {record->value, schema->value};
    if (schema->kind == DATA_TABLE) {
        if (table_rows_print(stream, &value.bytes))
            return -1;
        if (!config->mapper && !config->sends_key)
            return on_mapper_line(stream, value.bytes);
    }
    if (config->mapper && !config->sends_key)
        return stream_feed_fields(stream, &stream->filter, &config->map, NULL, value);
    struct input_field key = {record_key(schema, record, room), schema->key};
    return config->mapper ? stream_feed_fields(stream, &stream->filter, &config->map, &key, value)
                          : pass_fields_on(stream, key, value);
}

static int map_line(struct stream *stream, faro_bytes line)
{
    if (!stream->config.mapper)
        return on_mapper_line(stream, line);
    buffer_append_quickly(&stream->filter.feed, line);
    return filter_end_line(&stream->filter);
}

static int map_lines(struct stream *stream, faro_bytes lines)
{
    const struct stream_config *config = &stream->config;
    if (config->delimited_input)
        return map_line(stream, lines);
    /* Most input is already as the mapper wants it. */
    if (config->mapper && lines.data[lines.size - 1] == '\n' &&
        !memchr(lines.data, '\r', lines.size))
        return filter_flush(&stream->filter, lines);
    for (faro_bytes line; faro_next_line(&lines, &line);)
        if (map_line(stream, line))
            return -1;
    return 0;
}

enum batch_form stream_input_form(faro_task *task)
{
    const struct stream *stream = faro_state(task);
    return stream->config.reads_lines ? BATCH_AS_BLOCK : BATCH_OF_RECORDS;
}

static int map_batch(faro_task *task, const struct schema *schema, const struct batch *batch)
{
    struct stream *stream = faro_state(task);
    if (stream->config.reads_lines)
        return map_lines(stream, batch->block);
    int status = 0;
    for (size_t i = 0; !status && i < batch->count; i++) {
        stream->record = &batch->records[i];
        task_reach_record(task, stream->record->position);
        status = map_record(stream, schema, stream->record);
    }
    stream->record = NULL;
    return status;
}

int stream_map(faro_task *task, struct batch_feed *batches)
{
    for (const struct batch *batch; (batch = batches->next(batches));)
        if (map_batch(task, &batches->reader->schema, batch))
            return -1;
    return 0;
}

int stream_end_map(faro_task *task)
{
    struct stream *stream = faro_state(task);
    if ((stream->config.mapper && filter_finish(&stream->filter)) || batches_finish(stream) ||
        table_rows_end(stream))
        return -1;
    return workplace_collect(&stream->workplace, task);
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
