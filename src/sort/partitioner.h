/* Which reducer gets a key. */
#ifndef FARO_SORT_PARTITIONER_H
#define FARO_SORT_PARTITIONER_H

#include "sort/runs/record.h"

struct partitioner {
    /* Returns the partition, or -1 after filling the error that its maker chose. */
    int (*choose)(const struct partitioner *partitioner, faro_bytes key);
    uint32_t partitions;
    /* It may go by more than the key, so it is asked once for each record, as that is emitted. */
    bool has_state;
};

/* hashCode() of the Writable that Hadoop would use for the type. */
uint32_t hadoop_hash(faro_bytes key, faro_type type);

struct hash_partitioner {
    struct partitioner base;
    faro_type key_type;
};

void hash_partitioner_init(struct hash_partitioner *partitioner, uint32_t partitions,
                           faro_type key_type);

/* Partition n starts at boundary n - 1. A key that groups with a boundary counts as equal to it,
 * so no group is split. The boundaries are borrowed, and in order. */
struct range_partitioner {
    struct partitioner base;
    const faro_bytes *boundaries;
    size_t count;
    key_comparator *compare, *group; /* either may be NULL */

    /* For byte order. The span of the boundaries' prefixes is cut into equal cells, so that a
     * search starts near its end. */
    faro_bytes shared;       /* what all boundaries start with */
    uint64_t *prefixes;      /* of what follows that; each only once */
    uint32_t *before_prefix; /* how many boundaries */
    uint32_t *before_cell;   /* how many prefixes */
    int cell_shift;
    size_t fullest_cell;
};

int range_partitioner_init(struct range_partitioner *partitioner, uint32_t partitions,
                           const faro_bytes *boundaries, size_t count, key_comparator *compare,
                           key_comparator *group, struct error *error);
void range_partitioner_free(struct range_partitioner *partitioner);

#endif
