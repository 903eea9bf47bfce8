#include "sort/key_sort.h"

#define INSERTION_MAX 24
/* More items than this are first split by one byte, so that the later passes stay in the cache. */
#define CACHE_ITEMS (16 * KIB)
/* Keys that still agree after so many prefixes are compared whole, which bounds the recursion. */
#define MOST_LEVELS 32
#define FETCH_DISTANCE 32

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

static inline void insertion_sort(struct sort_item *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (items[i].prefix >= items[i - 1].prefix)
            continue;
        struct sort_item moved = items[i];
        size_t at = i;
        for (; at > 0 && moved.prefix < items[at - 1].prefix; at--)
            items[at] = items[at - 1];
        items[at] = moved;
    }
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

/* Neighbours often have the same value, and would wait for each other's count. */
static void count_byte(const struct sort_item *items, size_t count, int shift, uint32_t counts[256])
{
    uint32_t odd_counts[256] = {0};
    memset(counts, 0, sizeof odd_counts);
    for (size_t i = 0; i + 1 < count; i += 2) {
        counts[(uint8_t)(items[i].prefix >> shift)]++;
        odd_counts[(uint8_t)(items[i + 1].prefix >> shift)]++;
    }
    counts[(uint8_t)(items[count - 1].prefix >> shift)] += count % 2;
    for (size_t value = 0; value < 256; value++)
        counts[value] += odd_counts[value];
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
 * bytes, more for text. `varying` has the bits in which prefixes differ. Returns the number of low
 * bits that it ignored. Not inlined, to keep the counts off the recursion's stack. */
__attribute__((noinline)) static int sort_by_leading_bytes(struct sort_item *items,
                                                           struct sort_item *spare, size_t count,
                                                           uint64_t varying)
{
    uint32_t counts[8][256];
    int lowest = 8;
    for (double expected_twins = (double)count; lowest > 0 && expected_twins > 0.25;) {
        int shift = 8 * --lowest;
        if (!(uint8_t)(varying >> shift))
            continue;
        count_byte(items, count, shift, counts[lowest]);
        expected_twins *= collision_chance(counts[lowest], count);
        if (count > CACHE_ITEMS)
            break;
    }

    struct sort_item *from = items, *to = spare;
    for (int byte = lowest; byte < 8; byte++) {
        if (!(uint8_t)(varying >> 8 * byte))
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

static void radix_sort(struct sort_item *items, struct sort_item *spare, size_t count)
{
    uint64_t varying = 0;
    bool in_order = true;
    for (size_t i = 1; i < count; i++) {
        varying |= items[i].prefix ^ items[0].prefix;
        in_order &= items[i].prefix >= items[i - 1].prefix;
    }
    int ignored_bits = in_order ? 0 : sort_by_leading_bytes(items, spare, count, varying);
    if (!ignored_bits)
        return;
    /* What is left are stretches of items that agree so far. The long ones go first, and then one
     * sweep takes all the short ones, which are nearly always in order already. */
    size_t swept = 0;
    for (size_t start = 0; start + INSERTION_MAX < count; start++) {
        uint64_t sorted_bits = items[start].prefix >> ignored_bits;
        size_t end = start + INSERTION_MAX;
        if (LIKELY(items[end].prefix >> ignored_bits != sorted_bits))
            continue;
        while (end < count && items[end].prefix >> ignored_bits == sorted_bits)
            end++;
        insertion_sort(items + swept, start - swept);
        radix_sort(items + start, spare, end - start);
        swept = end;
        start = end - 1;
    }
    insertion_sort(items + swept, count - swept);
}

/* ---- By bytes ---- */

/* Gives items that have one prefix those of what follows it. A long common start, as URLs have, is
 * passed in one step. Returns the keys' new depth. */
static size_t take_next_prefixes(struct keys keys, struct sort_item *items, size_t count)
{
    keys.depth += PREFIX_BYTES;
    faro_bytes shared = key_of(keys, &items[0]);
    for (size_t i = 0; i < count; i++) {
        if (i + FETCH_DISTANCE < count)
            __builtin_prefetch(keys.records + items[i + FETCH_DISTANCE].offset + keys.depth);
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
        insertion_sort(items, count);
    else
        radix_sort(items, spare, count);
    for (size_t start = 0, end, fetched = 0; start < count; start = end) {
        uint64_t prefix = items[start].prefix;
        items[start].repeats_key = false;
        for (end = start + 1; end < count && items[end].prefix == prefix; end++)
            items[end].repeats_key = true;
        if (end - start == 1 || !key_goes_on(prefix))
            continue;
        /* Where there is one tie there are more, whose records will be needed too. */
        for (fetched = MAX(fetched, end); fetched < MIN(end + FETCH_DISTANCE, count); fetched++)
            prefetch_bytes(keys.records + items[fetched].offset, keys.depth + (size_t)3 * 8);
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
