/* A step's life: it waits for its input, has the files looked at, and runs under a scheduler of its
 * own. Any number run at once, and the pool shares the slots among them. */
#include "commit/holders.h"
#include "history/outline.h"
#include "master/state.h"
#include "shuffle/exchange.h"

struct step *master_step_numbered(struct master *master, uint32_t number)
{
    while (master->steps.count <= number) {
        struct step *step = calloc(1, sizeof *step);
        /* NOLINTNEXTLINE(bugprone-sizeof-expression) */
        if (!master_got_memory(master, step && ARRAY_PUSH(&master->steps, step))) {
            free(step);
            return NULL;
        }
        step->master = master;
        step->number = (uint32_t)master->steps.count - 1;
    }
    return master->steps.items[number];
}

void step_define(struct step *step, struct step_plan *plan)
{
    assert(step->state == STEP_IDLE && !step->maps);
    step->plan = *plan;
    *plan = (struct step_plan){0};
    step->maps = malloc(((size_t)step_spec(step)->maps + 1) * sizeof *step->maps);
    if (!master_got_memory(step->master, step->maps))
        return;
    for (uint32_t map = 0; map < step_spec(step)->maps; map++)
        step->maps[map] = (struct held_output){.holder = SCHED_NO_HOLDER};
    if (step->number != OUTPUT_STEP)
        dataset_define(step);
    if (!step->master->leader->out_of_memory)
        step_take_offers(step);
}

void step_activate(struct step *step)
{
    struct master *master = step->master;
    if (step->state != STEP_IDLE)
        return;
    step->state = STEP_WAITING;
    master->graph_changed = true;
    for (size_t i = 0; i < master->active.count; i++)
        if (master->active.items[i] == step)
            return;
    master_got_memory(master,
                      ARRAY_PUSH(&master->active, step)); /* NOLINT(bugprone-sizeof-expression) */
}

static void free_run(struct step *step)
{
    const uint32_t counts[] = {step_spec(step)->maps, step_spec(step)->reducers};
    for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++) {
        for (uint32_t task = 0; step->records[kind] && task < counts[kind]; task++)
            free(step->records[kind][task].last_failure);
        free(step->records[kind]);
        step->records[kind] = NULL;
    }
    job_state_free(&step->history);
    buffer_free(&step->checkpoints);
}

void step_stop(struct step *step)
{
    struct leader *leader = step->master->leader;
    step->state = STEP_IDLE;
    if (step->sched && !leader->out_of_memory)
        master_got_memory(step->master,
                          !pool_remove(leader->pool, step->sched, leader_now(leader)));
    leader->collectives_in_use &= !step->uses_collectives;
    step->sched = NULL;
    step->preparation = NULL;
    step->milestone = 0;
    step->said_maps_done = step->uses_collectives = false;
    step->master->graph_changed = true;
    free_run(step);
}

static void free_plan(struct step *step)
{
    step_plan_free(&step->plan);
    free(step->maps);
    free(step->dataset.partitions);
    step->maps = NULL;
    step->dataset = (struct held_dataset){0};
}

void step_forget(struct step *step)
{
    if (!step->plan.encoded.size)
        return;
    step_stop(step);
    step_end_on_ranks(step, false);
    if (step->number != OUTPUT_STEP)
        dataset_drop(step);
    free_plan(step);
}

void step_destroy(struct step *step)
{
    free_run(step);
    free_plan(step);
    free(step);
}

/* ---- Taking up what the log has ---- */

/* Skipped maps get another chance if the job now allows fewer, and so do parts that have gone. */
static void undo_stale_results(struct step *step, const struct file_action *findings,
                               uint32_t max_skipped)
{
    const struct job_state *history = step_history(step);
    const struct task_state *maps = history->tasks[TASK_MAP];
    uint32_t skipped = 0;
    for (uint32_t map = 0; map < history->task_counts[TASK_MAP]; map++)
        skipped += maps[map].state == TASK_SKIPPED;
    for (uint32_t map = 0; skipped > max_skipped && map < history->task_counts[TASK_MAP]; map++) {
        if (maps[map].state == TASK_SKIPPED) {
            step_redo_reducers(step, map);
            step_log(step, event_undo(TASK_MAP, map));
        }
    }
    enum task_kind kind = final_kind(step_spec(step)->reducers);
    for (size_t i = 0; i < findings->parts.count; i++) {
        const struct logged_part *part = &findings->parts.items[i];
        if (part->is_missing && history->tasks[kind][part->task].state == TASK_DONE)
            step_log(step, event_undo(kind, part->task));
    }
}

static void recall_log(struct step *step)
{
    const struct job_state *history = step_history(step);
    for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++) {
        for (uint32_t task = 0; task < history->task_counts[kind]; task++) {
            const struct task_state *logged = &history->tasks[kind][task];
            struct sched_event event = {
                .type = SCHED_RECALL_MAP, .attempt = {kind, task, 0}, .digests = &logged->digest};
            if (logged->state == TASK_SKIPPED)
                event.type = SCHED_RECALL_SKIP;
            else if (kind == final_kind(step_spec(step)->reducers))
                event.type = SCHED_RECALL_COMMIT;
            if (logged->state != TASK_UNFINISHED ||
                (event.type == SCHED_RECALL_MAP && logged->digest))
                step_schedule(step, event);
            if (kind == TASK_MAP && step->checkpoints.size && logged->checkpoint.epoch)
                step_schedule(step, (struct sched_event){SCHED_FIX_SPAN, .attempt.task = task,
                                                         .splits = logged->splits});
        }
    }
}

/* To its scheduler, a partition that is not wanted is as good as made. */
static void recall_unwanted(struct step *step, enum task_kind kind)
{
    json_t *wanted = json_array();
    for (uint32_t part = 0; part < step_partitions(step); part++) {
        if (!step->dataset.partitions[part].is_wanted)
            step_schedule(step,
                          (struct sched_event){SCHED_RECALL_COMMIT, .attempt = {kind, part, 0}});
        else
            master_got_memory(step->master, !json_array_append_new(wanted, json_integer(part)));
    }
    master_log(step->master,
               event_in_step(event_remake(wanted, step->run == RUN_RESTORE), step->number));
}

/* A run that only makes partitions again needs no digests of maps, since it checks theirs. */
static void offer_held_maps(struct step *step)
{
    uint64_t digests[MAX_SPAN];
    for (uint32_t map = 0; map < step_spec(step)->maps; map++) {
        struct held_output held = step->maps[map];
        const struct task_state *logged =
            step->run == RUN_WHOLE ? &step_history(step)->tasks[TASK_MAP][map] : NULL;
        if (held.holder == SCHED_NO_HOLDER || !held.splits ||
            (logged && logged->splits != held.splits))
            continue;
        for (uint32_t i = 0; logged && i < held.splits; i++)
            digests[i] = logged[i].digest;
        step_schedule(step, (struct sched_event){SCHED_MAP_OFFERED, .rank = held.holder,
                                                 .attempt.task = map, .splits = held.splits,
                                                 .digests = logged ? digests : NULL});
    }
}

/* ---- Starting ---- */

static const char *choose_exchange(struct step *step)
{
    struct leader *leader = step->master->leader;
    const char *wanted = master_settings(step->master)->shuffle;
    if (!strcmp(wanted, PULL_EXCHANGE) || step->run != RUN_WHOLE || leader->collectives_in_use ||
        leader->collectives_broken || leader->cluster.lost)
        return PULL_EXCHANGE;
    leader->collectives_in_use = step->uses_collectives = true;
    return wanted;
}

static void log_graph(struct step *step, const char *exchange)
{
    const struct settings *settings = master_settings(step->master);
    const struct job_spec *spec = step_spec(step);
    const struct job_plan *plan = &step->plan.plan;
    const char *name = step->number == OUTPUT_STEP && *spec->driver ? spec->driver : spec->name;
    const char *shuffle =
        edge_kind_name(spec->unsorted ? EDGE_UNSORTED_SHUFFLE : EDGE_SORTED_SHUFFLE);
    if (!step_history(step)->name || (step_history(step)->is_redone && *spec->driver) ||
        spec->records_itself) {
        json_t *job =
            event_job(name, plan->fingerprint, spec->maps, spec->reducers, plan->input_bytes);
        job = event_with_edges(job, edges_to_json(&spec->inputs), spec->reducers ? shuffle : NULL);
        job = spec->records_itself ? event_as_self_recording(job) : job;
        job = event_with_outline(
            job, outline_make(step_label(step), params_get(&spec->params, PARAM_STEP_OUTLINE)));
        step_log(step, event_with_chain(job, spec->driver));
    }
    step_log(step, event_options(exchange, settings->speculate[TASK_MAP], settings->rank_timeout));
    step_log(step, json_loadb(plan->widths.data, plan->widths.size, 0, NULL));
}

static void announce(struct step *step)
{
    struct master *master = step->master;
    const char *exchange = choose_exchange(step);
    if (step->run == RUN_WHOLE)
        log_graph(step, exchange);
    if (step->number != OUTPUT_STEP)
        dataset_hold(step);
    struct buffer order = master_order(master, ORDER_BEGIN_STEP, step->number);
    wire_put(&order, ++master->rounds);
    wire_put_string(&order, exchange);
    wire_put(&order, step->run == RUN_WHOLE);
    buffer_append(&order, step->plan.plan.spec.data, step->plan.plan.spec.size);
    master_send(master, EVERY_RANK, &order);
}

/* Each map does best on a rank with blocks of its split, or with its partition. NULL if
 * none has. */
static int *find_holders(const struct step *step, const int *of_splits, uint32_t width)
{
    uint32_t maps = step_spec(step)->maps;
    int *holders =
        of_splits || step_reads_datasets(step) ? calloc(maps, width * sizeof *holders) : NULL;
    if (holders && of_splits)
        memcpy(holders, of_splits, (size_t)maps * width * sizeof *holders);
    for (uint32_t map = 0; holders && map < maps; map++)
        if (!of_splits || edge_of_map(&step_spec(step)->inputs, map)->step)
            holders[(size_t)map * width] = step_input_holder(step, map);
    return holders;
}

static bool add_scheduler(struct step *step, struct sched_config config, const int *split_holders)
{
    struct master *master = step->master;
    const struct settings *settings = master_settings(master);
    size_t ranks = (size_t)master_cluster(master)->world->size;
    struct sched_site *sites = split_holders ? calloc(ranks, sizeof *sites) : NULL;
    for (size_t peer = 0; sites && peer < ranks; peer++)
        sites[peer] = (struct sched_site){(uint32_t)master->leader->sites[peer].node,
                                          (uint32_t)master->leader->sites[peer].rack};
    config.sites = sites;
    config.wait_for_holders = split_holders;
    config.holders_per_map = split_holders ? HOLDERS_PER_SPLIT : 1;
    int *holders = find_holders(step, split_holders, config.holders_per_map);
    config.holders = holders;
    const uint32_t counts[] = {step_spec(step)->maps, step_spec(step)->reducers};
    for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++) {
        config.max_attempts[kind] = (uint32_t)settings->max_attempts[kind];
        config.speculate[kind] = settings->speculate[kind];
        step->records[kind] = calloc((size_t)counts[kind] + 1, sizeof(struct task_record));
    }
    struct pool_terms terms = master->job.terms;
    terms.most_slots = settings->most_slots;
    if (step->records[TASK_MAP] && step->records[TASK_REDUCE])
        step->sched = pool_add(master->leader->pool, &config, terms, step_act, step);
    free(holders);
    free(sites);
    return master_got_memory(master, step->sched);
}

/* Without reducers each map writes a part of its own, if the job has parts. A map over a partition
 * must wait for that one alone, and --explain shows each split by itself. */
static bool runs_in_spans(const struct step *step)
{
    return step->run != RUN_RESTORE &&
           (step_spec(step)->reducers || step_spec(step)->records_itself) &&
           !step_reads_datasets(step) && !params_is_on(&step_spec(step)->params, PARAM_EXPLAIN);
}

/* A span has one set of counters, and a query tells the rows of each input by themselves. */
static void keep_inputs_apart(struct step *step)
{
    const edge_list *edges = &step_spec(step)->inputs;
    for (size_t i = 0; i < edges->count; i++)
        if (edges->items[i].kind == EDGE_ONE_TO_ONE)
            step_schedule(step, (struct sched_event){SCHED_BOUND_SPAN,
                                                     .attempt.task = edges->items[i].first_map});
}

static void start(struct step *step, const struct file_action *findings)
{
    struct master *master = step->master;
    const struct job_spec *spec = step_spec(step);
    bool restores = step->run == RUN_RESTORE;
    struct sched_config config = {.maps = restores ? step_partitions(step) : spec->maps,
                                  .reducers = restores ? 0 : spec->reducers,
                                  .first_attempt = step->next_attempt,
                                  .saves_spans =
                                      step->number == OUTPUT_STEP && step->checkpoints.size};
    if (runs_in_spans(step))
        config.span_time = master_settings(master)->span_time;
    if (step->number == OUTPUT_STEP)
        config.max_skipped_maps =
            (uint32_t)(spec->maps * master_settings(master)->max_skipped_percent / 100);
    announce(step);
    if (master->leader->out_of_memory || !add_scheduler(step, config, findings->holders))
        return;
    step->state = STEP_RUNNING;
    if (config.span_time && step_label(step))
        keep_inputs_apart(step);
    if (step->run == RUN_WHOLE) {
        undo_stale_results(step, findings, config.max_skipped_maps);
        recall_log(step);
    } else {
        recall_unwanted(step, final_kind(config.reducers));
    }
    if (!restores)
        offer_held_maps(step);
    step_isolate_crashes(step);
    master_fire_due_faults(master);
    pool_hold(master->leader->pool);
    if (!master->leader->out_of_memory)
        master_got_memory(master,
                          !pool_start(master->leader->pool, step->sched, master_now(master)));
    step_review_input(step);
    master_got_memory(master, !pool_release(master->leader->pool));
}

static void list_logged_parts(const struct step *step, struct file_action *action)
{
    const struct job_spec *spec = step_spec(step);
    enum task_kind kind = final_kind(spec->reducers);
    for (uint32_t task = 0; task < step_history(step)->task_counts[kind]; task++) {
        const struct task_state *logged = &step_history(step)->tasks[kind][task];
        if (logged->state == TASK_DONE && job_keeps_part(spec, &logged->counters))
            master_got_memory(
                step->master,
                ARRAY_PUSH(&action->parts, (struct logged_part){task, job_part_name(spec, task),
                                                                .size = logged->part_size}));
    }
}

static void prepare(struct step *step)
{
    struct master *master = step->master;
    const struct job_plan *plan = &step->plan.plan;
    struct file_action action = {FILE_PREPARE, .ranks = master_cluster(master)->world->size};
    if (step->number != OUTPUT_STEP) {
        chain_choose_saves(step, &action.path);
    } else {
        list_logged_parts(step, &action);
        if (step_spec(step)->reducers)
            buffer_append(&step->checkpoints, master->checkpoints.data, master->checkpoints.size);
    }
    master_got_memory(master, !step->checkpoints.failed);
    if (master->leader->sites && step->run != RUN_RESTORE && plan->splits.count) {
        wire_put(&action.splits, plan->splits.count);
        for (size_t i = 0; i < plan->splits.count; i++)
            wire_put_bytes(&action.splits, plan->splits.items[i]);
    }
    if (action.path.size || action.parts.count || action.splits.size || !master->writes_log) {
        step->state = STEP_PREPARING;
        step->preparation = master_issue(master, action);
    } else {
        master_got_memory(master, !action.path.failed);
        start(step, &action);
    }
}

/* Its parts are not made again, since a script may have moved them on purpose. */
static void accept_finished_output(struct master *master, const struct file_action *findings)
{
    uint32_t missing = 0;
    for (size_t i = 0; i < findings->parts.count; i++)
        missing += findings->parts.items[i].is_missing;
    struct error note;
    const struct job_spec *spec = step_spec(master->steps.items[OUTPUT_STEP]);
    if (missing && !job_makes_single_file(spec) && !job_writes_elsewhere(&spec->params) &&
        error_set(&note, "%u of its parts have been moved or changed since", missing))
        master_log(master, event_note(note.message));
    master_commit(master);
}

void master_on_prepared(struct master *master, const struct file_action *action)
{
    if (!master->writes_log) {
        accept_finished_output(master, action);
        return;
    }
    for (size_t i = 0; i < master->active.count; i++) {
        struct step *step = master->active.items[i];
        if (step->preparation == action) {
            step->preparation = NULL;
            start(step, action);
        }
    }
}

/* ---- The graph ---- */

static void advance(struct step *step)
{
    if (step->state == STEP_WAITING && step_obtain_input(step))
        prepare(step);
    else if (step->state == STEP_RUNNING)
        step_review_input(step);
    else if (step->state == STEP_DONE || step->state == STEP_SPOILED)
        chain_end_step(step);
}

/* The pool is held, so that no map starts in the hope of a partition that has just been dropped. */
void master_advance_graph(struct master *master)
{
    struct leader *leader = master->leader;
    if (!master->graph_changed)
        return;
    pool_hold(leader->pool);
    while (master->graph_changed && master->state == MASTER_RUNNING && !leader->out_of_memory) {
        master->graph_changed = false;
        for (size_t i = 0; i < master->active.count; i++)
            if (master->state == MASTER_RUNNING && !leader->out_of_memory)
                advance(master->active.items[i]);
        if (master->state == MASTER_RUNNING && !leader->out_of_memory)
            chain_answer(master);
        size_t kept = 0;
        for (size_t i = 0; i < master->active.count; i++)
            if (master->active.items[i]->state != STEP_IDLE)
                master->active.items[kept++] = master->active.items[i];
        master->active.count = kept;
    }
    master_got_memory(master, !pool_release(leader->pool));
}
