/* The sums over a stage's partitions, and the largest of them, by which skew is judged. */
#ifndef FARO_HISTORY_PARTITION_SIZES_H
#define FARO_HISTORY_PARTITION_SIZES_H

#include "history/counters.h"
#include "history/hot_key.h"

/* Bytes alone would mislead: records that repeat may take next to none, and a join's work grows
 * with its output. */
enum measure { BY_BYTES, BY_RECORDS, BY_TIME, MEASURES };

struct partition_size {
    uint32_t reducer;
    uint64_t sizes[MEASURES]; /* the time is 0 if it is not known */
    uint64_t keys;            /* 0 after an unsorted shuffle, which does not count them */
    uint64_t written;         /* bytes */
    json_t *hot_key;          /* as hot_key_field gives it */
};

/* Starts zeroed. Its holder frees it. */
struct partition_sizes {
    uint32_t count;
    struct partition_size total, largest[MEASURES];
    struct partition_size hottest; /* by the records of its hot key */
};

/* Without the time. The key is borrowed. */
struct partition_size partition_of_counters(uint32_t reducer, const struct counters *counters,
                                            uint64_t written, json_t *hot_key);
void partition_sizes_add(struct partition_sizes *sizes, struct partition_size partition);
void partition_sizes_free(struct partition_sizes *sizes);

#endif
