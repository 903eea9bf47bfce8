#include "attempt/partition_input.h"

#include "attempt/map_input.h"

#include <stdio.h>

#define READ_BUFFER (256 * KIB)

int partition_reader_next_slowly(struct partition_reader *reader, struct record *record,
                                 struct error *error)
{
    int status = reader->opened ? segment_reader_next(&reader->segment, error) : 0;
    while (!status && reader->opened < reader->segments->count) {
        if (reader->opened)
            segment_reader_close(&reader->segment);
        if (segment_reader_open(&reader->segment, reader->store,
                                &reader->segments->items[reader->opened++], READ_BUFFER,
                                &reader->unpacker, error))
            return -1;
        status = segment_reader_next(&reader->segment, error);
    }
    *record = reader->segment.record;
    reader->position += status > 0 ? partition_record_size(record->key, record->value) : 0;
    return status;
}

static void fill_batch(struct partition_reader *reader, struct batch *batch)
{
    struct input_record *record = batch->records + batch->count;
    uint64_t position = reader->position;
    for (; record < batch->records + MOST_BATCH_RECORDS && position < reader->end &&
           segment_reader_take_short(&reader->segment, &record->key, &record->value);
         record++) {
        record->position = position;
        position += partition_record_size(record->key, record->value);
    }
    reader->position = position;
    batch->count = (size_t)(record - batch->records);
}

static int next_batch(struct reader *base, struct batch *batch, struct error *error)
{
    struct partition_reader *reader = (struct partition_reader *)base;
    struct record record;
    for (uint64_t position; (position = reader->position) < reader->end;) {
        int status = partition_reader_next(reader, &record, error);
        if (status <= 0)
            return status;
        if (position >= reader->start) {
            batch->records[0] = (struct input_record){position, record.key, record.value};
            batch->count = 1;
            fill_batch(reader, batch);
            return 1;
        }
    }
    return 0;
}

void partition_reader_open(struct partition_reader *reader, const struct run_store *store,
                           const segment_list *segments)
{
    *reader = (struct partition_reader){{.next = next_batch}, store, segments, .end = UINT64_MAX};
}

void partition_reader_close(struct partition_reader *reader)
{
    if (reader->opened)
        segment_reader_close(&reader->segment);
    unpacker_free(&reader->unpacker);
}

int map_partition(faro_task *task, struct partition_reader *reader, const struct edge *edge,
                  uint32_t partition)
{
    char name[64];
    snprintf(name, sizeof name, PARTITION_NAME, edge->step, partition);
    reader->base.schema = schema_of_pairs(edge->key_type, edge->value_type);
    task->input_file = name;
    task->input_number = 0;
    int status = map_reader(task, &reader->base);
    task->input_file = NULL;
    return status;
}

/* ---- Broadcasts ---- */

static bool next_broadcast(faro_values *values)
{
    struct broadcast_input *input = (struct broadcast_input *)values;
    faro_task *task = input->task;
    int status =
        task->failed ? 0 : partition_reader_next(&input->reader, &values->current, &task->error);
    if (status < 0)
        task_failed(task);
    task->status->activity++;
    return status > 0;
}

static void rewind_broadcast(struct broadcast_input *input)
{
    partition_reader_close(&input->reader);
    partition_reader_open(&input->reader, input->reader.store, input->reader.segments);
}

void broadcast_input_open(struct broadcast_input *input, faro_task *task,
                          const struct run_store *store, const segment_list *segments)
{
    const edge_list *edges = &task->spec->inputs;
    *input = (struct broadcast_input){{.next = next_broadcast}, .task = task};
    partition_reader_open(&input->reader, store, segments);
    if (edges->count && edges->items[edges->count - 1].kind == EDGE_BROADCAST)
        task->broadcast = input;
}

faro_values *faro_broadcast_records(faro_task *task)
{
    struct broadcast_input *input = task->broadcast;
    if (!input) {
        faro_reject(task,
                    "faro_broadcast_records is for the maps of a job that follows faro_broadcast");
        return no_values();
    }
    /* A checksum is known only at the end, which the job need not read up to. */
    while (!input->is_verified && next_broadcast(&input->values))
        continue;
    input->is_verified = true;
    rewind_broadcast(input);
    return &input->values;
}

int faro_union_index(const faro_task *task)
{
    return (int)task->union_index;
}
