#include "embed/held.h"

#include "attempt/partition_input.h"

int held_check(const faro_data *data, struct error *error)
{
    if (data->held || !data->dataset.step)
        return 0;
    return error_set(error, "the data was released: by faro_release, or else it is emitted records "
                            "that a job had read before faro_emitted was called again");
}

int held_find_segments(const struct run_store *store, const struct map_output *partition,
                       segment_list *segments, struct error *error)
{
    struct reducer_range only = {partition->attempt.task, partition->attempt.task + 1};
    uint32_t damaged_map;
    for (size_t i = 0; i < partition->indexes.count; i++)
        if (index_find(store, &partition->indexes.items[i], only, segments, &damaged_map, error))
            return -1;
    return 0;
}

/* ---- Reading ---- */

/* It reads the records where they lie, so they need not fit in memory. */
struct pass {
    faro_values values;
    faro_data *data;
    segment_list segments;
    struct partition_reader reader;
    bool has_ended;
};

static bool next_record(faro_values *values)
{
    struct pass *pass = (struct pass *)values;
    faro_task *task = &pass->data->driver->task;
    int status =
        task->failed ? 0 : partition_reader_next(&pass->reader, &values->current, &task->error);
    if (LIKELY(status > 0))
        return true;
    if (status < 0)
        task_failed(task);
    pass->has_ended = true;
    return false;
}

static bool next_of_released(faro_values *values)
{
    faro_reject(&((struct pass *)values)->data->driver->task,
                "data was released while its records were being read");
    return false;
}

static void close_pass(struct pass *pass)
{
    partition_reader_close(&pass->reader);
    ARRAY_FREE(&pass->segments);
    *pass = (struct pass){{.next = next_of_released}, .data = pass->data};
}

faro_values *held_read(faro_data *data)
{
    struct embedding *embedding = embedding_of(data->driver);
    faro_task *task = &data->driver->task;
    struct pass *pass = (struct pass *)data->records;
    if (!pass && !(pass = calloc(1, sizeof *pass)))
        return driver_lacks_memory(data->driver);
    data->records = &pass->values;
    pass->data = data;
    close_pass(pass);
    for (size_t m = 0; !task->failed && m < data->members.count; m++) {
        const faro_data *member = data->members.items[m];
        if (held_check(member, &task->error))
            task_failed(task);
        for (size_t i = 0; !task->failed && i < member->held->outputs.held.count; i++)
            if (held_find_segments(&embedding->store, &member->held->outputs.held.items[i],
                                   &pass->segments, &task->error))
                task_failed(task);
    }
    partition_reader_open(&pass->reader, &embedding->store, &pass->segments);
    pass->values.next = next_record;
    /* So that a value which is read as the wrong type fails this driver. */
    if (!embedding->is_busy)
        task_make_current(task);
    if (data->members.count > 1 && !ARRAY_PUSH(&embedding->unions_read, data)) /* NOLINT */
        driver_lacks_memory(data->driver);
    return task->failed ? NULL : &pass->values;
}

/* ---- Releasing ---- */

/* One that was left half-way stays, to say so if it is taken up again. */
static void end_pass(faro_data *data)
{
    struct pass *pass = (struct pass *)data->records;
    if (!pass)
        return;
    bool has_ended = pass->has_ended;
    close_pass(pass);
    if (has_ended) {
        free(pass);
        data->records = NULL;
    }
}

static void end_passes_over_unions(struct embedding *embedding, const faro_data *member)
{
    size_t kept = 0;
    for (size_t i = 0; i < embedding->unions_read.count; i++) {
        faro_data *read = embedding->unions_read.items[i];
        bool has_member = false;
        for (size_t m = 0; m < read->members.count; m++)
            has_member |= read->members.items[m] == member;
        if (has_member)
            end_pass(read);
        else
            embedding->unions_read.items[kept++] = read;
    }
    embedding->unions_read.count = kept;
}

static void release_member(faro_data *data)
{
    struct embedding *embedding = embedding_of(data->driver);
    end_pass(data);
    if (!data->held)
        return;
    end_passes_over_unions(embedding, data);
    outputs_free(&data->held->outputs, &embedding->space);
    ARRAY_FREE(&data->held->holders);
    free(data->held);
    data->held = NULL;
    /* Its size can still be asked for. */
    uint64_t size = dataset_size(&data->dataset);
    ARRAY_FREE(&data->dataset.sizes);
    if (!ARRAY_PUSH(&data->dataset.sizes, size))
        driver_lacks_memory(data->driver);
}

void held_release(faro_data *data)
{
    if (embedding_of(data->driver)->is_busy && task_current() != &data->driver->task) {
        faro_reject(task_current(), "a job's callback cannot release the driver's data");
        return;
    }
    for (size_t i = 0; i < data->members.count; i++)
        release_member(data->members.items[i]);
}

void held_free_all(struct embedding *embedding)
{
    for (size_t i = 0; i < embedding->driver.data.count; i++) {
        faro_data *data = embedding->driver.data.items[i];
        release_member(data);
        free(data->records);
        data->records = NULL;
    }
    ARRAY_FREE(&embedding->unions_read);
}
