#include "sort/key_sort.h"

#define INSERTION_MAX 24
/* Below this, counting eight bytes' values costs more than comparing. */
#define RADIX_MIN 96
/* More items than this are first split by one byte, so that the later passes stay in the cache. */
#define CACHE_ITEMS (256 * KIB)
/* Keys that agree this far are compared whole, which bounds the recursion. */
#define RADIX_DEPTH_MAX 256

struct ordering {
    const char *records;
    key_comparator *compare;
    size_t depth; /* the keys agree in this many bytes, and the prefixes are of the rest */
};

static faro_bytes key_of(const struct ordering *ordering, const struct sort_item *item)
{
    return bytes_after(record_at(ordering->records + item->offset).key, ordering->depth);
}

static inline bool precedes(const struct ordering *ordering, const struct sort_item *a,
                            const struct sort_item *b)
{
    if (ordering->compare)
        return ordering->compare(key_of(ordering, a), key_of(ordering, b)) < 0;
    if (a->prefix != b->prefix)
        return a->prefix < b->prefix;
    return key_goes_on(a->prefix) && bytes_compare(key_of(ordering, a), key_of(ordering, b)) < 0;
}

static void insertion_sort(const struct ordering *ordering, struct sort_item *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct sort_item moved = items[i];
        size_t at = i;
        for (; at > 0 && precedes(ordering, &moved, &items[at - 1]); at--)
            items[at] = items[at - 1];
        items[at] = moved;
    }
}

static void merge_sort(const struct ordering *ordering, struct sort_item *items,
                       struct sort_item *spare, size_t count)
{
    if (count <= (ordering->compare ? 6 : INSERTION_MAX)) {
        insertion_sort(ordering, items, count);
        return;
    }
    size_t half = count / 2;
    merge_sort(ordering, items, spare, half);
    merge_sort(ordering, items + half, spare, count - half);
    if (!precedes(ordering, &items[half], &items[half - 1]))
        return;
    memcpy(spare, items, half * sizeof *items);
    size_t left = 0, right = half, merged = 0;
    while (left < half && right < count)
        items[merged++] =
            precedes(ordering, &items[right], &spare[left]) ? items[right++] : spare[left++];
    memcpy(items + merged, spare + left, (half - left) * sizeof *items);
}

/* One counting pass. `counts` is used up. */
static void distribute(const struct sort_item *from, struct sort_item *to, size_t count, int shift,
                       uint32_t counts[256])
{
    for (uint32_t value = 0, start = 0; value < 256; value++) {
        uint32_t size = counts[value];
        counts[value] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++)
        to[counts[(uint8_t)(from[i].prefix >> shift)]++] = from[i];
}

/* The chance that two of the items have the same value in a byte. */
static double collision_chance(const uint32_t counts[256], size_t count)
{
    uint64_t pairs = 0;
    for (size_t value = 0; value < 256; value++)
        pairs += (uint64_t)counts[value] * counts[value];
    return (double)pairs / ((double)count * (double)count);
}

/* Sorts by as many leading bytes of the prefix as should tell most items apart: few for random
 * bytes, more for text. Returns the number of low bits that it ignored. Not inlined, to keep the
 * counts off the recursion's stack. */
__attribute__((noinline)) static int sort_by_leading_bytes(struct sort_item *items,
                                                           struct sort_item *spare, size_t count)
{
    uint32_t counts[8][256] = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t prefix = items[i].prefix;
#pragma GCC unroll 8
        for (int byte = 0; byte < 8; byte++)
            counts[byte][(uint8_t)(prefix >> 8 * byte)]++;
    }

    int lowest = 8;
    double expected_twins = (double)count;
    bool varies[8] = {false};
    while (lowest > 0 && expected_twins > 0.25) {
        lowest--;
        varies[lowest] = counts[lowest][(uint8_t)(items[0].prefix >> 8 * lowest)] != count;
        expected_twins *= collision_chance(counts[lowest], count);
        if (varies[lowest] && count > CACHE_ITEMS)
            break;
    }

    struct sort_item *from = items, *to = spare;
    for (int byte = lowest; byte < 8; byte++) {
        if (!varies[byte])
            continue;
        distribute(from, to, count, 8 * byte, counts[byte]);
        struct sort_item *filled = to;
        to = from;
        from = filled;
    }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
    return 8 * lowest;
}

static void radix_sort(const struct ordering *ordering, struct sort_item *items,
                       struct sort_item *spare, size_t count);

/* The items have one prefix, and their keys go on. */
static void sort_by_next_bytes(const struct ordering *outer, struct sort_item *items,
                               struct sort_item *spare, size_t count)
{
    struct ordering ordering = {outer->records, NULL, outer->depth + PREFIX_BYTES};
    faro_bytes first = key_of(&ordering, &items[0]);
    size_t shared = first.size;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(ordering.records + items[MIN(i + 8, count - 1)].offset);
        faro_bytes key = key_of(&ordering, &items[i]);
        items[i].prefix = key_prefix(key);
        shared = MIN(shared, key.size);
        while (shared >= PREFIX_BYTES && memcmp(key.data, first.data, shared) != 0)
            shared -= MAX(shared / 8, 1);
    }
    /* A long common start, as URLs have, is passed in one step. */
    if (shared >= PREFIX_BYTES) {
        ordering.depth += shared;
        for (size_t i = 0; i < count; i++)
            items[i].prefix = key_prefix(key_of(&ordering, &items[i]));
    }
    radix_sort(&ordering, items, spare, count);
}

static void radix_sort(const struct ordering *ordering, struct sort_item *items,
                       struct sort_item *spare, size_t count)
{
    if (count < RADIX_MIN || ordering->depth > RADIX_DEPTH_MAX) {
        merge_sort(ordering, items, spare, count);
        return;
    }
    int ignored_bits = sort_by_leading_bytes(items, spare, count);
    for (size_t start = 0, end; start < count; start = end) {
        uint64_t sorted_bits = items[start].prefix >> ignored_bits;
        for (end = start + 1; end < count && items[end].prefix >> ignored_bits == sorted_bits;)
            end++;
        if (end - start == 1)
            continue;
        if (ignored_bits)
            radix_sort(ordering, items + start, spare, end - start);
        else if (key_goes_on(items[start].prefix))
            sort_by_next_bytes(ordering, items + start, spare, end - start);
    }
}

void key_sort(struct sort_item *items, struct sort_item *spare, size_t count, const char *records,
              key_comparator *compare)
{
    struct ordering ordering = {records, compare, 0};
    if (compare)
        merge_sort(&ordering, items, spare, count);
    else
        radix_sort(&ordering, items, spare, count);
}
