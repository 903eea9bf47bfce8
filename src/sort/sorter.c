#include "sort/sorter.h"

#include "base/system/pages.h"

int sorter_init(struct sorter *sorter, size_t size, struct error *error)
{
    *sorter = (struct sorter){.memory = pages_allocate(size), .size = size};
    return sorter->memory ? 0 : error_no_memory(error);
}

void sorter_free(struct sorter *sorter)
{
    pages_free(sorter->memory, sorter->size);
    *sorter = (struct sorter){0};
}

void sorter_clear(struct sorter *sorter)
{
    sorter->count = sorter->sorted = sorter->copied = 0;
}

void sorter_shrink(struct sorter *sorter)
{
    sorter_clear(sorter);
    pages_discard(sorter->memory, sorter->size);
}

struct sorted_records sorter_sort(struct sorter *sorter, uint64_t bytes, key_comparator *compare)
{
    struct sort_item *first = (struct sort_item *)sorter->memory + sorter->sorted;
    size_t count = sorter->count - sorter->sorted;
    sorter->sorted = sorter->count;
    key_sort(first, first + count, count, sorter->memory, compare);
    return (struct sorted_records){.base = sorter->memory,
                                   .next = first,
                                   .end = first + count,
                                   .fetched = first,
                                   .usual_size = count ? bytes / count : 0,
                                   .group = compare};
}

int sorted_write(struct sorted_records sorted, struct run_writer *writer)
{
    for (struct record record; sorted_next_record(&sorted, &record);)
        if (run_writer_put(writer, record.key, record.value))
            return -1;
    return 0;
}

/* Sorted records lie all over the memory, so they are fetched ahead, in batches: only a tight loop
 * keeps many fetches in flight. */
void sorted_fetch_ahead(struct sorted_records *sorted)
{
    const struct sort_item *end = MIN(sorted->end, sorted->fetched + FETCH_BATCH);
    for (const struct sort_item *item = sorted->fetched; item < end; item++)
        touch(sorted->base + item->offset);
    /* A copy reads its slack too, and would wait for that line. */
    for (const struct sort_item *item = sorted->fetched; item < end; item++)
        prefetch_bytes(sorted->base + item->offset, sorted->usual_size + COPY_SLACK);
    sorted->fetched = end;
}
