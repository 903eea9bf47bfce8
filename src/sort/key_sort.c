#include "sort/key_sort.h"

#define INSERTION_MAX 24
/* A pass writes to this many places at most, which the cache must hold. */
#define MOST_DIGIT_BITS 11
/* Keys that still agree after so many prefixes are compared whole, which bounds the recursion. */
#define MOST_LEVELS 32
#define FETCH_BATCH 64

/* Where the records are, and how many bytes at the start of these keys are known to agree. */
struct keys {
    const char *records;
    size_t depth;
};

static inline faro_bytes key_of(struct keys keys, const struct sort_item *item)
{
    return bytes_after(record_at(keys.records + item->offset).key, keys.depth);
}

/* ---- By a comparator ---- */

static void merge_sort(struct keys keys, key_comparator *compare, struct sort_item *items,
                       struct sort_item *spare, size_t count)
{
    if (count < 2)
        return;
    size_t half = count / 2;
    merge_sort(keys, compare, items, spare, half);
    merge_sort(keys, compare, items + half, spare, count - half);
    if (count > 2 && compare(key_of(keys, &items[half]), key_of(keys, &items[half - 1])) >= 0)
        return;
    memcpy(spare, items, half * sizeof *items);
    size_t left = 0, right = half, merged = 0;
    while (left < half && right < count)
        items[merged++] = compare(key_of(keys, &items[right]), key_of(keys, &spare[left])) < 0
                              ? items[right++]
                              : spare[left++];
    memcpy(items + merged, spare + left, (half - left) * sizeof *items);
}

/* ---- By prefixes alone, which touches no record ---- */

/* `from` and `to` may be the same. */
static inline void insertion_sort(const struct sort_item *from, struct sort_item *to, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct sort_item moved = from[i];
        size_t at = i;
        for (; at > 0 && moved.prefix < to[at - 1].prefix; at--)
            to[at] = to[at - 1];
        to[at] = moved;
    }
}

static inline int bit_length(uint64_t number)
{
    return 64 - __builtin_clzll(number);
}

/* Cuts the span of the prefixes into equal cells, moves the items into them, and sorts each. The
 * result is left in `to`, which is one of the two arrays. */
static void radix_sort(struct sort_item *items, struct sort_item *spare, struct sort_item *to,
                       size_t count)
{
    uint64_t least = items[0].prefix, most = least;
    bool in_order = true;
    for (size_t i = 1; i < count; i++) {
        in_order &= items[i].prefix >= most;
        least = MIN(least, items[i].prefix);
        most = MAX(most, items[i].prefix);
    }
    if (in_order) {
        memmove(to, items, count * sizeof *items);
        return;
    }
    int shift = MAX(bit_length(most - least) - MIN(bit_length(count) + 1, MOST_DIGIT_BITS), 0);
    size_t cells = ((most - least) >> shift) + 1;
    uint32_t ends[1 << MOST_DIGIT_BITS];
    memset(ends, 0, cells * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[(items[i].prefix - least) >> shift]++;
    uint32_t fullest = 0;
    for (uint32_t cell = 0, start = 0; cell < cells; cell++) {
        uint32_t size = ends[cell];
        fullest = MAX(fullest, size);
        ends[cell] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++) {
        struct sort_item *place = &spare[ends[(items[i].prefix - least) >> shift]++];
        *place = items[i];
        /* The processor follows only a few streams of writes by itself. */
        __builtin_prefetch((char *)place + CACHE_LINE, 1);
    }

    /* One sweep takes all the small cells between two large ones. */
    size_t swept = 0;
    for (size_t cell = 0, start = 0; fullest > INSERTION_MAX && cell < cells;
         start = ends[cell++]) {
        if (ends[cell] - start <= INSERTION_MAX)
            continue;
        insertion_sort(spare + swept, to + swept, start - swept);
        radix_sort(spare + start, items + start, to + start, ends[cell] - start);
        swept = ends[cell];
    }
    insertion_sort(spare + swept, to + swept, count - swept);
}

/* ---- By bytes ---- */

static void fetch_records(struct keys keys, const struct sort_item *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        touch(keys.records + items[i].offset);
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(keys.records + items[i].offset + keys.depth + (size_t)2 * PREFIX_BYTES);
}

/* Gives items that have one prefix those of what follows it. A long common start, as URLs have, is
 * passed in one step. Returns the keys' new depth. */
static size_t take_next_prefixes(struct keys keys, struct sort_item *items, size_t count)
{
    keys.depth += PREFIX_BYTES;
    faro_bytes shared = key_of(keys, &items[0]);
    for (size_t i = 0; i < count; i++) {
        if (UNLIKELY(i % FETCH_BATCH == 0 && i))
            fetch_records(keys, items + i, MIN(count - i, FETCH_BATCH));
        faro_bytes key = key_of(keys, &items[i]);
        items[i].prefix = key_prefix(key);
        if (i && shared.size > PREFIX_BYTES)
            shared.size = items[i].prefix == items[0].prefix ? common_start(shared, key) : 0;
    }
    if (shared.size <= PREFIX_BYTES)
        return keys.depth;
    keys.depth += shared.size;
    for (size_t i = 0; i < count; i++)
        items[i].prefix = key_prefix(key_of(keys, &items[i]));
    return keys.depth;
}

static void sort_whole_keys(struct keys keys, struct sort_item *items, struct sort_item *spare,
                            size_t count)
{
    merge_sort(keys, bytes_compare, items, spare, count);
    for (size_t i = 0; i < count; i++)
        items[i].repeats_key =
            i && bytes_equal(key_of(keys, &items[i - 1]), key_of(keys, &items[i]));
}

static void sort_by_bytes(struct keys keys, struct sort_item *items, struct sort_item *spare,
                          size_t count, int level)
{
    if (count <= INSERTION_MAX)
        insertion_sort(items, items, count);
    else
        radix_sort(items, spare, items, count);
    for (size_t start = 0, end, fetched = level ? FETCH_BATCH : 0; start < count; start = end) {
        uint64_t prefix = items[start].prefix;
        items[start].repeats_key = false;
        for (end = start + 1; end < count && items[end].prefix == prefix; end++)
            items[end].repeats_key = true;
        if (end - start == 1 || !key_goes_on(prefix))
            continue;
        /* Where there is one tie there are more, whose records will be needed too. */
        if (end > fetched) {
            fetched = MIN(start + FETCH_BATCH, count);
            fetch_records(keys, items + start, fetched - start);
        }
        if (level == MOST_LEVELS) {
            sort_whole_keys(keys, items + start, spare, end - start);
            continue;
        }
        size_t depth = take_next_prefixes(keys, items + start, end - start);
        sort_by_bytes((struct keys){keys.records, depth}, items + start, spare, end - start,
                      level + 1);
    }
}

void key_sort(struct sort_item *items, struct sort_item *spare, size_t count, const char *records,
              key_comparator *compare)
{
    if (compare)
        merge_sort((struct keys){records, 0}, compare, items, spare, count);
    else
        sort_by_bytes((struct keys){records, 0}, items, spare, count, 0);
}
