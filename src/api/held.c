/* The job API's values that a reducer holds, to go through them again. */
#include "api/context.h"
#include "api/output/spool.h"

struct held {
    faro_values values;
    faro_task *task;
    uint64_t group; /* whose values they are, as task->groups_reduced counts */
    struct spool spool;
    struct spool_queue queue;

    /* Of the pass that is under way. */
    faro_bytes records;
    uint64_t next_chunk;
    bool latest_are_left;
    struct buffer chunk;
};

static bool next_held(faro_values *values)
{
    struct held *held = (struct held *)values;
    faro_task *task = held->task;
    if (!held->records.size && held->next_chunk && !task->failed) {
        if (spool_read_chunk(&held->spool, &held->next_chunk, &held->chunk, &task->error))
            task_failed(task);
        held->records = buffer_bytes(&held->chunk);
    }
    if (!held->records.size && held->latest_are_left) {
        held->records = buffer_bytes(&held->queue.records);
        held->latest_are_left = false;
    }
    if (!held->records.size || task->failed)
        return false;
    values->current = record_at(held->records.data);
    held->records =
        bytes_after(held->records, (size_t)(record_end(values->current) - held->records.data));
    return true;
}

static void end_pass(struct held *held)
{
    held->records = FARO_EMPTY;
    held->next_chunk = 0;
    held->latest_are_left = false;
}

/* Drops the values of an earlier group. NULL if nothing is left of them. */
static struct held *held_for_this_group(faro_task *task)
{
    struct held *held = task->tables.held;
    if (!held || held->group == task->groups_reduced)
        return held;
    if (held->spool.file_size) {
        task_free_held(task);
        return NULL;
    }
    end_pass(held);
    held->group = task->groups_reduced;
    held->queue.records.size = held->spool.held = held->spool.holders.count = 0;
    return held;
}

int faro_hold(faro_task *task, faro_bytes value)
{
    struct held *held = held_for_this_group(task);
    if (!task->scratch || task->out.target != EMIT_TO_SINK)
        return faro_reject(task, "faro_hold is for reduce");
    if (!held) {
        if (!(task->tables.held = held = malloc(sizeof *held)))
            return faro_fail(task, "out of memory");
        *held = (struct held){.values = {.next = next_held},
                              .task = task,
                              .group = task->groups_reduced,
                              .spool = {.directory = task->scratch}};
    }
    end_pass(held);
    task->status->activity++;
    return task->failed || spool_add(&held->spool, &held->queue, FARO_EMPTY, value, &task->error)
               ? task_failed(task)
               : 0;
}

faro_values *faro_held(faro_task *task)
{
    struct held *held = held_for_this_group(task);
    if (!held)
        return no_values();
    held->records = FARO_EMPTY;
    held->next_chunk = held->queue.first_chunk;
    held->latest_are_left = true;
    return &held->values;
}

void task_free_held(faro_task *task)
{
    struct held *held = task->tables.held;
    if (held) {
        spool_free(&held->spool);
        buffer_free(&held->queue.records);
        buffer_free(&held->chunk);
    }
    free(held);
    task->tables.held = NULL;
}
