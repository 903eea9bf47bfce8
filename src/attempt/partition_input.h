/* Reading what an earlier step left in the ranks' memory. The rank has gathered its segments into
 * the run store. */
#ifndef FARO_ATTEMPT_PARTITION_INPUT_H
#define FARO_ATTEMPT_PARTITION_INPUT_H

#include "api/context.h"
#include "sort/runs/segment_reader.h"

/* What a record counts for in a partition's size, which must not depend on how it is stored. */
static inline uint64_t partition_record_size(faro_bytes key, faro_bytes value)
{
    return 2 + key.size + value.size;
}

struct partition_reader {
    struct reader base;
    const struct run_store *store;
    const segment_list *segments;
    size_t opened;
    struct segment_reader segment;
    struct unpacker unpacker;
    uint64_t position;
    /* Its batches have only the records that start in here. The caller may move these on. */
    uint64_t start, end;
};

/* The store and the segments are borrowed. The caller closes it. */
void partition_reader_open(struct partition_reader *reader, const struct run_store *store,
                           const segment_list *segments);
void partition_reader_close(struct partition_reader *reader);

int partition_reader_next_slowly(struct partition_reader *reader, struct record *record,
                                 struct error *error);
/* 1 with a record, which is valid until the next, 0 at the end, or -1. */
static inline int partition_reader_next(struct partition_reader *reader, struct record *record,
                                        struct error *error)
{
    if (UNLIKELY(!segment_reader_take_short(&reader->segment, &record->key, &record->value)))
        return partition_reader_next_slowly(reader, record, error);
    reader->position += partition_record_size(record->key, record->value);
    return 1;
}

/* Feeds the reader's batches to the job's map, as that partition of the edge. Errors go to the
 * task. */
int map_partition(faro_task *task, struct partition_reader *reader, const struct edge *edge,
                  uint32_t partition);

/* What faro_broadcast_records reads. */
struct broadcast_input {
    faro_values values;
    faro_task *task;
    struct partition_reader reader;
    bool is_verified;
};

/* Offers the segments to the task, until its end. The caller closes the reader. */
void broadcast_input_open(struct broadcast_input *input, faro_task *task,
                          const struct run_store *store, const segment_list *segments);

#endif
