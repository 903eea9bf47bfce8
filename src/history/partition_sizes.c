#include "history/partition_sizes.h"

struct partition_size partition_of_counters(uint32_t reducer, const struct counters *counters,
                                            uint64_t written, json_t *hot_key)
{
    const int64_t *counts = counters->values;
    return (struct partition_size){
        reducer,
        {(uint64_t)counts[REDUCE_SHUFFLE_BYTES], (uint64_t)counts[REDUCE_INPUT_RECORDS]},
        (uint64_t)counts[REDUCE_INPUT_GROUPS],
        written,
        hot_key};
}

static void replace(struct partition_size *kept, struct partition_size partition)
{
    json_incref(partition.hot_key);
    json_decref(kept->hot_key);
    *kept = partition;
}

void partition_sizes_add(struct partition_sizes *sizes, struct partition_size partition)
{
    sizes->count++;
    sizes->total.keys += partition.keys;
    sizes->total.written += partition.written;
    for (enum measure by = 0; by < MEASURES; by++) {
        sizes->total.sizes[by] += partition.sizes[by];
        if (partition.sizes[by] > sizes->largest[by].sizes[by])
            replace(&sizes->largest[by], partition);
    }
    if (hot_key_from_field(partition.hot_key).records >
        hot_key_from_field(sizes->hottest.hot_key).records)
        replace(&sizes->hottest, partition);
}

void partition_sizes_free(struct partition_sizes *sizes)
{
    for (enum measure by = 0; by < MEASURES; by++)
        json_decref(sizes->largest[by].hot_key);
    json_decref(sizes->hottest.hot_key);
    *sizes = (struct partition_sizes){0};
}
