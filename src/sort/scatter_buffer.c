#include "sort/scatter_buffer.h"

#include "base/system/pages.h"

#include <stdalign.h>

#define MIN_CHUNK 128
#define MAX_CHUNK (16 * KIB)
/* A buffer that stays in the cache is quickest, but each segment has a cost too. */
#define CACHED_SIZE (4 * MIB)
#define SMALLEST_GOOD_SEGMENT (32 * KIB)
/* One that sorts is larger, so that fewer segments are merged. More makes it slower again. */
#define SORTING_SIZE (64 * MIB)

/* Holds whole records. Its size and count are set when it is closed. */
struct chunk {
    struct chunk *next;
    uint32_t size, count;
    char records[];
};

/* The rest of a bucket. */
struct chunk_list {
    struct chunk *first, *last;
    uint64_t cost;  /* of sorting the closed chunks */
    uint64_t drawn; /* from the allowance, by earlier runs */
};

static int put_record(struct record_sink *sink, faro_bytes key, faro_bytes value)
{
    return scatter_buffer_add((struct scatter_buffer *)sink, key, value);
}

int scatter_buffer_init(struct scatter_buffer *buffer, size_t memory, struct error *error)
{
    uint32_t partitions = buffer->partitioner->partitions;
    buffer->sink.put = put_record;
    buffer->size = MIN(memory / 2, SORTING_SIZE);
    buffer->cached_size = MIN(MAX(CACHED_SIZE, partitions * SMALLEST_GOOD_SEGMENT), buffer->size);
    /* The buckets' unfilled ends then waste at most a quarter of the memory. */
    buffer->chunk_size = MIN(MAX(buffer->cached_size / 4 / partitions, MIN_CHUNK), MAX_CHUNK);
    buffer->memory = pages_allocate(buffer->size);
    buffer->buckets = calloc(partitions, sizeof *buffer->buckets);
    buffer->lists = calloc(partitions, sizeof *buffer->lists);
    if (!buffer->memory || !buffer->buckets || !buffer->lists)
        return error_no_memory(error);
    /* At least a chunk of the smallest records must fit. */
    return sorter_init(&buffer->sorter,
                       MAX(MIN(memory / 2, 2 * SORTING_SIZE), buffer->chunk_size * SORT_COST),
                       error);
}

void scatter_buffer_free(struct scatter_buffer *buffer)
{
    pages_free(buffer->memory, buffer->size);
    free(buffer->buckets);
    free(buffer->lists);
    sorter_free(&buffer->sorter);
    *buffer = (struct scatter_buffer){0};
}

/* ---- Writing a run ---- */

static bool overdraws(const struct scatter_buffer *buffer, const struct chunk_list *list)
{
    return list->drawn + list->cost > buffer->allowance;
}

static void close_chunk(struct chunk_list *list, const struct bucket *bucket)
{
    list->last->size = (uint32_t)(bucket->end - list->last->records);
    list->last->count = bucket->count;
    list->cost += list->last->size + bucket->count * SORT_COST;
}

struct group_values {
    faro_values values;
    struct sorted_records sorted;
};

static bool next_group_value(faro_values *values)
{
    struct sorted_records *sorted = &((struct group_values *)values)->sorted;
    return sorted_group_goes_on(sorted) && sorted_next_record(sorted, &values->current);
}

static int write_combined(struct scatter_buffer *buffer, struct sorted_records sorted)
{
    struct combiner *combiner = buffer->combiner;
    struct group_values group = {{.next = next_group_value}, sorted};
    combiner->input_records += (uint64_t)(sorted.end - sorted.next);
    /* Not the comparator's ties: a combiner must keep the key that it is given. */
    group.sorted.group = sorted.group ? bytes_compare : NULL;
    for (faro_bytes key; sorted_start_group(&group.sorted, &key);) {
        group.values.current.key = key;
        if (combiner->run(combiner, key, &group.values, &buffer->writer->sink))
            return -1;
        while (next_group_value(&group.values))
            continue;
    }
    return 0;
}

/* A bucket with more records than the sorter takes becomes several segments. */
static int write_sorted(struct scatter_buffer *buffer, uint32_t partition,
                        const struct chunk *chunk)
{
    struct sorter *sorter = &buffer->sorter;
    while (chunk) {
        uint64_t bytes = 0;
        sorter_clear(sorter);
        for (; chunk && sorter_has_room(sorter, chunk->count, 0); chunk = chunk->next) {
            for (const char *next = chunk->records; next < chunk->records + chunk->size;) {
                struct record record = record_at(next);
                sorter_add(sorter, next, record.key);
                next = record_end(record);
            }
            bytes += chunk->size;
        }
        struct sorted_records sorted = sorter_sort(sorter, bytes, buffer->compare);
        if (run_writer_begin_segment(buffer->writer, partition, true) ||
            (buffer->combiner ? write_combined(buffer, sorted)
                              : sorted_write(sorted, buffer->writer)))
            return -1;
    }
    return 0;
}

static bool is_in_order(const struct chunk *chunk, key_comparator *compare)
{
    faro_bytes previous = record_at(chunk->records).key;
    for (; chunk; chunk = chunk->next) {
        for (const char *next = chunk->records; next < chunk->records + chunk->size;) {
            struct record record = record_at(next);
            if ((compare ? compare(record.key, previous) : bytes_compare(record.key, previous)) < 0)
                return false;
            previous = record.key;
            next = record_end(record);
        }
    }
    return true;
}

static int write_as_it_is(struct run_writer *writer, uint32_t partition, const struct chunk *chunk,
                          bool sorted)
{
    if (run_writer_begin_segment(writer, partition, sorted))
        return -1;
    for (; chunk; chunk = chunk->next)
        if (run_writer_put_encoded(writer, bytes_of(chunk->records, chunk->size), chunk->count))
            return -1;
    return 0;
}

/* A bucket that overdraws because of sorted input or a hot key is often in order already. */
static int write_bucket(struct scatter_buffer *buffer, uint32_t partition, bool sorted)
{
    const struct chunk *first = buffer->lists[partition].first;
    if (sorted && (buffer->combiner || !is_in_order(first, buffer->compare)))
        return write_sorted(buffer, partition, first);
    return write_as_it_is(buffer->writer, partition, first, sorted);
}

static int spill(struct scatter_buffer *buffer)
{
    if (!buffer->used)
        return 0;
    uint32_t partitions = buffer->partitioner->partitions;
    uint64_t total = 0;
    for (uint32_t partition = 0; partition < partitions; partition++) {
        struct chunk_list *list = &buffer->lists[partition];
        if (list->last)
            close_chunk(list, &buffer->buckets[partition]);
        for (const struct chunk *chunk = list->first; chunk; chunk = chunk->next)
            total += chunk->size;
    }
    run_writer_expect(buffer->writer, total);
    for (uint32_t partition = 0; partition < partitions; partition++) {
        struct chunk_list *list = &buffer->lists[partition];
        bool sorts = overdraws(buffer, list);
        if (list->first && write_bucket(buffer, partition, sorts))
            return -1;
        *list = (struct chunk_list){.drawn = list->drawn + (sorts ? 0 : list->cost)};
    }
    memset(buffer->buckets, 0, partitions * sizeof *buffer->buckets);
    buffer->used = 0;
    buffer->sorts = false;
    return run_writer_end_run(buffer->writer);
}

int scatter_buffer_finish(struct scatter_buffer *buffer)
{
    if (spill(buffer))
        return -1;
    memset(buffer->lists, 0, buffer->partitioner->partitions * sizeof *buffer->lists);
    buffer->allowance = 0;
    return 0;
}

/* ---- Adding records ---- */

/* False if the buffer is full. */
static bool open_chunk(struct scatter_buffer *buffer, uint32_t partition, size_t record_size)
{
    size_t room = MAX(buffer->chunk_size, record_size);
    size_t size = roundup(sizeof(struct chunk) + room + COPY_SLACK, alignof(struct chunk));
    if (buffer->used + size > (buffer->sorts || !buffer->used ? buffer->size : buffer->cached_size))
        return false;
    struct chunk *chunk = (struct chunk *)(buffer->memory + buffer->used);
    struct chunk_list *list = &buffer->lists[partition];
    buffer->used += size;
    chunk->next = NULL;
    if (list->last) {
        close_chunk(list, &buffer->buckets[partition]);
        buffer->sorts |= overdraws(buffer, list);
    }
    *(list->last ? &list->last->next : &list->first) = chunk;
    list->last = chunk;
    buffer->buckets[partition] = (struct bucket){chunk->records, (uint32_t)room, 0};
    return true;
}

int scatter_buffer_make_room(struct scatter_buffer *buffer, uint32_t partition, faro_bytes key,
                             faro_bytes value)
{
    size_t bound = record_size_bound(key, value);
    if (open_chunk(buffer, partition, bound))
        return 1;
    if (spill(buffer))
        return -1;
    return open_chunk(buffer, partition, bound)
               ? 1
               : run_writer_put_alone(buffer->writer, partition, key, value);
}

int scatter_buffer_put_long_slowly(struct scatter_buffer *buffer, uint32_t partition,
                                   faro_bytes key, int64_t value)
{
    char room[COPY_SLACK];
    return scatter_buffer_put(buffer, partition, key, long_encode(room, value));
}
