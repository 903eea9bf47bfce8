#include "history/stage_times.h"

#include "base/json_text.h"

static struct timed_step *find_step(struct stage_times *times, uint32_t number)
{
    for (size_t i = times->steps.count; i-- > 0;)
        if (times->steps.items[i].number == number)
            return &times->steps.items[i];
    return NULL;
}

/* The time between two events is a stage's own if both are. */
static void note_attempt(struct stage_times *times, struct timed_step *step, enum task_kind kind,
                         int64_t time)
{
    if (step && step == times->step && kind == times->kind)
        step->alone[kind] += time - times->time;
    times->step = step;
    times->kind = kind;
    times->time = time;
}

/* A reducer that runs again has the same input, and counts once. */
static bool note_partition(struct timed_step *step, json_t *done)
{
    uint32_t reducer = (uint32_t)number_field(done, "task");
    if (reducer >= step->reducers || step->partitions.count == step->reducers ||
        (step->is_added && step->is_added[reducer]))
        return true;
    step->is_added = step->is_added ? step->is_added : calloc(step->reducers, sizeof(bool));
    struct counters counters = {0};
    struct error ignored;
    bool whole = step->is_added &&
                 !counters_from_json(&counters, json_object_get(done, "counters"), &ignored);
    if (whole) {
        struct partition_size partition = partition_of_counters(
            reducer, &counters, (uint64_t)number_field(done, "part_size"), hot_key_field(done));
        partition.sizes[BY_TIME] = (uint64_t)number_field(done, "cpu");
        partition_sizes_add(&step->partitions, partition);
        step->is_added[reducer] = true;
    }
    counters_free(&counters);
    if (step->partitions.count == step->reducers) {
        free(step->is_added);
        step->is_added = NULL;
    }
    return whole;
}

bool stage_times_note(struct stage_times *times, json_t *event, int64_t time)
{
    const char *name = text_field(event, "event");
    uint32_t number = (uint32_t)number_field(event, "step");
    if (!strcmp(name, "start") || !strcmp(name, "done")) {
        struct timed_step *step = find_step(times, number);
        note_attempt(times, step, kind_field(event), time);
        if (step && kind_field(event) == TASK_REDUCE && !strcmp(name, "done"))
            return note_partition(step, event);
    } else if (!strcmp(name, "rank_joined")) {
        times->slots += (uint32_t)number_field(event, "slots");
    } else if (!strcmp(name, "widths")) {
        times->step = NULL;
        json_t *reducers = json_object_get(event, task_kind_name(TASK_REDUCE));
        struct timed_step step = {number, event,
                                  .reducers = (uint32_t)number_field(reducers, "slots")};
        if (!ARRAY_PUSH(&times->steps, step))
            return false;
        json_incref(event);
    }
    return true;
}

void stage_times_free(struct stage_times *times)
{
    for (size_t i = 0; i < times->steps.count; i++) {
        json_decref(times->steps.items[i].widths);
        partition_sizes_free(&times->steps.items[i].partitions);
        free(times->steps.items[i].is_added);
    }
    ARRAY_FREE(&times->steps);
}
