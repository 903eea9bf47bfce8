#include "attempt/passes.h"

#include "api/job_kind.h"
#include "attempt/partition_input.h"

struct task_segments {
    const struct run_store *store;
    const segment_list *own;
    uint32_t *damaged_map;
};

struct pass {
    faro_values values;
    faro_task *task;
    segment_list segments; /* borrowed */
    struct partition_reader reader;
    bool is_own, has_ended;
};

/* Once the input has failed, whatever else went wrong is only a consequence. */
static void blame_input(struct pass *pass, const struct error *error)
{
    faro_task *task = pass->task;
    if (pass->is_own && pass->reader.segment.damaged && task->segments->damaged_map)
        *task->segments->damaged_map = pass->reader.segment.segment.map;
    task->error = *error;
    task_failed(task);
}

static bool next_record(faro_values *values)
{
    struct pass *pass = (struct pass *)values;
    struct task_status *status = pass->task->status;
    struct error error;
    int found =
        pass->has_ended ? 0 : partition_reader_next(&pass->reader, &values->current, &error);
    if (found < 0)
        blame_input(pass, &error);
    if (found > 0 && pass->is_own)
        status->position = MIN(status->position + values->current.value.size, status->total);
    pass->has_ended = found <= 0;
    task_step(pass->task);
    return found > 0;
}

static faro_values *begin_pass(faro_task *task, segment_list segments, bool is_own)
{
    struct pass *pass = malloc(sizeof *pass);
    if (!pass) {
        faro_fail(task, "out of memory");
        return NULL;
    }
    *pass = (struct pass){{.next = next_record}, task, segments, .is_own = is_own};
    partition_reader_open(&pass->reader, task->segments->store, &pass->segments);
    return &pass->values;
}

/* A segment goes by the first map of its span, which may reach into the next members. */
static segment_list segments_of_maps(const segment_list *all, uint32_t first_map, uint32_t past_map)
{
    size_t first = 0, past = 0;
    for (; past < all->count && all->items[past].map < past_map; past++)
        if (all->items[past].map <= first_map && all->items[past].map != all->items[first].map)
            first = past;
    return (segment_list){past ? all->items + first : NULL, .count = past - first};
}

bool task_has_own_input(const faro_task *task)
{
    const segment_list *own = task->segments->own;
    for (size_t i = 0; i < own->count; i++)
        if (own->items[i].extent.size)
            return true;
    return false;
}

faro_values *task_begin_pass(faro_task *task, struct member_range members)
{
    const segment_list *own = task->segments->own;
    if (task->attempt->id.kind == TASK_MAP)
        return begin_pass(task, *own, true);
    const struct edge *edges = task->spec->inputs.items, *last = &edges[members.past - 1];
    return begin_pass(
        task,
        segments_of_maps(own, edges[members.first].first_map, last->first_map + last->partitions),
        true);
}

faro_values *task_begin_broadcast_pass(faro_task *task)
{
    return begin_pass(task, *task->broadcast->reader.segments, false);
}

void task_end_pass(faro_values *values)
{
    struct pass *pass = (struct pass *)values;
    struct error error;
    /* A checksum is known only at its segment's end. */
    if (!pass->has_ended && pass->reader.opened &&
        segment_reader_verify(&pass->reader.segment, &error))
        blame_input(pass, &error);
    partition_reader_close(&pass->reader);
    free(pass);
}

int run_in_passes(faro_task *task, const struct run_store *store, const segment_list *segments,
                  uint32_t *damaged_map)
{
    struct task_segments offered = {store, segments, damaged_map};
    task->segments = &offered;
    int status = task_check(task, "run", task->kind->run(task));
    task->segments = NULL;
    return status;
}
