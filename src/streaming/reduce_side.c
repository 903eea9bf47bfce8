#include "streaming/stream.h"

static int on_reducer_line(void *context, faro_bytes text)
{
    struct stream *stream = context;
    return stream_write(stream, split_line(&stream->config.reduce, text));
}

int stream_begin_reduce(faro_task *task)
{
    return stream_begin(task) ? 0 : -1;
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

static int write_aggregate(struct stream *stream)
{
    struct aggregate *aggregate = &stream->aggregate;
    if (!aggregate->function)
        return 0;
    if (aggregate_end(aggregate))
        return -1;
    return stream_write(
        stream, (struct line){buffer_bytes(&aggregate->id), buffer_bytes(&aggregate->text), true});
}

static int feed_aggregate(struct stream *stream, const struct line *line, int64_t times,
                          bool is_new_key)
{
    if (is_new_key &&
        (write_aggregate(stream) || aggregate_begin(&stream->aggregate, stream->task, line->key)))
        return -1;
    return aggregate_add(&stream->aggregate, line->value, times);
}

int stream_reduce(faro_task *task, faro_bytes sort_key, faro_values *counts)
{
    struct stream *stream = faro_state(task);
    struct line line;
    faro_bytes group = {sort_key.data, stream_read_sort_key(stream, sort_key, &line)};
    int64_t times = 0;
    for (int64_t count; faro_next_long(counts, &count);)
        times += count;
    if (!group.size)
        return -1;

    bool is_new_key = !bytes_equal(group, buffer_bytes(&stream->group));
    if (is_new_key) {
        stream->group.size = 0;
        buffer_append_quickly(&stream->group, group);
        if (stream->group.failed)
            return faro_fail(task, "out of memory");
    }
    stream->counters[REDUCE_INPUT_GROUPS] += is_new_key;
    stream->counters[REDUCE_INPUT_RECORDS] += times;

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
    if (stream->filter.started ? filter_finish(&stream->filter) : write_aggregate(stream))
        return -1;
    return workplace_collect(&stream->workplace, task);
}
