#include "streaming/stream.h"

#include "streaming/continuing.h"
#include "streaming/table_rows.h"

struct stream *stream_begin(faro_task *task)
{
    struct stream *stream = faro_state(task);
    stream->task = task;
    stream->error = task_error(task);
    stream->batch_memory = faro_memory(task) / 2;
    if (!stream_config_read(&stream->config, &task_job_spec(task)->params, stream->error))
        return table_rows_begin(stream) ? NULL : stream;
    task_failed(task);
    return NULL;
}

void stream_end(faro_task *task)
{
    static const enum counter of_lines[] = {MAP_OUTPUT_RECORDS,    MAP_OUTPUT_BYTES,
                                            COMBINE_INPUT_RECORDS, COMBINE_OUTPUT_RECORDS,
                                            REDUCE_INPUT_GROUPS,   REDUCE_INPUT_RECORDS};
    struct stream *stream = faro_state(task);
    if (!stream || !stream->task)
        return;
    for (size_t i = 0; !stream->config.map_only && i < COUNT_OF(of_lines); i++)
        task_set_counter(task, of_lines[i], stream->counters[of_lines[i]]);
    /* A mapper lags behind the reader, whose place would therefore point at the wrong record. */
    if (stream->config.mapper)
        task_leave_input(task);
    filter_free(&stream->filter);
    workplace_free(&stream->workplace);
    stream_config_free(&stream->config);
    continuing_free(stream);
    aggregate_free(&stream->aggregate);
    line_batch_free(&stream->to_combine);
    line_batch_free(&stream->to_partition);
    struct buffer *buffers[] = {&stream->sort_key, &stream->order,      &stream->key_room,
                                &stream->text,     &stream->converted,  &stream->group,
                                &stream->row,      &stream->largest.key};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
}

struct filter stream_filter(struct stream *stream, const char *role, const char *command,
                            enum encoding output, int (*on_line)(void *context, faro_bytes line),
                            void *context)
{
    return (struct filter){.task = stream->task,
                           .role = role,
                           .command = command,
                           .encoding = output,
                           .exit_matters = stream->config.exit_matters,
                           .on_line = on_line,
                           .context = context};
}

int stream_encode(struct stream *stream, enum encoding encoding, struct input_field field,
                  struct buffer *to)
{
    faro_task *task = stream->task;
    if (LIKELY(!encoding_append(encoding, field, to, stream->error)))
        return 0;
    if (stream->record)
        error_prefix(stream->error, "%s at byte %llu", faro_input_file(task),
                     (unsigned long long)stream->record->position);
    return task_failed(task);
}

int stream_feed_fields(struct stream *stream, struct filter *filter, const struct line_rules *rules,
                       const struct input_field *key, struct input_field value)
{
    bool is_text = rules->input == ENCODING_TEXT;
    if (key && stream_encode(stream, rules->input, *key, &filter->feed))
        return -1;
    if (key && is_text)
        buffer_append_quickly(&filter->feed, rules->input_separator);
    if (stream_encode(stream, rules->input, value, &filter->feed))
        return -1;
    return is_text ? filter_end_line(filter) : filter_end_record(filter);
}

faro_bytes stream_make_sort_key(struct stream *stream, struct line line)
{
    const struct stream_config *config = &stream->config;
    line.separated |= !config->exact_lines;
    stream->order.size = stream->sort_key.size = 0;
    if (config->layout.has_order)
        key_fields_append_order(&config->order_fields, line.key, &stream->order);
    sort_key_append(&stream->sort_key, config->layout, buffer_bytes(&stream->order), &line);
    if (LIKELY(!stream->sort_key.failed && !stream->order.failed))
        return buffer_bytes(&stream->sort_key);
    faro_fail(stream->task, "out of memory");
    return FARO_EMPTY;
}

size_t stream_read_sort_key(struct stream *stream, faro_bytes sort_key, struct line *line)
{
    size_t group_size = sort_key_read(sort_key, stream->config.layout, &stream->key_room, line);
    if (UNLIKELY(!group_size))
        faro_fail(stream->task, "a line of map output is damaged");
    return group_size;
}

static int print_and_write(struct stream *stream, struct line line)
{
    struct buffer *text = &stream->text;
    text->size = 0;
    if (writable_print(stream->config.written_class, line.key, text, stream->error))
        return task_failed(stream->task);
    size_t key_size = text->size;
    if (writable_print(stream->config.written_class, line.value, text, stream->error))
        return task_failed(stream->task);
    return faro_emit(stream->task, bytes_of(buffer_text(text), key_size),
                     bytes_after(buffer_bytes(text), key_size));
}

int stream_write(struct stream *stream, struct line line)
{
    /* A reducer answers when it likes, so only its own keys tell where its lines belong. */
    if (UNLIKELY(task_places_output(stream->task)))
        task_place_output(stream->task,
                          stream_make_sort_key(stream, (struct line){line.key, FARO_EMPTY, true}));
    if (UNLIKELY(stream->config.prints_output))
        return print_and_write(stream, line);
    if (stream->config.writes_table)
        return table_rows_write(stream, line);
    if (!stream->config.exact_lines)
        return faro_emit(stream->task, line.key, line.value);
    /* The writer would put a separator after every key, so it gets the whole line as one. */
    struct buffer *text = &stream->text;
    text->size = 0;
    buffer_append_quickly(text, line.key);
    if (line.separated) {
        buffer_append_quickly(text, stream->config.part_separator);
        buffer_append_quickly(text, line.value);
    }
    return text->failed ? faro_fail(stream->task, "out of memory")
                        : faro_emit(stream->task, buffer_bytes(text), FARO_EMPTY);
}

int stream_write_aggregate(struct stream *stream)
{
    struct aggregate *aggregate = &stream->aggregate;
    if (!aggregate->function)
        return 0;
    if (aggregate_end(aggregate))
        return -1;
    return stream_write(
        stream, (struct line){buffer_bytes(&aggregate->id), buffer_bytes(&aggregate->text), true});
}
