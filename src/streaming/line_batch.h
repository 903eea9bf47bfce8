/* Lines of map output that wait for a command, which is run on many at once. Errors fail the
 * stream's task. */
#ifndef FARO_STREAMING_LINE_BATCH_H
#define FARO_STREAMING_LINE_BATCH_H

#include "sort/key_sort.h"
#include "sort/runs/record.h"

struct filter;
struct line_rules;
struct stream;

/* Each is a sort key, with any value. It starts zeroed, and its holder frees it. */
struct line_batch {
    struct buffer records;
    ARRAY(struct sort_item) items;
};

static inline struct record line_batch_record(const struct line_batch *batch, size_t index)
{
    return record_at(batch->records.data + batch->items.items[index].offset);
}

static inline faro_bytes line_batch_key(const struct line_batch *batch, size_t index)
{
    return line_batch_record(batch, index).key;
}

/* Sorting needs the items twice. */
static inline uint64_t line_batch_memory(const struct line_batch *batch)
{
    return batch->records.size + 2 * batch->items.count * sizeof(struct sort_item);
}

static inline void line_batch_clear(struct line_batch *batch)
{
    batch->items.count = batch->records.size = 0;
}

int line_batch_add(struct stream *stream, struct line_batch *batch, faro_bytes sort_key,
                   faro_bytes value);
int line_batch_sort(struct stream *stream, struct line_batch *batch);
bool line_batch_has_group(const struct line_batch *sorted, faro_bytes group);
/* Starts the filter, feeds it the batch, waits for it, and frees it. */
int line_batch_run(struct stream *stream, struct filter *filter, const char *argument,
                   const struct line_batch *batch, const struct line_rules *rules);
void line_batch_free(struct line_batch *batch);

#endif
