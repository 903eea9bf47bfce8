#include "embed/emitted.h"

#include "attempt/partition_input.h"
#include "embed/held.h"
#include "embed/options.h"
#include "embed/outcome.h"

static int keep_record(struct record_sink *sink, faro_bytes key, faro_bytes value)
{
    struct emitted_records *emitted = (struct emitted_records *)sink;
    emitted->size += partition_record_size(key, value);
    return run_writer_put_last(&emitted->writer, key, value);
}

static int open_partition(struct embedding *embedding)
{
    struct emitted_records *emitted = &embedding->emitted;
    struct error *error = &embedding->driver.task.error;
    int rank = embedding->ranks.world.rank;
    if (embedding_make_room(embedding, error))
        return -1;
    emitted->sink.put = keep_record;
    output_maker_init(&emitted->maker, &embedding->store, &embedding->space, rank);
    if (run_writer_init(&emitted->writer, &emitted->maker.host, (uint32_t)rank, error))
        return -1;
    return run_writer_begin_segment(&emitted->writer, (uint32_t)rank, false);
}

static int keep_first_record(struct record_sink *sink, faro_bytes key, faro_bytes value)
{
    struct embedding *embedding =
        (struct embedding *)((char *)sink - offsetof(struct embedding, emitted.sink));
    return open_partition(embedding) ? -1 : keep_record(sink, key, value);
}

void emitted_begin(struct embedding *embedding)
{
    embedding->emitted = (struct emitted_records){.sink = {keep_first_record}};
    embedding->driver.task.out =
        (struct emitter){.target = EMIT_TO_SINK, .sink = &embedding->emitted.sink};
}

void emitted_free(struct embedding *embedding)
{
    run_writer_free(&embedding->emitted.writer);
    output_maker_discard(&embedding->emitted.maker);
}

/* A loop passes faro_emitted straight to faro_run, and so has no handle to release. */
static void release_what_was_read(struct embedding *embedding)
{
    const struct driver *driver = &embedding->driver;
    size_t oldest_kept = driver->data.count;
    for (size_t i = embedding->oldest_emitted; i < driver->data.count; i++) {
        faro_data *data = driver->data.items[i];
        if (!data->held || !data->held->is_emitted)
            continue;
        if (data->held->was_read)
            held_release(data);
        else
            oldest_kept = MIN(oldest_kept, i);
    }
    embedding->oldest_emitted = oldest_kept;
}

/* Errors go to the driver's task, as those of its writer do. */
static faro_data *close_partition(struct embedding *embedding, struct buffer *attempts)
{
    struct emitted_records *emitted = &embedding->emitted;
    struct driver *driver = &embedding->driver;
    struct error *error = &driver->task.error;
    int rank = embedding->ranks.world.rank;
    struct finished_attempt attempt = {{TASK_MAP, (uint32_t)rank, 0}, .rank = rank};
    faro_data *data = driver_add_output(
        driver, &(faro_job){.output_key_type = FARO_TEXT, .output_value_type = FARO_TEXT});
    if (!data || !(data->held = allocate_zeroed(sizeof *data->held, error)) ||
        (emitted->sink.put == keep_first_record && open_partition(embedding)) ||
        run_writer_end_run(&emitted->writer) || run_writer_index(&emitted->writer) ||
        output_maker_serve(&emitted->maker, &data->held->outputs, attempt.id, 1,
                           &emitted->writer.indexes, error))
        return NULL;
    data->held->is_emitted = true;
    data->held->has_longs = driver->task.out.has_longs;
    data->held->has_doubles = driver->task.out.has_doubles;
    attempt.result.outcome.part_size = emitted->size;
    attempt.result.outcome.counters.values[MAP_OUTPUT_RECORDS] = (int64_t)driver->task.out.records;
    finished_attempt_encode(&attempt, attempts);
    return data;
}

faro_data *emitted_take(struct embedding *embedding, struct error *error)
{
    struct buffer attempts = {0};
    release_what_was_read(embedding);
    faro_data *data = close_partition(embedding, &attempts);
    if (!data)
        *error = embedding->driver.task.error;
    int status = outcome_share(embedding, data ? 0 : -1, &attempts, TASK_MAP,
                               (uint32_t)embedding->ranks.world.size, data, error);
    buffer_free(&attempts);
    if (data)
        data_forget_counters(data);
    emitted_free(embedding);
    emitted_begin(embedding);
    return status ? NULL : data;
}
