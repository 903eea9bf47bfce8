#include "sort/sort_buffer.h"

#include "base/pages.h"

#define FETCH_BATCH 64
#define CACHE_LINE 64
/* For the copy's slack, and to align the second copy of the items. */
#define GAP_MARGIN 64

static int put_record(struct record_sink *sink, faro_bytes key, faro_bytes value)
{
    return sort_buffer_add((struct sort_buffer *)sink, key, value);
}

int sort_buffer_init(struct sort_buffer *buffer, size_t size, struct error *error)
{
    buffer->sink.put = put_record;
    buffer->size = MIN(size, GIB) / GAP_MARGIN * GAP_MARGIN;
    buffer->memory = pages_allocate(buffer->size);
    buffer->partition_sizes = calloc(buffer->partitioner->partitions, sizeof(uint32_t));
    return buffer->memory && buffer->partition_sizes ? 0 : error_no_memory(error);
}

void sort_buffer_free(struct sort_buffer *buffer)
{
    pages_free(buffer->memory, buffer->size);
    free(buffer->partition_sizes);
    *buffer = (struct sort_buffer){0};
}

static struct sort_item *items_end(const struct sort_buffer *buffer)
{
    return (struct sort_item *)(buffer->memory + buffer->size);
}

static bool has_room(const struct sort_buffer *buffer, size_t record_size)
{
    return buffer->used + record_size + 2 * (buffer->count + 1) * sizeof(struct sort_item) +
               GAP_MARGIN <=
           buffer->size;
}

int sort_buffer_add(struct sort_buffer *buffer, faro_bytes key, faro_bytes value)
{
    int partition = buffer->partitioner->choose(buffer->partitioner, key);
    if (UNLIKELY(partition < 0))
        return -1;
    buffer->partition_digest = hash_chain(buffer->partition_digest, (uint64_t)partition + 1);
    if (UNLIKELY(!has_room(buffer, record_size_bound(key, value)))) {
        if (sort_buffer_spill(buffer))
            return -1;
        if (!has_room(buffer, record_size_bound(key, value)))
            return run_writer_put_alone(buffer->writer, (uint32_t)partition, key, value);
    }
    size_t offset = buffer->used;
    *(items_end(buffer) - ++buffer->count) =
        (struct sort_item){key_prefix(key), (uint32_t)offset, (uint32_t)partition};
    buffer->partition_sizes[partition]++;
    buffer->used = (size_t)(record_put(buffer->memory + offset, key, value) - buffer->memory);
    return 0;
}

/* Sorted records lie all over the buffer, so they are fetched ahead, in batches: only a tight loop
 * keeps many fetches in flight. Returns the end of those fetched. */
ALWAYS_INLINE const struct sort_item *fetch_ahead(const struct sort_buffer *buffer,
                                                  const struct sort_item *item,
                                                  const struct sort_item *end)
{
    /* A copy reads its slack too, and would wait for that line. */
    size_t usual_end = MIN(buffer->used / buffer->count + COPY_SLACK, (size_t)2 * CACHE_LINE) - 1;
    for (end = MIN(end, item + FETCH_BATCH); item < end; item++) {
        const char *record = buffer->memory + item->offset;
        __builtin_prefetch(record);
        __builtin_prefetch(record + usual_end / 2);
        __builtin_prefetch(record + usual_end);
        /* Or the compiler drops a loop that does nothing else. */
        __asm__ volatile("");
    }
    return end;
}

static int write_plain(struct sort_buffer *buffer, const struct sort_item *items, size_t count)
{
    for (const struct sort_item *item = items, *end = items + count, *fetched = items; item < end;
         item++) {
        if (UNLIKELY(item + FETCH_BATCH / 2 >= fetched && fetched < end))
            fetched = fetch_ahead(buffer, fetched, end);
        struct record record = record_at(buffer->memory + item->offset);
        if (run_writer_put(buffer->writer, record.key, record.value))
            return -1;
    }
    return 0;
}

struct item_values {
    faro_values values;
    const char *records;
    const struct sort_item *next, *end;
};

static bool next_item_value(faro_values *values)
{
    struct item_values *group = (struct item_values *)values;
    if (group->next == group->end)
        return false;
    values->current = record_at(group->records + group->next++->offset);
    return true;
}

static int write_combined(struct sort_buffer *buffer, const struct sort_item *items, size_t count)
{
    struct combiner *combiner = buffer->combiner;
    const char *records = buffer->memory;
    const struct sort_item *end = items + count, *fetched = items;
    for (const struct sort_item *first = items, *past; first < end; first = past) {
        struct record record = record_at(records + first->offset);
        /* Equal keys leave the sort with equal prefixes. */
        for (past = first + 1; past < end; past++) {
            if (UNLIKELY(past + FETCH_BATCH / 2 >= fetched && fetched < end))
                fetched = fetch_ahead(buffer, fetched, end);
            if (past->prefix != first->prefix ||
                !bytes_equal(record_at(records + past->offset).key, record.key))
                break;
        }
        combiner->input_records += (uint64_t)(past - first);
        if (combiner->fold != FOLD_NONE && past == first + 1) {
            combiner->output_records++;
            if (run_writer_put(buffer->writer, record.key, record.value))
                return -1;
            continue;
        }
        struct item_values group = {{next_item_value, record}, records, first, past};
        if (combiner->run(combiner, record.key, &group.values, &buffer->writer->sink))
            return -1;
    }
    return 0;
}

/* Returns the items in order of partition, and turns each partition's size into its end. */
static struct sort_item *group_by_partition(struct sort_buffer *buffer)
{
    struct sort_item *newest = items_end(buffer) - buffer->count;
    struct sort_item *grouped = newest - buffer->count;
    uint32_t *places = buffer->partition_sizes;
    for (uint32_t partition = 0, start = 0; partition < buffer->partitioner->partitions;
         partition++) {
        uint32_t size = places[partition];
        places[partition] = start;
        start += size;
    }
    for (size_t i = buffer->count; i-- > 0;)
        grouped[places[newest[i].partition]++] = newest[i];
    return grouped;
}

int sort_buffer_spill(struct sort_buffer *buffer)
{
    if (!buffer->count)
        return 0;
    struct sort_item *items = group_by_partition(buffer);
    struct sort_item *spare = items + buffer->count;
    run_writer_expect(buffer->writer, buffer->used);
    for (uint32_t partition = 0, start = 0; partition < buffer->partitioner->partitions;
         partition++) {
        size_t count = buffer->partition_sizes[partition] - start;
        buffer->partition_sizes[partition] = 0;
        if (!count)
            continue;
        key_sort(items + start, spare, count, buffer->memory, buffer->compare);
        if (run_writer_begin_segment(buffer->writer, partition, true) ||
            (buffer->combiner ? write_combined : write_plain)(buffer, items + start, count))
            return -1;
        start += (uint32_t)count;
    }
    buffer->used = buffer->count = 0;
    return run_writer_end_run(buffer->writer);
}
