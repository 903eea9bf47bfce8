/* Which partitions the ranks hold, and which must be made.
 *
 * Nothing is made again until it is wanted. A map that must run wants its input, and a partition
 * that is wanted and not held wakes the step that made it, which wants its own input in turn. The
 * log has each partition's digest, so one that is made again alone can be shown to fit the others.
 * If it does not fit, the whole dataset is made again, and nobody reads it before that is in the
 * log. */
#include "base/json_text.h"
#include "master/state.h"

static struct step *source_of(const struct step *step, const struct edge *edge)
{
    assert(edge->step && (step->number == OUTPUT_STEP || edge->step < step->number));
    return step->master->steps.items[edge->step];
}

static bool is_readable(const struct step *step, uint32_t partition)
{
    return step->dataset.has_digests &&
           step->dataset.partitions[partition].output.holder != SCHED_NO_HOLDER;
}

static void set_holder(struct step *step, uint32_t partition, int holder)
{
    int *current = &step->dataset.partitions[partition].output.holder;
    step->dataset.held += (holder != SCHED_NO_HOLDER) - (*current != SCHED_NO_HOLDER);
    *current = holder;
    assert(step->dataset.held <= step_partitions(step));
}

/* ---- On the ranks ---- */

void dataset_define(struct step *step)
{
    struct held_dataset *dataset = &step->dataset;
    json_t *logged = job_state_step(master_history(step->master), step->number);
    json_t *digests = json_object_get(logged, "digests");
    dataset->partitions = calloc((size_t)step_partitions(step) + 1, sizeof *dataset->partitions);
    if (!master_got_memory(step->master, dataset->partitions))
        return;
    for (uint32_t i = 0; i < step_partitions(step); i++)
        dataset->partitions[i].output = (struct held_output){
            SCHED_NO_HOLDER, .digest = json_hash_value(json_array_get(digests, i))};
    dataset->has_digests = digests;
    dataset->is_saved = json_object_get(logged, "saved");
    dataset->is_saved_large = json_is_true(json_object_get(logged, "large"));
}

void dataset_hold(struct step *step)
{
    if (step->dataset.is_open)
        return;
    step->dataset.is_open = true;
    struct buffer order = master_order(step->master, ORDER_HOLD, step->number);
    wire_put(&order, ++step->master->rounds);
    wire_put(&order, step_spec(step)->layout);
    wire_put(&order, step_partitions(step));
    master_send(step->master, EVERY_RANK, &order);
}

void step_serve(struct step *step, enum holding holding, int rank, struct attempt_id attempt,
                bool was_offered)
{
    struct buffer order = master_order(step->master, ORDER_SERVE, step->number);
    wire_put(&order, holding);
    attempt_id_encode(attempt, &order);
    wire_put(&order, was_offered);
    master_send(step->master, rank, &order);
}

void dataset_add(struct step *step, struct attempt_id attempt, struct held_output output)
{
    struct partition *partition = &step->dataset.partitions[attempt.task];
    assert(partition->is_wanted && partition->output.holder == SCHED_NO_HOLDER);
    if (step->dataset.has_digests && output.digest != partition->output.digest) {
        step_end_run(step, STEP_SPOILED);
        return;
    }
    partition->is_wanted = false;
    partition->output.digest = output.digest;
    set_holder(step, attempt.task, output.holder);
    step_serve(step, HOLDING_DATASET, output.holder, attempt, false);
    step->master->graph_changed |= step->dataset.has_digests;
}

void dataset_forget_maps(struct step *step)
{
    step->master->chain.kept_bytes -= step->dataset.kept_bytes;
    step->dataset.kept_bytes = 0;
    step->dataset.keeps_maps = false;
    for (uint32_t map = 0; map < step_spec(step)->maps; map++)
        step->maps[map].holder = SCHED_NO_HOLDER;
}

void dataset_drop(struct step *step)
{
    if (!step->dataset.is_open)
        return;
    struct buffer order = master_order(step->master, ORDER_DROP, step->number);
    master_send(step->master, EVERY_RANK, &order);
    for (uint32_t i = 0; i < step_partitions(step); i++)
        set_holder(step, i, SCHED_NO_HOLDER);
    dataset_forget_maps(step);
    step->dataset.is_open = false;
    step->master->graph_changed = true;
}

void dataset_drop_if_unused(struct step *step)
{
    const struct master *master = step->master;
    bool is_used =
        !step->dataset.is_released || step->dataset.is_pinned || step->state != STEP_IDLE;
    for (size_t i = 0; !is_used && i < master->active.count; i++) {
        const struct step *reader = master->active.items[i];
        for (size_t e = 0; reader->state != STEP_IDLE && e < step_spec(reader)->inputs.count; e++)
            is_used |= step_spec(reader)->inputs.items[e].step == step->number;
    }
    if (!is_used)
        dataset_drop(step);
}

/* ---- What an earlier master left ---- */

void step_set_map_output(struct step *step, uint32_t first, struct held_output output)
{
    step->maps[first] = output;
    for (uint32_t i = 1; i < output.splits; i++)
        step->maps[first + i] = (struct held_output){.holder = output.holder};
}

static bool is_logged(const struct job_state *log, uint32_t first, struct held_output output)
{
    if (first >= log->task_counts[TASK_MAP] || log->tasks[TASK_MAP][first].splits != output.splits)
        return false;
    uint64_t digest = 0;
    for (uint32_t i = 0; i < output.splits; i++)
        digest = span_digest_add(digest, i, log->tasks[TASK_MAP][first + i].digest);
    return digest == output.digest;
}

/* A span of the output step counts only as the log has it. Any whole span will do for making a
 * partition again, since the partition's own digest is checked. */
static void take_map(struct step *step, uint32_t first, struct held_output output)
{
    if ((uint64_t)first + output.splits > step_spec(step)->maps ||
        (step->number == OUTPUT_STEP && !is_logged(master_history(step->master), first, output)))
        return;
    for (uint32_t i = 0; i < output.splits; i++)
        if (step->maps[first + i].holder != SCHED_NO_HOLDER)
            return;
    step_set_map_output(step, first, output);
    step->dataset.keeps_maps = true;
}

static void take_partition(struct step *step, uint32_t number, struct held_output output)
{
    if (number >= step_partitions(step) || is_readable(step, number) ||
        step->dataset.partitions[number].output.digest != output.digest)
        return;
    set_holder(step, number, output.holder);
    step_serve(step, HOLDING_DATASET, output.holder, (struct attempt_id){.task = number}, true);
}

static void take_offer(void *context, int peer, struct offer offer)
{
    struct step *step = context;
    if (step->number != OUTPUT_STEP)
        dataset_hold(step);
    if (offer.layout != step_spec(step)->layout ||
        (step->number != OUTPUT_STEP && !step->dataset.has_digests))
        return;
    while (offer.outputs.rest.size && !offer.outputs.failed) {
        uint32_t task = (uint32_t)wire_get(&offer.outputs);
        struct held_output output = {peer, .digest = wire_get(&offer.outputs)};
        uint32_t splits = (uint32_t)wire_get(&offer.outputs);
        output.splits = MAX(splits, 1);
        (offer.holding == HOLDING_DATASET ? take_partition : take_map)(step, task, output);
    }
}

void step_take_offers(struct step *step)
{
    struct master *master = step->master;
    leader_take_offers(master->leader, (struct step_tag){master->job.number, step->number},
                       take_offer, step);
}

/* ---- Wanting ---- */

static void want(struct step *step, uint32_t number)
{
    struct partition *partition = &step->dataset.partitions[number];
    if (partition->is_wanted || partition->output.holder != SCHED_NO_HOLDER)
        return;
    partition->is_wanted = true;
    step->master->graph_changed = true;
    step_schedule(step, (struct sched_event){SCHED_REDO_PART, .attempt.task = number});
}

bool dataset_obtain(struct step *step, uint32_t partition)
{
    if (is_readable(step, partition))
        return true;
    want(step, partition);
    step_activate(step);
    return false;
}

static bool has_input(const struct step *step, uint32_t map, bool obtains)
{
    const edge_list *edges = &step_spec(step)->inputs;
    bool has_all = true;
    for (const struct edge *edge = edges->items; edge < edges->items + edges->count; edge++) {
        struct partition_range range = edge_partitions_of_map(edge, map);
        struct step *source = range.past ? source_of(step, edge) : NULL;
        if (!source || (source->dataset.has_digests && source->dataset.held == edge->partitions))
            continue;
        for (uint32_t i = range.first; i < range.past; i++)
            has_all &= obtains ? dataset_obtain(source, i) : is_readable(source, i);
    }
    return has_all;
}

bool step_reads_datasets(const struct step *step)
{
    for (size_t i = 0; step->run != RUN_RESTORE && i < step_spec(step)->inputs.count; i++)
        if (step_spec(step)->inputs.items[i].step)
            return true;
    return false;
}

static bool wants_all(const struct step *step)
{
    for (uint32_t i = 0; i < step_partitions(step); i++)
        if (!step->dataset.partitions[i].is_wanted)
            return false;
    return true;
}

/* With nothing to fit in with, a run may as well be a whole one, which can be saved. */
static void choose_run(struct step *step)
{
    struct held_dataset *dataset = &step->dataset;
    if (!dataset->is_saved && !dataset->keeps_maps && wants_all(step))
        dataset->has_digests = false;
    step->run = dataset->is_saved ? RUN_RESTORE : dataset->has_digests ? RUN_REMAKE : RUN_WHOLE;
    if (dataset->has_digests)
        return;
    dataset_drop(step);
    for (uint32_t i = 0; i < step_partitions(step); i++)
        dataset->partitions[i].is_wanted = true;
}

/* As far as can be told before the scheduler knows. */
static bool must_run(const struct step *step, uint32_t map)
{
    const struct job_state *logged = master_history(step->master);
    enum task_kind final = final_kind(step_spec(step)->reducers);
    if (step->number == OUTPUT_STEP && logged->name &&
        (logged->finished[final] == step_partitions(step) ||
         (final == TASK_MAP && logged->tasks[TASK_MAP][map].state != TASK_UNFINISHED)))
        return false;
    if (final == TASK_REDUCE)
        return step->maps[map].holder == SCHED_NO_HOLDER;
    return step->number == OUTPUT_STEP || step->dataset.partitions[map].is_wanted;
}

bool step_obtain_input(struct step *step)
{
    if (step->number != OUTPUT_STEP)
        choose_run(step);
    if (!step_reads_datasets(step))
        return true;
    bool has_all = true;
    for (uint32_t map = 0; map < step_spec(step)->maps; map++)
        has_all &= !must_run(step, map) || has_input(step, map, true);
    return has_all;
}

/* A dataset that is made anew was dropped, with all copies of it. */
static bool reads_dropped_dataset(const struct step *step)
{
    const edge_list *edges = &step_spec(step)->inputs;
    for (const struct edge *edge = edges->items; edge < edges->items + edges->count; edge++)
        if (edge->step && !source_of(step, edge)->dataset.has_digests)
            return true;
    return false;
}

void step_review_input(struct step *step)
{
    if (!step_reads_datasets(step))
        return;
    bool copies_are_gone = reads_dropped_dataset(step);
    for (uint32_t map = 0; map < step_spec(step)->maps; map++) {
        step_schedule(step, (struct sched_event){
                                has_input(step, map, false) ? SCHED_INPUT_FOUND : SCHED_INPUT_LOST,
                                .rank = step_input_holder(step, map), .attempt.task = map,
                                .permanent = copies_are_gone});
        if (step->state == STEP_RUNNING && sched_is_blocked(pool_job_sched(step->sched), map))
            has_input(step, map, true);
    }
}

int step_input_holder(const struct step *step, uint32_t map)
{
    const struct edge *edge = edge_of_map(&step_spec(step)->inputs, map);
    return edge->step
               ? source_of(step, edge)->dataset.partitions[map - edge->first_map].output.holder
               : SCHED_NO_HOLDER;
}

void step_place_input(const struct step *step, uint32_t map, enum edge_kind kind, struct buffer *to)
{
    const edge_list *edges = &step_spec(step)->inputs;
    for (const struct edge *edge = edges->items; edge < edges->items + edges->count; edge++) {
        struct partition_range range = edge_partitions_of_map(edge, map);
        for (uint32_t i = range.first; edge->kind == kind && i < range.past; i++) {
            const struct step *source = source_of(step, edge);
            assert(is_readable(source, i));
            partition_place_encode(
                (struct partition_place){edge->step, i,
                                         source->dataset.partitions[i].output.holder},
                to);
        }
    }
}

/* ---- Losses ---- */

static void forget_rank(struct step *step, int peer)
{
    for (uint32_t map = 0; map < step_spec(step)->maps; map++)
        if (step->maps[map].holder == peer)
            step->maps[map].holder = SCHED_NO_HOLDER;
    for (uint32_t i = 0; step->dataset.held && i < step_partitions(step); i++) {
        if (step->dataset.partitions[i].output.holder != peer)
            continue;
        set_holder(step, i, SCHED_NO_HOLDER);
        /* Its shuffle is still there, so now is the cheapest time. */
        if (step->state == STEP_RUNNING && step->run == RUN_WHOLE)
            want(step, i);
    }
}

void datasets_on_rank_lost(struct master *master, int peer)
{
    for (size_t i = 0; i < master->steps.count; i++)
        forget_rank(master->steps.items[i], peer);
    master->graph_changed = true;
    master_advance_graph(master);
}
