/* Sorts records that fit in memory, and reads them in order. Records stay where they are; only
 * their items move. One sorter serves task after task, because fresh memory is dear. */
#ifndef FARO_SORT_SORTER_H
#define FARO_SORT_SORTER_H

#include "sort/key_sort.h"
#include "sort/runs/run_writer.h"

/* The items lie at the front of the memory, then as much room to sort them in. Copies of records
 * lie at its end. */
struct sorter {
    char *memory;
    size_t size;
    size_t count, sorted; /* of the items */
    size_t copied;        /* bytes */
};

/* What sorting a record takes, besides the record. */
#define SORT_COST (2 * sizeof(struct sort_item))

/* The caller frees the sorter, also after an error. A zeroed one may be freed too. */
int sorter_init(struct sorter *sorter, size_t size, struct error *error);
void sorter_free(struct sorter *sorter);
/* Forgets all records. */
void sorter_clear(struct sorter *sorter);
/* The same, and gives the memory back until it is next used. */
void sorter_shrink(struct sorter *sorter);

static inline bool sorter_has_room(const struct sorter *sorter, size_t records, size_t bytes)
{
    return (sorter->count + records) * SORT_COST + sorter->copied + bytes <= sorter->size;
}

/* Needs room. The record starts at `start`, and must stay there until the sorter is cleared. */
static inline void sorter_add(struct sorter *sorter, const char *start, faro_bytes key)
{
    ((struct sort_item *)sorter->memory)[sorter->count++] =
        (struct sort_item){{key_prefix(key)}, (intptr_t)start - (intptr_t)sorter->memory};
}

/* Needs room for the record's bytes too. */
static inline void sorter_add_copy(struct sorter *sorter, faro_bytes record, faro_bytes key)
{
    sorter->copied += record.size;
    sorter_add(sorter,
               memcpy(sorter->memory + sorter->size - sorter->copied, record.data, record.size),
               key);
}

/* A reader of sorted records. It is valid until the sorter is cleared. */
struct sorted_records {
    const char *base;
    const struct sort_item *next, *end;
    const struct sort_item *fetched; /* the records before this one are on their way to the cache */
    size_t usual_size;

    /* For reading by groups. */
    key_comparator *group; /* NULL for equal bytes */
    const struct sort_item *group_start;
};

/* Sorts the records that were added since the last sort, which have `bytes` in all. */
struct sorted_records sorter_sort(struct sorter *sorter, uint64_t bytes, key_comparator *compare);

/* Adds them all to the writer's open segment. */
int sorted_write(struct sorted_records sorted, struct run_writer *writer);

#define FETCH_BATCH 32
void sorted_fetch_ahead(struct sorted_records *sorted);

static inline bool sorted_next_record(struct sorted_records *sorted, struct record *record)
{
    if (UNLIKELY(sorted->next + FETCH_BATCH >= sorted->fetched)) {
        if (sorted->next == sorted->end)
            return false;
        sorted_fetch_ahead(sorted);
    }
    *record = record_at(sorted->base + sorted->next++->offset);
    return true;
}

static inline bool sorted_group_goes_on(const struct sorted_records *sorted)
{
    const struct sort_item *next = sorted->next;
    if (next == sorted->group_start)
        return true;
    if (next == sorted->end)
        return false;
    if (UNLIKELY(sorted->group))
        return !sorted->group(record_at(sorted->base + sorted->group_start->offset).key,
                              record_at(sorted->base + next->offset).key);
    return next->repeats_key;
}

/* Starts a group at the next record, and gives its key. False at the end. */
static inline bool sorted_start_group(struct sorted_records *sorted, faro_bytes *key)
{
    if (sorted->next == sorted->end)
        return false;
    sorted->group_start = sorted->next;
    *key = record_at(sorted->base + sorted->next->offset).key;
    return true;
}

#endif
