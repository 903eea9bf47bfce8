#include "base/escape.h"
#include "streaming/continuing.h"

static int on_reducer_line(void *context, faro_bytes text)
{
    struct stream *stream = context;
    return stream_write(stream, split_line(&stream->config.reduce, text));
}

int stream_begin_reduce(faro_task *task)
{
    struct stream *stream = stream_begin(task);
    return !stream ? -1 : faro_continues(task) ? continuing_begin(stream) : 0;
}

/* Hadoop discards the output of a reducer that has no input, so such a one is never started. */
static int feed_reducer(struct stream *stream, const struct line *line, int64_t times)
{
    struct filter *filter = &stream->filter;
    if (UNLIKELY(!filter->started)) {
        *filter = stream_filter(stream, "reducer", stream->config.reducer,
                                stream->config.reduce.output, on_reducer_line, stream);
        filter->may_stop_reading = true;
        if (filter_start(filter, &stream->workplace, NULL))
            return -1;
    }
    for (; times > 0 && !filter->stopped_reading; times--)
        if (stream_feed(stream, filter, &stream->config.reduce, line))
            return -1;
    return 0;
}

static int feed_aggregate(struct stream *stream, const struct line *line, int64_t times,
                          bool is_new_key)
{
    if (is_new_key && (stream_write_aggregate(stream) ||
                       aggregate_begin(&stream->aggregate, stream->task, line->key)))
        return -1;
    return aggregate_add(&stream->aggregate, line->value, times);
}

static void end_group(struct stream *stream)
{
    if (largest_group_is_outdone(&stream->largest,
                                 (uint64_t)stream->counters[REDUCE_INPUT_RECORDS]))
        largest_group_keep(&stream->largest, buffer_bytes(&stream->group));
}

int stream_reduce(faro_task *task, faro_bytes sort_key, faro_values *counts)
{
    struct stream *stream = faro_state(task);
    struct line line;
    sort_key = bytes_after(sort_key, MIN(stream->partition_size, sort_key.size));
    faro_bytes group = {sort_key.data, stream_read_sort_key(stream, sort_key, &line)};
    int64_t times = 0;
    for (int64_t count; faro_next_long(counts, &count);)
        times += count;
    if (!group.size)
        return -1;

    bool is_new_key = !bytes_equal(group, buffer_bytes(&stream->group));
    if (is_new_key) {
        end_group(stream);
        stream->group.size = 0;
        buffer_append_quickly(&stream->group, group);
        if (stream->group.failed)
            return faro_fail(task, "out of memory");
    }
    stream->counters[REDUCE_INPUT_GROUPS] += is_new_key;
    stream->counters[REDUCE_INPUT_RECORDS] += times;

    if (stream->continuing)
        return continuing_add(stream, sort_key, group.size, times);
    if (stream->config.reducer)
        return feed_reducer(stream, &line, times);
    if (stream->config.aggregates)
        return feed_aggregate(stream, &line, times, is_new_key);
    for (; times > 0; times--)
        if (stream_write(stream, line))
            return -1;
    return 0;
}

int stream_end_reduce(faro_task *task)
{
    struct stream *stream = faro_state(task);
    if (stream->continuing       ? continuing_finish(stream)
        : stream->filter.started ? filter_finish(&stream->filter)
                                 : stream_write_aggregate(stream))
        return -1;
    return workplace_collect(&stream->workplace, task);
}

/* ---- The hot key ---- */

const struct largest_group *stream_largest_group(faro_task *task)
{
    struct stream *stream = faro_state(task);
    end_group(stream);
    return &stream->largest;
}

static const char *hot_key_advice(const struct stream_config *config)
{
    if (config->combiner)
        return "The `-combiner` left that many lines. Make it keep fewer, or have the mapper add a "
               "number to the key, and merge the results in a second job.";
    if (config->aggregates)
        return "Have the mapper, or a `-combiner` command, add up its own lines first.";
    if (config->reducer)
        return "A `-combiner` shrinks the key in each map. A reducer that adds up can be its own "
               "combiner.";
    return "The job only sorts, so make the key longer: raise `-D "
           "stream.num.map.output.key.fields`.";
}

const char *stream_describe_hot_key(faro_task *task, faro_bytes group, struct buffer *name)
{
    struct stream *stream = faro_state(task);
    struct buffer sort_key = {0}, text = {0};
    struct error ignored;
    struct line line;
    /* With the flag that closes its key, a group is the sort key of a line without a value. */
    buffer_append(&sort_key, group.data, group.size);
    buffer_append(&sort_key, "", 1);
    bool is_read =
        !sort_key.failed &&
        sort_key_read(buffer_bytes(&sort_key), stream->config.layout, &stream->key_room, &line) &&
        !writable_print(stream->config.map_class, line.key, &text, &ignored);
    append_quoted(name, buffer_bytes(&text), MAX_KEY_NAME);
    buffer_free(&sort_key);
    buffer_free(&text);
    return is_read ? hot_key_advice(&stream->config) : NULL;
}
