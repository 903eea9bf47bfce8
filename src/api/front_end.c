#include "api/front_end.h"

#include "api/output/part_writer.h"

#include <assert.h>

const struct job_spec *task_job_spec(const faro_task *task)
{
    return task->spec;
}

const struct task_spec *task_attempt(const faro_task *task)
{
    return task->attempt;
}

struct error *task_error(faro_task *task)
{
    return &task->error;
}

bool task_has_failed(const faro_task *task)
{
    return task->failed;
}

const char *task_scratch(const faro_task *task)
{
    return task->scratch;
}

uint64_t task_most_memory(const faro_task *task, bool is_alone)
{
    return MAX(task->job_memory, task->overdraft / (is_alone ? 1 : MAX(task->slots, 1)));
}

uint64_t task_record_limit(const faro_task *task)
{
    return task->record_limit;
}

void task_reach_record(faro_task *task, uint64_t position)
{
    task->status->position = position;
    task_step(task);
}

volatile uint64_t *task_activity(faro_task *task)
{
    return &task->status->activity;
}

uint64_t task_position(const faro_task *task)
{
    return task->status->position;
}

void task_leave_input(faro_task *task)
{
    task->status->range = 0;
}

void task_set_counter(faro_task *task, enum counter counter, int64_t value)
{
    task->counters.values[counter] = value;
}

struct record_sink *task_uncombined_listener(faro_task *task)
{
    return task->uncombined_listener;
}

bool task_writes_files(const faro_task *task)
{
    return task->part;
}

void task_choose_part_types(faro_task *task, faro_type key_type, faro_type value_type)
{
    struct part_writer *part = task->part;
    assert(part);
    if (part->main.writer)
        return;
    part->key_type = task->out.key_type = key_type;
    part->value_type = task->out.value_type = value_type;
}

bool task_places_output(const faro_task *task)
{
    return task->part && task->part->placing == PLACED_AS_TOLD;
}

void task_place_output(faro_task *task, faro_bytes key)
{
    if (task_places_output(task))
        part_writer_place(task->part, (struct place){PLACE_AT_KEY, key});
}

int task_create_part(faro_task *task)
{
    struct part_writer *part = task->part;
    assert(part);
    return !part->main.writer && output_file_open(part, &part->main, FARO_EMPTY) ? task_failed(task)
                                                                                 : 0;
}

int task_publish_copy(faro_task *task, const char *name, const char *path)
{
    assert(task->part);
    return part_writer_add_copy(task->part, name, path) ? task_failed(task) : 0;
}
