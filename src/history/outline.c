#include "history/outline.h"

#include "base/json_text.h"

json_t *outline_make(const char *label, const char *text)
{
    json_t *outline = label && text ? json_loads(text, 0, NULL) : NULL;
    return outline ? json_with(outline, "label", json_text(label)) : NULL;
}

json_t *event_with_outline(json_t *event, json_t *outline)
{
    return outline ? json_with(event, "outline", outline) : event;
}

json_t *outline_field(const json_t *event)
{
    return json_object_get(event, "outline");
}

void append_stage_name(struct buffer *to, uint32_t step, const char *label)
{
    if (step)
        buffer_printf(to, "stage %u (%s)", step, label);
    else
        buffer_printf(to, "the last stage (%s)", label);
}

/* ---- Groups ---- */

bool outline_next_group(const json_t *outline, const uint32_t task_counts[STAGE_KINDS],
                        struct task_group *group)
{
    json_t *maps = json_object_get(outline, "maps");
    size_t place = group->next, map_groups = MAX(json_array_size(maps), 1);
    if (place >= map_groups) {
        *group = (struct task_group){TASK_REDUCE, 0, task_counts[TASK_REDUCE],
                                     json_object_get(outline, "reduce"), place + 1};
        return place == map_groups;
    }
    json_t *own = json_array_get(maps, place);
    uint32_t first = group->past, left = task_counts[TASK_MAP] - first;
    uint32_t tasks =
        place + 1 < map_groups ? MIN((uint32_t)number_field(own, "tasks"), left) : left;
    *group = (struct task_group){TASK_MAP, first, first + tasks, own, place + 1};
    return true;
}

struct task_group outline_group_of(const json_t *outline, const uint32_t task_counts[STAGE_KINDS],
                                   enum task_kind kind, uint32_t task)
{
    struct task_group group = {0};
    while (outline_next_group(outline, task_counts, &group) && group.kind == TASK_MAP)
        if (kind == TASK_MAP && task < group.past)
            break;
    return group;
}

/* ---- Rows ---- */

struct row_counts row_counts_of(enum task_kind kind, uint32_t splits,
                                const struct counters *counters, uint64_t part_size)
{
    const int64_t *counts = counters->values;
    bool is_map = kind == TASK_MAP;
    return (struct row_counts){
        splits, counts[is_map ? MAP_INPUT_RECORDS : REDUCE_INPUT_RECORDS],
        counts[is_map ? MAP_OUTPUT_RECORDS : REDUCE_OUTPUT_RECORDS], counts[BYTES_READ],
        MAX(MAX(counts[MAP_OUTPUT_MATERIALIZED_BYTES], counts[BYTES_WRITTEN]), (int64_t)part_size)};
}

static void add_counts(struct row_counts *sum, struct row_counts added)
{
    sum->tasks += added.tasks;
    sum->rows_in += added.rows_in;
    sum->rows_out += added.rows_out;
    sum->bytes_read += added.bytes_read;
    sum->bytes_out += added.bytes_out;
}

static bool put_counts(json_t *object, uint32_t tasks, struct row_counts counts)
{
    json_t *fields = json_pack(
        "{sI sI sI sI sI sI}", "tasks", (json_int_t)tasks, "finished", (json_int_t)counts.tasks,
        "rows_in", (json_int_t)counts.rows_in, "rows_out", (json_int_t)counts.rows_out,
        "bytes_read", (json_int_t)counts.bytes_read, "bytes_out", (json_int_t)counts.bytes_out);
    return !json_add_fields(object, fields);
}

json_t *outline_with_counts(const json_t *outline, const uint32_t task_counts[STAGE_KINDS],
                            count_rows *count, const void *context)
{
    json_t *copy = json_deep_copy(outline);
    struct row_counts sums[STAGE_KINDS] = {0};
    bool whole = copy;
    for (struct task_group group = {0}; whole && outline_next_group(copy, task_counts, &group);) {
        struct row_counts sum = {0};
        for (uint32_t task = group.first; task < group.past; task++)
            add_counts(&sum, count(context, group.kind, task));
        /* Maps that only pass batches on count those, so the driver has told their rows. */
        if (json_object_get(group.outline, "rows"))
            sum.rows_in = sum.rows_out = number_field(group.outline, "rows");
        add_counts(&sums[group.kind], sum);
        whole = !group.outline || put_counts(group.outline, group.past - group.first, sum);
    }
    const struct row_counts *maps = &sums[TASK_MAP],
                            *last = &sums[final_kind(task_counts[TASK_REDUCE])];
    if (whole &&
        put_counts(copy, task_counts[TASK_MAP] + task_counts[TASK_REDUCE],
                   (struct row_counts){maps->tasks + sums[TASK_REDUCE].tasks, maps->rows_in,
                                       last->rows_out, maps->bytes_read, last->bytes_out}))
        return copy;
    json_decref(copy);
    return NULL;
}

static struct row_counts count_in_state(const void *state, enum task_kind kind, uint32_t number)
{
    const struct task_state *task = &((const struct job_state *)state)->tasks[kind][number];
    return row_counts_of(kind, task->splits, &task->counters, task->part_size);
}

json_t *outline_of_state(const struct job_state *state)
{
    return outline_with_counts(state->outline, state->task_counts, count_in_state, state);
}
