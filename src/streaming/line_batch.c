#include "streaming/stream.h"

int line_batch_add(struct stream *stream, struct line_batch *batch, faro_bytes sort_key,
                   faro_bytes value)
{
    size_t offset = batch->records.size;
    char *room = buffer_extend(&batch->records, record_size_bound(sort_key, value) + COPY_SLACK);
    if (!room || !ARRAY_PUSH(&batch->items, (struct sort_item){.offset = (ptrdiff_t)offset}))
        return faro_fail(stream->task, "out of memory");
    buffer_truncate(&batch->records,
                    (size_t)(record_put(room, sort_key, value) - batch->records.data));
    return 0;
}

int line_batch_sort(struct stream *stream, struct line_batch *batch)
{
    if (!batch->items.count)
        return 0;
    struct sort_item *spare = calloc(batch->items.count, sizeof *spare);
    if (!spare)
        return faro_fail(stream->task, "out of memory");
    for (size_t i = 0; i < batch->items.count; i++)
        batch->items.items[i].prefix = key_prefix(line_batch_key(batch, i));
    key_sort(batch->items.items, spare, batch->items.count, batch->records.data, NULL);
    free(spare);
    return 0;
}

bool line_batch_has_group(const struct line_batch *sorted, faro_bytes group)
{
    for (size_t low = 0, high = sorted->items.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        faro_bytes sort_key = line_batch_key(sorted, middle);
        if (sort_key_has_group(sort_key, group))
            return true;
        if (bytes_compare(sort_key, group) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

int line_batch_run(struct stream *stream, struct filter *filter, const char *argument,
                   const struct line_batch *batch, const struct line_rules *rules)
{
    struct buffer key_room = {0};
    bool failed = filter_start(filter, &stream->workplace, argument);
    for (size_t i = 0; !failed && i < batch->items.count; i++) {
        struct line line;
        failed = sort_key_read(line_batch_key(batch, i), stream->config.layout, &key_room, &line)
                     ? stream_feed(stream, filter, rules, &line)
                     : faro_fail(stream->task, "out of memory");
    }
    failed = failed || filter_finish(filter);
    filter_free(filter);
    buffer_free(&key_room);
    return failed ? -1 : 0;
}

void line_batch_free(struct line_batch *batch)
{
    buffer_free(&batch->records);
    ARRAY_FREE(&batch->items);
}
