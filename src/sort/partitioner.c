#include "sort/partitioner.h"

#include "base/numbers/number.h"
#include "sort/key_sort.h"

#include <assert.h>

#define CELLS 1024

/* Eight signed bytes as the digits of a number in base 31. They are made unsigned, so that pairs
 * and then fours can be summed side by side in one word, and the excess is taken off at the end. */
static inline uint32_t base31_digits(uint64_t bytes)
{
    const uint32_t excess = 0x45684000;
    bytes ^= 0x8080808080808080u;
    uint64_t pairs = (bytes & 0x00ff00ff00ff00ffu) * 31 + (bytes >> 8 & 0x00ff00ff00ff00ffu);
    uint64_t fours = (pairs & 0x0000ffff0000ffffu) * 31 * 31 + (pairs >> 16 & 0x0000ffff0000ffffu);
    return (uint32_t)fours * (31 * 31 * 31 * 31) + (uint32_t)(fours >> 32) - excess;
}

/* h = 31h + signed byte, from h = 1. Bytes are taken 16 at a time, and the padding's powers of 31
 * are divided out again, because a loop over a short key's size would be mispredicted. */
ALWAYS_INLINE uint32_t hash_text(faro_bytes key)
{
    /* Modulo 2^32: 31 to the power 8, and to the powers 0 to -16. */
    const uint32_t eighth_power = 0x94446f01;
    static const uint32_t inverse_powers[] = {
        0x1,        0xbdef7bdf, 0xcc520c41, 0xd50ae79f, 0x723a2881, 0x7f8e435f,
        0x7ffc54c1, 0x56b58f1f, 0x44dc9101, 0x12bccadf, 0x111edd41, 0x4adff69f,
        0x76073981, 0x355b125f, 0x85d9a5c1, 0x676a1e1f, 0x13da2201};

    uint32_t hash = 1;
    for (;; key = bytes_after(key, 16)) {
        size_t size = MIN(key.size, 16);
        struct padded16 words = load_padded16(bytes_of(key.data, size));
        hash = (hash * eighth_power + base31_digits(words.low)) * eighth_power +
               base31_digits(words.high);
        if (key.size <= 16)
            return hash * inverse_powers[16 - size];
    }
}

uint32_t hadoop_hash(faro_bytes key, faro_type type)
{
    int64_t bits = 0;
    double real;
    switch (type) {
    case FARO_LONG:
        long_decode(key, &bits);
        return (uint32_t)bits;
    case FARO_DOUBLE:
        double_decode(key, &real);
        memcpy(&bits, &real, sizeof bits);
        return (uint32_t)bits;
    case FARO_NONE:
        return 0;
    default:
        return hash_text(key);
    }
}

static inline int partition_of_hash(uint32_t hash, uint32_t partitions)
{
    hash &= INT32_MAX;
    return (int)(partitions & (partitions - 1) ? hash % partitions : hash & (partitions - 1));
}

static int choose_by_hash(const struct partitioner *base, faro_bytes key)
{
    const struct hash_partitioner *partitioner = (const struct hash_partitioner *)base;
    if (base->partitions == 1)
        return 0;
    return partition_of_hash(partitioner->key_type == FARO_TEXT
                                 ? hash_text(key)
                                 : hadoop_hash(key, partitioner->key_type),
                             base->partitions);
}

static int choose_by_long(const struct partitioner *base, faro_bytes key)
{
    int64_t number;
    long_decode(key, &number);
    return partition_of_hash((uint32_t)number, base->partitions);
}

void hash_partitioner_init(struct hash_partitioner *partitioner, uint32_t partitions,
                           faro_type key_type)
{
    *partitioner = (struct hash_partitioner){
        {key_type == FARO_LONG ? choose_by_long : choose_by_hash, partitions, false}, key_type};
}

/* The number of boundaries that are not after the key, which is from `low` to `high`. */
static size_t search_boundaries(const struct range_partitioner *partitioner, faro_bytes key,
                                size_t low, size_t high)
{
    key_comparator *compare = partitioner->compare ? partitioner->compare : bytes_compare;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        faro_bytes boundary = partitioner->boundaries[middle];
        if (compare(boundary, key) <= 0 ||
            (partitioner->group && !partitioner->group(boundary, key)))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int choose_by_comparing(const struct partitioner *base, faro_bytes key)
{
    const struct range_partitioner *partitioner = (const struct range_partitioner *)base;
    return (int)search_boundaries(partitioner, key, 0, partitioner->count);
}

static inline size_t cell_of(const struct range_partitioner *partitioner, uint64_t prefix)
{
    uint64_t first = partitioner->prefixes[0];
    return MIN((MAX(prefix, first) - first) >> partitioner->cell_shift, CELLS - 1);
}

static int choose_by_prefix(const struct partitioner *base, faro_bytes key)
{
    const struct range_partitioner *partitioner = (const struct range_partitioner *)base;
    faro_bytes shared = partitioner->shared;
    int order =
        shared.size ? bytes_compare(bytes_of(key.data, MIN(key.size, shared.size)), shared) : 0;
    if (UNLIKELY(order))
        return order < 0 ? 0 : (int)partitioner->count;
    uint64_t prefix = key_prefix(bytes_after(key, shared.size));
    size_t cell = cell_of(partitioner, prefix), before = partitioner->before_cell[cell];
    /* As many steps for every key, so that none is mispredicted. */
    for (size_t left = partitioner->fullest_cell + 1; left > 1; left -= left / 2)
        before += -(size_t)(partitioner->prefixes[before + left / 2 - 1] < prefix) & left / 2;
    const uint32_t *passed = &partitioner->before_prefix[before];
    if (LIKELY(partitioner->prefixes[before] != prefix))
        return (int)passed[0];
    return (int)(key_goes_on(prefix) ? search_boundaries(partitioner, key, passed[0], passed[1])
                                     : passed[1]);
}

static int index_boundaries(struct range_partitioner *partitioner, struct error *error)
{
    size_t count = partitioner->count;
    const faro_bytes *boundaries = partitioner->boundaries;
    assert(count > 0);
    uint64_t *prefixes = partitioner->prefixes = malloc((2 * count + 1) * sizeof *prefixes);
    uint32_t *before = partitioner->before_cell = calloc(CELLS + 1, sizeof *before);
    partitioner->before_prefix = malloc((count + 1) * sizeof *partitioner->before_prefix);
    if (!prefixes || !before || !partitioner->before_prefix)
        return error_no_memory(error);
    size_t shared = common_start(boundaries[0], boundaries[count - 1]);
    partitioner->shared = bytes_of(boundaries[0].data, shared);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        prefixes[distinct] = key_prefix(bytes_after(boundaries[i], shared));
        if (!distinct || prefixes[distinct] != prefixes[distinct - 1])
            partitioner->before_prefix[distinct++] = (uint32_t)i;
    }
    partitioner->before_prefix[distinct] = (uint32_t)count;
    for (size_t i = distinct; i <= 2 * distinct; i++)
        prefixes[i] = UINT64_MAX;
    while ((prefixes[distinct - 1] - prefixes[0]) >> partitioner->cell_shift >= CELLS)
        partitioner->cell_shift++;
    for (size_t i = 0; i < distinct; i++)
        before[cell_of(partitioner, prefixes[i]) + 1]++;
    for (size_t cell = 0; cell < CELLS; cell++) {
        partitioner->fullest_cell = MAX(partitioner->fullest_cell, before[cell + 1]);
        before[cell + 1] += before[cell];
    }
    return 0;
}

int range_partitioner_init(struct range_partitioner *partitioner, uint32_t partitions,
                           const faro_bytes *boundaries, size_t count, key_comparator *compare,
                           key_comparator *group, struct error *error)
{
    bool by_bytes = count && !compare && !group;
    *partitioner = (struct range_partitioner){
        .base = {by_bytes ? choose_by_prefix : choose_by_comparing, partitions, false},
        .boundaries = boundaries,
        .count = count,
        .compare = compare,
        .group = group};
    return by_bytes ? index_boundaries(partitioner, error) : 0;
}

void range_partitioner_free(struct range_partitioner *partitioner)
{
    free(partitioner->prefixes);
    free(partitioner->before_prefix);
    free(partitioner->before_cell);
    *partitioner = (struct range_partitioner){0};
}
