/* The master's side of a driver: its requests, and what follows when one of its steps ends. A step
 * that the log knows is answered from the log, so a driver that starts again soon catches up. */
#include "base/json_text.h"
#include "master/state.h"

/* Small output is always saved. Larger output is saved when losing it would cost this much time. */
#define SMALL_PARTITION (64 * KIB)
#define SAVE_INTERVAL (30 * SECOND)
#define MAX_REWINDS 8
/* Finished steps keep their maps' output in at most this fraction of the ranks' memory. */
#define MEMORY_PER_KEPT_BYTE 8

static json_t *logged(const struct step *step)
{
    return job_state_step(master_history(step->master), step->number);
}

/* ---- Requests ---- */

static void begin_chain(struct master *master)
{
    const struct settings *settings = master_settings(master);
    struct buffer *saves = &master->chain.saves;
    master->chain.saved_at = master_now(master);
    if (master_has_checkpoints(master))
        master_name_checkpoints(master, saves);
    else
        buffer_printf(saves, "%s/" LOG_DIRECTORY "/saved", settings->request.output);
    buffer_printf(saves, "-steps");
    master_got_memory(master, !saves->failed);
}

void chain_on_request(struct master *master, struct wire report)
{
    struct chain *chain = &master->chain;
    if (!attempt_equal(attempt_id_decode(&report), master->planner) ||
        master->state > MASTER_RUNNING)
        return;
    master_show_printed(master, NULL, wire_get_string(&report));
    enum driver_request type = (enum driver_request)wire_get(&report);
    uint32_t number = (uint32_t)wire_get(&report);
    if (type == DRIVER_START) {
        if (!chain->saves.size)
            begin_chain(master);
        chain->waits_after_start = number;
        master_propose(master, report.rest);
        return;
    }
    assert(number >= 1 && number <= chain->length);
    struct step *step = master->steps.items[number];
    if (type == DRIVER_RELEASE) {
        step->dataset.is_released = !step->changes;
        step->dataset.is_pinned = false;
        dataset_drop_if_unused(step);
        return;
    }
    chain->request = type == DRIVER_WAIT ? ASKS_TO_WAIT : ASKS_TO_FETCH;
    chain->asked_step = number;
    if (type == DRIVER_FETCH) {
        chain->asked_partition = (uint32_t)wire_get(&report);
        step->dataset.was_read = step->dataset.is_pinned = true;
    }
    master->graph_changed = true;
}

/* Frees the order. */
static void answer(struct master *master, struct buffer *order)
{
    master->chain.request = ASKS_NOTHING;
    master_send(master, master_cluster(master)->leader, order);
}

void chain_on_step_admitted(struct master *master, struct step *step)
{
    struct chain *chain = &master->chain;
    if (master->leader->out_of_memory)
        return;
    if (!master->writes_log) {
        master_commit(master);
        return;
    }
    assert(step->number == chain->length + 1);
    chain->length++;
    step->dataset.is_released = false;
    for (size_t i = 0; i < step_spec(step)->inputs.count; i++)
        master->steps.items[step_spec(step)->inputs.items[i].step]->dataset.is_pinned = false;
    if (!logged(step))
        step_activate(step);
    chain->request = ASKS_TO_WAIT;
    chain->asked_step = step->number;
    master->graph_changed = true;
    if (!chain->waits_after_start) {
        struct buffer order = master_order(master, ORDER_ANSWER, OUTPUT_STEP);
        answer(master, &order);
    }
}

static void describe_outcome(json_t *event, struct buffer *to)
{
    struct counters counters = {0};
    struct error ignored;
    json_t *sizes = json_object_get(event, "sizes");
    to->failed |= counters_from_json(&counters, json_object_get(event, "counters"), &ignored) != 0;
    wire_put(to, hash_field(event, "digest"));
    counters_encode(&counters, to);
    for (size_t part = 0; part < json_array_size(sizes); part++)
        wire_put(to, (uint64_t)json_integer_value(json_array_get(sizes, part)));
    counters_free(&counters);
}

/* A driver reads on, and each remaking of a partition may take all of the step's maps. So those
 * that follow a missing one are made along with it. */
static bool obtain_for_driver(struct step *step, uint32_t partition)
{
    if (dataset_obtain(step, partition))
        return true;
    for (uint32_t later = partition + 1; later < step_partitions(step); later++)
        dataset_obtain(step, later);
    return false;
}

void chain_answer(struct master *master)
{
    const struct chain *chain = &master->chain;
    if (chain->request == ASKS_NOTHING)
        return;
    struct step *step = master->steps.items[chain->asked_step];
    uint32_t partition = chain->asked_partition;
    if (chain->request == ASKS_TO_WAIT && logged(step)) {
        struct buffer order = master_order(master, ORDER_ANSWER, OUTPUT_STEP);
        describe_outcome(logged(step), &order);
        answer(master, &order);
    } else if (chain->request == ASKS_TO_FETCH && obtain_for_driver(step, partition)) {
        struct buffer order = master_order(master, ORDER_FETCH, OUTPUT_STEP);
        int holder = step->dataset.partitions[partition].output.holder;
        partition_place_encode((struct partition_place){step->number, partition, holder}, &order);
        answer(master, &order);
    }
}

void chain_rewind(struct master *master)
{
    master_kill(master, OUTPUT_STEP, master_cluster(master)->leader, master->planner);
    for (size_t i = 0; i < master->steps.count; i++)
        if (!logged(master->steps.items[i]))
            step_forget(master->steps.items[i]);
    step_plan_free(&master->proposal);
    counters_free(&master->driver_counters);
    master->chain.length = 0;
    master->chain.request = ASKS_NOTHING;
    master_plan(master);
}

/* ---- Saves ---- */

/* Large saves have a directory each, so that they can be removed. */
static void name_saves(const struct step *step, bool are_large, struct buffer *to)
{
    buffer_printf(to, are_large ? "%s/step-%u" : "%s/small",
                  buffer_text(&step->master->chain.saves), step->number);
}

void chain_choose_saves(struct step *step, struct buffer *to_make)
{
    struct master *master = step->master;
    struct chain *chain = &master->chain;
    if (step->run == RUN_RESTORE)
        name_saves(step, step->dataset.is_saved_large, &step->checkpoints);
    if (step->run != RUN_WHOLE)
        return;
    step->saves_all =
        master_has_checkpoints(master) || master_now(master) - chain->saved_at >= SAVE_INTERVAL;
    name_saves(step, step->saves_all, &step->checkpoints);
    if (step->saves_all || !chain->has_small_saves)
        name_saves(step, step->saves_all, to_make);
}

void chain_complete_task(const struct step *step, struct task_spec *spec)
{
    if (spec->id.kind == TASK_MAP && step_spec(step)->reducers)
        return;
    spec->checkpoints = buffer_text(&step->checkpoints);
    spec->saves_up_to = step->saves_all ? UINT64_MAX : SMALL_PARTITION;
    /* A sync would cost a quick step more than making its output again. */
    spec->syncs = step->saves_all;
    if (spec->id.kind == TASK_RESTORE)
        spec->restore = step_saved_place(logged(step), spec->id.task);
}

static void remove_old_saves(struct master *master, uint32_t latest)
{
    for (uint32_t number = 1; number < latest; number++) {
        struct step *old = master->steps.items[number];
        struct held_dataset *dataset = &old->dataset;
        if (!dataset->is_saved_large || !dataset->is_saved || !dataset->is_released ||
            dataset->was_read || old->state != STEP_IDLE)
            continue;
        struct buffer path = {0};
        dataset->is_saved = false;
        name_saves(old, true, &path);
        master_remove_tree(master, &path);
        buffer_free(&path);
    }
}

/* ---- A step's end ---- */

/* True if it has finished before, with other output. */
static bool log_step(struct step *step)
{
    struct master *master = step->master;
    json_t *earlier = logged(step);
    bool is_same =
        earlier && hash_field(earlier, "digest") == job_state_output_digest(&step->history);
    struct counters counters = {0};
    struct error error;
    if (job_state_counters(&step->history, &counters, &error))
        master_abort(master, STATUS_FAILED, "in step %u (%s), %s", step->number,
                     step_spec(step)->name, error.message);
    else
        master_log(master,
                   event_step(step->number, &step->history, &counters,
                              plan_fingerprint(&step->plan.plan), step->saves_all, is_same));
    counters_free(&counters);
    step->dataset.is_saved = json_object_get(logged(step), "saved");
    step->dataset.is_saved_large = step->saves_all;
    master->chain.has_small_saves |= !step->saves_all;
    if (step->dataset.is_saved) {
        master->chain.saved_at = master_now(master);
        remove_old_saves(master, step->number);
    }
    return earlier && !is_same;
}

/* A collective cannot be left half-way, so what it moved is not kept. */
static void decide_on_keeping_maps(struct step *step)
{
    const struct cluster *cluster = master_cluster(step->master);
    struct chain *chain = &step->master->chain;
    uint64_t memory = 0, bytes = 0;
    for (int peer = 0; peer < cluster->world->size; peer++)
        memory += cluster_has_lost(cluster, peer) ? 0 : cluster->members[peer].memory;
    for (uint32_t map = 0; map < step->history.task_counts[TASK_MAP]; map++)
        bytes += (uint64_t)step->history.tasks[TASK_MAP][map]
                     .counters.values[MAP_OUTPUT_MATERIALIZED_BYTES];
    if (!step_spec(step)->reducers || step->dataset.is_saved || step->uses_collectives ||
        chain->kept_bytes + bytes > memory / MEMORY_PER_KEPT_BYTE)
        return;
    step->dataset.keeps_maps = true;
    step->dataset.kept_bytes = bytes;
    chain->kept_bytes += bytes;
}

/* Later steps in the log came from other data, so the driver must take its way from here anew. */
static void rewind_after_change(struct master *master, uint32_t changed)
{
    master->chain.changed_step = changed;
    if (++master->steps.items[changed]->changes > MAX_REWINDS) {
        master_abort(
            master, STATUS_FAILED,
            "step %u gives other output each time that it runs; --checkpoint DIR would save it",
            changed);
        return;
    }
    master_notice(master, "the output of step %u is not what it was, so the later steps run again",
                  changed);
    chain_rewind(master);
}

void chain_end_step(struct step *step)
{
    struct master *master = step->master;
    struct held_dataset *dataset = &step->dataset;
    bool is_spoiled = step->state == STEP_SPOILED, has_changed = false;
    if (!is_spoiled && step->run == RUN_WHOLE) {
        has_changed = log_step(step);
        dataset->is_released &= !has_changed;
        decide_on_keeping_maps(step);
    }
    if (is_spoiled && step->run == RUN_RESTORE)
        dataset->is_saved = false;
    else
        dataset->has_digests = !is_spoiled;
    step_stop(step);

    if (is_spoiled || !dataset->keeps_maps)
        dataset_forget_maps(step);
    step_end_on_ranks(step, dataset->keeps_maps);
    if (is_spoiled) {
        step_activate(step);
        return;
    }
    /* Whoever still wants one that was lost at the last moment will say so again. */
    for (uint32_t i = 0; i < step_partitions(step); i++)
        dataset->partitions[i].is_wanted = false;
    dataset_drop_if_unused(step);
    for (size_t i = 0; i < step_spec(step)->inputs.count; i++)
        dataset_drop_if_unused(master->steps.items[step_spec(step)->inputs.items[i].step]);
    if (has_changed && master->state == MASTER_RUNNING)
        rewind_after_change(master, step->number);
}
