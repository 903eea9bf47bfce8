#include "follow/matching/index.h"

static int compare_keys(const struct index_key *a, const struct index_key *b)
{
    return a->number != b->number ? (a->number < b->number ? -1 : 1)
                                  : bytes_compare(a->name, b->name);
}

static int order_keys(const void *left, const void *right)
{
    const struct index_key *a = left, *b = right;
    int order = compare_keys(a, b);
    return order ? order : (a->item > b->item) - (a->item < b->item);
}

void name_index_add(struct name_index *index, faro_bytes name, uint64_t number, size_t item)
{
    index->failed |= !ARRAY_PUSH(&index->keys, (struct index_key){name, number, item});
}

void name_index_sort(struct name_index *index)
{
    if (index->keys.count)
        qsort(index->keys.items, index->keys.count, sizeof(struct index_key), order_keys);
}

struct found name_index_find(const struct name_index *index, faro_bytes name, uint64_t number)
{
    struct index_key wanted = {name, .number = number};
    size_t low = 0, count = 0;
    for (size_t high = index->keys.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare_keys(&index->keys.items[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    while (low + count < index->keys.count &&
           !compare_keys(&index->keys.items[low + count], &wanted))
        count++;
    return (struct found){count ? &index->keys.items[low] : NULL, count};
}
