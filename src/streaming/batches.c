#include "base/units.h"
#include "streaming/combining.h"

#include <stdio.h>

static bool is_full(const struct stream *stream, const struct line_batch *batch)
{
    return line_batch_memory(batch) > stream->batch_memory;
}

/* ---- A program as the partitioner ---- */

struct partitioning {
    struct stream *stream;
    size_t answered;
};

static int on_partition_number(void *context, faro_bytes text)
{
    struct partitioning *run = context;
    faro_task *task = run->stream->task;
    struct line_batch *batch = &run->stream->to_partition;
    faro_bytes rest = text, word = FARO_EMPTY, more;
    char digits[16];
    uint32_t reducers = task_job_spec(task)->reducers;
    uint64_t partition;
    faro_next_word(&rest, &word);
    snprintf(digits, sizeof digits, "%.*s", (int)MIN(word.size, sizeof digits), word.data);
    if (!parse_count(digits, &partition) || partition >= reducers || faro_next_word(&rest, &more))
        return faro_reject(task,
                           "the partitioner printed '%.*s', which is not a number from 0 to %u; "
                           "-numReduceTasks sets the range",
                           (int)MIN(text.size, 100), text.data, reducers - 1);
    if (run->answered == batch->items.count)
        return faro_reject(task, "the partitioner printed more numbers than it was given lines");
    faro_bytes sort_key = line_batch_key(batch, run->answered++);
    sort_key_set_partition(batch->records.data + (sort_key.data - batch->records.data),
                           (uint32_t)partition);
    return faro_emit_long(task, sort_key, 1);
}

static int partition_batch(struct stream *stream)
{
    struct line_batch *batch = &stream->to_partition;
    struct partitioning run = {stream, 0};
    struct filter filter = stream_filter(stream, "partitioner", stream->config.partitioner,
                                         ENCODING_TEXT, on_partition_number, &run);
    filter.may_stop_reading = true;
    char reducers[16];
    snprintf(reducers, sizeof reducers, "%u", task_job_spec(stream->task)->reducers);
    struct line_rules as_mapped = {.input_separator = stream->config.map.output_separator};
    if (line_batch_run(stream, &filter, reducers, batch, &as_mapped))
        return -1;
    if (run.answered < batch->items.count)
        return faro_reject(stream->task, "the partitioner printed %zu numbers for %zu lines",
                           run.answered, batch->items.count);
    line_batch_clear(batch);
    return 0;
}

static int pass_on(struct stream *stream, faro_bytes sort_key)
{
    if (!stream->config.partitioner)
        return faro_emit_long(stream->task, sort_key, 1);
    if (line_batch_add(stream, &stream->to_partition, sort_key, FARO_EMPTY))
        return -1;
    return is_full(stream, &stream->to_partition) ? partition_batch(stream) : 0;
}

/* ---- The combiner ---- */

static int on_combined_line(void *context, faro_bytes text)
{
    struct combining *run = context;
    struct stream *stream = run->stream;
    faro_bytes sort_key = combining_make_sort_key(run, text);
    if (!sort_key.size)
        return -1;
    stream->counters[COMBINE_OUTPUT_RECORDS]++;
    return pass_on(stream, sort_key);
}

static int combine_batch(struct stream *stream)
{
    struct line_batch *batch = &stream->to_combine;
    struct record_sink *listener = task_uncombined_listener(stream->task);
    for (size_t i = 0; listener && i < batch->items.count; i++)
        listener->put(listener, line_batch_key(batch, i), faro_long(1));
    if (line_batch_sort(stream, batch))
        return -1;
    struct combining run = {.stream = stream};
    struct filter filter = stream_filter(stream, "combiner", stream->config.combiner,
                                         stream->config.reduce.output, on_combined_line, &run);
    int status = line_batch_run(stream, &filter, NULL, batch, &stream->config.reduce);
    free(run.groups);
    if (status)
        return -1;
    stream->counters[COMBINE_INPUT_RECORDS] += (int64_t)batch->items.count;
    line_batch_clear(batch);
    return 0;
}

int batches_add(struct stream *stream, faro_bytes sort_key)
{
    if (UNLIKELY(!sort_key.size))
        return -1;
    if (!stream->config.combiner)
        return pass_on(stream, sort_key);
    if (line_batch_add(stream, &stream->to_combine, sort_key, FARO_EMPTY))
        return -1;
    return is_full(stream, &stream->to_combine) ? combine_batch(stream) : 0;
}

int batches_finish(struct stream *stream)
{
    if (stream->to_combine.items.count && combine_batch(stream))
        return -1;
    return stream->to_partition.items.count ? partition_batch(stream) : 0;
}
