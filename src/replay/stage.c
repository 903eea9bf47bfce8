#include "replay/stage.h"

#include "history/secrets.h"

#define RANGES_NAMED 3

struct stage {
    struct slot_job work; /* first, so that its handler finds the rest */
    struct crew *crew;
    const replay_steps *steps;
    struct replay_step *step;
    enum task_kind kind;
    const struct stage_products *maps; /* for reducers */
    bool feeds_replayed_reducer;

    struct stage_products products;
    ARRAY(struct attempt_id) retries;
    uint32_t launched, finished, skipped;
};

void stage_products_free(struct stage_products *products, struct run_space *space)
{
    for (uint32_t i = 0; i < products->count; i++) {
        ARRAY_FREE(&products->of_task[i].indexes);
        ARRAY_FREE(&products->of_task[i].segments);
        run_space_release_all(space, &products->of_task[i].extents);
    }
    free(products->of_task);
    *products = (struct stage_products){0};
}

/* ---- Input ---- */

static void find_segments(struct crew *crew, const struct task_product *product, uint32_t partition,
                          segment_list *to)
{
    struct error error;
    uint32_t damaged_map;
    for (size_t i = 0; i < product->indexes.count; i++)
        if (index_find(&crew->store, &product->indexes.items[i],
                       (struct reducer_range){partition, partition + 1}, to, &damaged_map, &error))
            crew_end(crew, STATUS_FAILED, "%s", error.message);
}

static void add_segments(struct crew *crew, const segment_list *segments, segment_list *to)
{
    for (size_t i = 0; i < segments->count; i++)
        crew_got_memory(crew, ARRAY_PUSH(to, segments->items[i]));
}

static void gather_for_map(const struct stage *stage, uint32_t map, struct task_input *input)
{
    const edge_list *edges = &stage->step->spec.inputs;
    for (const struct edge *edge = edges->items; edge < edges->items + edges->count; edge++) {
        struct partition_range range = edge_partitions_of_map(edge, map);
        const struct stage_products *dataset = &stage->steps->items[edge->step].dataset;
        for (uint32_t i = range.first; i < MIN(range.past, dataset->count); i++)
            add_segments(stage->crew, &dataset->of_task[i].segments,
                         edge->kind == EDGE_BROADCAST ? &input->broadcast : &input->own);
    }
}

static void gather_for_reducer(const struct stage *stage, uint32_t reducer, segment_list *to)
{
    for (uint32_t map = 0; map < stage->maps->count; map++) {
        add_segments(stage->crew, &stage->maps->of_task[map].segments, to);
        find_segments(stage->crew, &stage->maps->of_task[map], reducer, to);
    }
    segments_sort(to);
}

static bool launch(struct stage *stage, bool is_replayed, struct attempt_id attempt,
                   uint32_t splits)
{
    struct task_spec spec = {.id = attempt, .splits = splits};
    struct task_input input = {0};
    struct buffer later = {0};
    if (attempt.kind == TASK_MAP) {
        const faro_bytes *all = stage->step->plan.splits.items;
        for (uint32_t i = 1; i < splits; i++)
            wire_put_bytes(&later, all[attempt.task + i]);
        spec.input = all[attempt.task];
        spec.later_splits = buffer_bytes(&later);
        gather_for_map(stage, attempt.task, &input);
    } else {
        spec.inputs = stage->maps->count;
        gather_for_reducer(stage, attempt.task, &input.own);
    }
    bool has_begun = crew_got_memory(stage->crew, !later.failed) && !stage->crew->is_over &&
                     crew_run(stage->crew, is_replayed, &stage->work, spec, &input);
    task_input_free(&input);
    buffer_free(&later);
    return has_begun;
}

/* ---- Whole stages ---- */

static int compare_offsets(const void *a, const void *b)
{
    uint64_t first = ((const struct segment *)a)->extent.offset;
    uint64_t second = ((const struct segment *)b)->extent.offset;
    return (first > second) - (first < second);
}

/* One host could not hold all that a cluster's maps made, so the room of the rest is given back. */
static void keep_only_segments(struct crew *crew, struct task_product *product)
{
    segment_list *kept = &product->segments;
    if (kept->count)
        qsort(kept->items, kept->count, sizeof *kept->items, compare_offsets);
    for (size_t i = 0; i < product->extents.count; i++) {
        struct extent whole = product->extents.items[i];
        uint64_t from = whole.offset, end = whole.offset + whole.size;
        for (size_t j = 0; j < kept->count; j++) {
            struct extent needed = kept->items[j].extent;
            if (needed.medium != whole.medium || needed.offset >= end)
                continue;
            if (needed.offset > from)
                run_space_release(&crew->space,
                                  (struct extent){whole.medium, from, needed.offset - from});
            from = MAX(from, needed.offset + needed.size);
        }
        if (from < end)
            run_space_release(&crew->space, (struct extent){whole.medium, from, end - from});
    }
    ARRAY_FREE(&product->extents);
    ARRAY_FREE(&product->indexes);
}

static void keep_product(struct stage *stage, struct work_ending *ending)
{
    struct crew *crew = stage->crew;
    const struct task_state *outcome = &ending->result->outcome;
    struct task_product *product = &stage->products.of_task[ending->attempt.task];
    struct error error;
    *product = (struct task_product){
        .extents = *ending->extents, .digest = outcome->digest, .size = outcome->part_size};
    *ending->extents = (extent_list){0};
    indexes_decode(&product->indexes, &ending->indexes);
    crew_got_memory(crew, !ending->indexes.failed);
    if (counters_add_all(&stage->step->counters, &outcome->counters, &error))
        crew_end(crew, STATUS_FAILED, "%s", error.message);
    if (stage->feeds_replayed_reducer) {
        find_segments(crew, product, crew->request->task.first, &product->segments);
        keep_only_segments(crew, product);
    } else if (stage->kind == final_kind(stage->step->spec.reducers)) {
        find_segments(crew, product, ending->attempt.task, &product->segments);
    }
}

static bool may_skip(const struct stage *stage)
{
    const struct job_spec *spec = &stage->step->spec;
    return stage->kind == TASK_MAP && spec->step == OUTPUT_STEP &&
           stage->skipped < spec->maps * stage->crew->request->settings->max_skipped_percent / 100;
}

static void on_ending_in_stage(struct slot_job *work, struct work_ending *ending)
{
    struct stage *stage = (struct stage *)work;
    struct attempt_id next = {stage->kind, ending->attempt.task, ending->attempt.number + 1};
    const struct task_result *result = ending->result;
    struct task_name name = {stage->step->spec.step, stage->kind, next.task, 1};
    if (!result->failed) {
        keep_product(stage, ending);
        stage->finished++;
    } else if (!result->permanent &&
               next.number < stage->crew->request->settings->max_attempts[stage->kind]) {
        crew_got_memory(stage->crew, ARRAY_PUSH(&stage->retries, next));
    } else if (may_skip(stage)) {
        stage->skipped++;
        stage->finished++;
    } else {
        crew_end(stage->crew, STATUS_FAILED, "%s, which must run first, failed: %s%s%s",
                 task_name_format(name).text, result->cause, *ending->printed ? PRINTED_LABEL : "",
                 ending->printed);
    }
}

static void launch_what_fits(struct stage *stage)
{
    while (stage->retries.count) {
        struct attempt_id retry = stage->retries.items[--stage->retries.count];
        if (!launch(stage, false, retry, 1)) {
            stage->retries.count++;
            return;
        }
    }
    while (stage->launched < stage->products.count &&
           launch(stage, false, (struct attempt_id){stage->kind, stage->launched, 0}, 1))
        stage->launched++;
}

/* The caller frees what it returns. */
static struct stage_products run_stage(struct stage stage)
{
    struct crew *crew = stage.crew;
    uint32_t tasks = stage.kind == TASK_MAP ? stage.step->spec.maps : stage.step->spec.reducers;
    stage.work.on_ending = on_ending_in_stage;
    slots_set_spec(&crew->preparing, &stage.work, buffer_bytes(&stage.step->spec_for_tasks));
    stage.products.of_task = calloc(tasks + 1, sizeof *stage.products.of_task);
    stage.products.count = crew_got_memory(crew, stage.products.of_task) ? tasks : 0;
    while (!crew->is_over && stage.finished < tasks) {
        launch_what_fits(&stage);
        crew_turn(crew);
    }
    slots_kill_job(&crew->preparing, &stage.work);
    ARRAY_FREE(&stage.retries);
    return stage.products;
}

void step_run_whole(struct crew *crew, replay_steps *steps, uint32_t number)
{
    struct replay_step *step = &steps->items[number];
    struct stage stage = {.crew = crew, .steps = steps, .step = step, .kind = TASK_MAP};
    struct stage_products maps = step->dataset = run_stage(stage);
    if (step->spec.reducers) {
        stage.kind = TASK_REDUCE;
        stage.maps = &maps;
        step->dataset = run_stage(stage);
        stage_products_free(&maps, &crew->space);
    }
    step->has_run = true;
}

/* ---- The attempt ---- */

static void on_replayed_ending(struct slot_job *work, struct work_ending *ending)
{
    const struct stage *stage = (struct stage *)work;
    const struct task_result *result = ending->result;
    const int64_t *counts = result->outcome.counters.values;
    struct task_name_text name = task_name_format(stage->crew->request->task);
    bool is_map = stage->kind == TASK_MAP;
    int64_t read = counts[is_map ? MAP_INPUT_RECORDS : REDUCE_INPUT_RECORDS];
    if (result->failed)
        crew_end(stage->crew, STATUS_FAILED, "%s failed: %s", name.text, result->cause);
    else
        crew_end(stage->crew, STATUS_SUCCEEDED,
                 "%s succeeded: it read %s record%s and emitted %s. A replay keeps no output",
                 name.text, format_count(read).text, plural((uint64_t)read),
                 format_count(counts[is_map ? MAP_OUTPUT_RECORDS : REDUCE_OUTPUT_RECORDS]).text);
}

static bool has_task(struct crew *crew, const struct job_spec *spec, struct task_name task)
{
    uint32_t count = task.kind == TASK_MAP ? spec->maps : spec->reducers;
    if ((uint64_t)task.first + task.splits > count)
        crew_end(crew, STATUS_FAILED, "there is no %s: the %s has %u %s%s, numbered from 0",
                 task_name_format(task).text, spec->step ? "step" : "job", count,
                 task.kind == TASK_MAP ? "map" : "reducer", plural(count));
    else if (task.splits > 1 && (!spec->reducers || edge_of_map(&spec->inputs, task.first)->step ||
                                 edge_of_map(&spec->inputs, task.first + task.splits - 1)->step))
        crew_end(crew, STATUS_FAILED, "these maps run one at a time; name one of them");
    return !crew->is_over;
}

static void announce(const struct replay_step *step, struct task_name task)
{
    struct buffer input = {0};
    if (task.kind == TASK_MAP && task.splits == 1 &&
        !edge_of_map(&step->spec.inputs, task.first)->step)
        split_describe(step->plan.splits.items[task.first], RANGES_NAMED, &input);
    crew_say("running %s%s%s", task_name_format(task).text, input.size ? " on " : "",
             buffer_text(&input));
    buffer_free(&input);
}

void step_replay_task(struct crew *crew, replay_steps *steps)
{
    struct task_name task = crew->request->task;
    struct replay_step *step = &steps->items[task.step];
    struct stage stage = {.crew = crew, .steps = steps, .step = step, .kind = TASK_MAP};
    struct stage_products maps = {0};
    if (!has_task(crew, &step->spec, task))
        return;
    if (task.kind == TASK_REDUCE) {
        crew_say("making the reducer's input again, by %u map%s", step->spec.maps,
                 plural(step->spec.maps));
        stage.feeds_replayed_reducer = true;
        maps = run_stage(stage);
    }
    stage.kind = task.kind;
    stage.maps = &maps;
    stage.work.on_ending = on_replayed_ending;
    slots_set_spec(&crew->replaying, &stage.work, buffer_bytes(&step->spec_for_tasks));
    if (!crew->is_over) {
        announce(step, task);
        launch(&stage, true, (struct attempt_id){task.kind, task.first, 0}, task.splits);
    }
    while (!crew->is_over)
        crew_turn(crew);
    stage_products_free(&maps, &crew->space);
}
