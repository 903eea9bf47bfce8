/* Between a step's scheduler and the ranks: what it is told, and what is done on its word. */
#include "base/hash.h"
#include "history/side_inputs.h"
#include "master/state.h"

static const char *const kill_reasons[] = {
    [KILL_OUTRUN] = "another attempt finished first", [KILL_RANK_LOST] = "its rank was lost",
    [KILL_YIELD] = "its slot was needed for a map",   [KILL_INPUT_CHANGED] = "its input changed",
    [KILL_INPUT_LOST] = "its input was lost",         [KILL_JOB_ENDED] = "the job ended",
};

static const char *const localities[] = {[SCHED_SAME_RANK] = "rank",
                                         [SCHED_SAME_NODE] = "node",
                                         [SCHED_SAME_RACK] = "rack",
                                         [SCHED_OTHER_RACK] = "remote"};

static bool writes_part(const struct step *step, struct attempt_id attempt)
{
    return step->number == OUTPUT_STEP && attempt.kind == final_kind(step_spec(step)->reducers) &&
           !step_spec(step)->records_itself;
}

struct attempt_id step_attempt_for_sched(struct attempt_id attempt)
{
    attempt.kind = attempt.kind == TASK_RESTORE ? TASK_MAP : attempt.kind;
    return attempt;
}

/* ---- Launching ---- */

/* A runtime is slow to start, so it serves job after job, and is spared planning and finishing. */
static struct job_conditions conditions_for(const struct master *master, enum task_kind kind)
{
    const struct settings *settings = master_settings(master);
    faro_bytes runtime = kind < TASK_PLAN ? settings->request.runtime : FARO_EMPTY;
    return (struct job_conditions){settings->task_timeout,
                                   runtime.size ? hash_bytes(runtime) : master->job.family,
                                   master->job.directory, runtime};
}

void master_launch(struct master *master, uint32_t step, int rank, struct task_spec spec)
{
    const struct settings *settings = master_settings(master);
    spec.epoch = master->epoch;
    spec.conditions = conditions_for(master, spec.id.kind);
    spec.fan_in = (uint32_t)settings->fan_in;
    spec.syncs &= !settings->request.skips_sync;
    spec.checkpoints = spec.checkpoints ? spec.checkpoints : "";
    struct buffer order = master_order(master, ORDER_LAUNCH, step);
    task_spec_encode(&spec, &order);
    master_send(master, rank, &order);
}

static void log_start(struct step *step, const struct sched_action *action)
{
    json_t *event = event_start(action->attempt, action->rank, action->backup);
    event = event_with_splits(event, action->splits);
    struct buffer input = {0};
    if (action->attempt.kind == TASK_MAP)
        step_describe_input(step, action->attempt.task, 1, &input);
    step_log(step, input.size ? event_with_input(event, input.data, localities[action->locality])
                              : event);
    buffer_free(&input);
}

static void launch(struct step *step, const struct sched_action *action)
{
    struct attempt_id attempt = action->attempt;
    struct task_spec spec = {
        .id = attempt, .splits = action->splits, .inputs = action->inputs, .syncs = true};
    struct buffer later = {0}, partition = {0}, broadcast = {0};
    step->next_attempt = MAX(step->next_attempt, attempt.number + 1);
    if (attempt.kind == TASK_MAP) {
        step_place_input(step, attempt.task, EDGE_ONE_TO_ONE, &partition);
        step_place_input(step, attempt.task, EDGE_BROADCAST, &broadcast);
        spec.input = step->plan.plan.splits.items[attempt.task];
        for (uint32_t i = 1; i < action->splits; i++)
            wire_put_bytes(&later, step->plan.plan.splits.items[attempt.task + i]);
        spec.later_splits = buffer_bytes(&later);
        spec.partitions = buffer_bytes(&partition);
        spec.broadcast = buffer_bytes(&broadcast);
    } else if (attempt.kind == TASK_REDUCE && !step->said_maps_done) {
        step->said_maps_done = true;
        struct buffer order = master_order(step->master, ORDER_MAPS_DONE, step->number);
        master_send(step->master, EVERY_RANK, &order);
    }
    if (attempt.kind != TASK_RESTORE) {
        for (uint32_t i = 0; i < action->splits; i++)
            spec.was_interrupted |= step->records[attempt.kind][attempt.task + i].was_interrupted;
        spec.crash = step_should_crash(step, attempt);
        log_start(step, action);
    }
    if (step->number != OUTPUT_STEP) {
        chain_complete_task(step, &spec);
    } else if (step->checkpoints.size) {
        spec.checkpoints = step->checkpoints.data;
        const struct task_state *logged = &step_history(step)->tasks[attempt.kind][attempt.task];
        if (logged->splits == action->splits)
            spec.restore = logged->checkpoint;
    }
    master_got_memory(step->master, !later.failed && !partition.failed && !broadcast.failed);
    master_launch(step->master, step->number, action->rank, spec);
    buffer_free(&later);
    buffer_free(&partition);
    buffer_free(&broadcast);
}

/* ---- Cutting ---- */

static void order_cut(struct step *step, const struct sched_action *action)
{
    struct buffer order = master_order(step->master, ORDER_CUT, step->number);
    attempt_id_encode(action->attempt, &order);
    wire_put(&order, (uint64_t)(action->kept * PROGRESS_SCALE));
    master_send(step->master, action->rank, &order);
}

void step_on_cut(struct step *step, struct wire report)
{
    struct sched_event event = {SCHED_WAS_CUT, .attempt = attempt_id_decode(&report)};
    event.splits = (uint32_t)wire_get(&report);
    event.begun = (uint32_t)wire_get(&report);
    step_schedule(step, event);
}

/* ---- Endings ---- */

static void discard_part(struct step *step, struct attempt_id attempt)
{
    if (writes_part(step, attempt))
        master_issue(step->master, (struct file_action){FILE_DISCARD, .attempt = attempt});
}

static void note_interruption(struct step *step, const struct sched_action *action)
{
    struct attempt_id attempt = step_attempt_for_sched(action->attempt);
    for (uint32_t i = 0; step->run != RUN_RESTORE && i < action->splits; i++)
        step->records[attempt.kind][attempt.task + i].was_interrupted = true;
}

/* A job that is ending has no more to log, but its slots go to other jobs at once. */
static void kill_attempt(struct step *step, const struct sched_action *action)
{
    master_kill(step->master, step->number, action->rank, action->attempt);
    if (step->master->state != MASTER_RUNNING)
        return;
    json_t *event = event_kill(action->attempt, action->rank, kill_reasons[action->reason]);
    step_log(step, event_with_splits(event, action->splits));
    note_interruption(step, action);
    discard_part(step, action->attempt);
}

static void log_done(struct step *step, uint32_t splits)
{
    const struct reported_result *reported = step->master->reported;
    struct attempt_id attempt = reported->attempt;
    struct task_state outcome = reported->result.outcome;
    if (attempt.kind == TASK_RESTORE)
        return;
    if (reported->result.restored)
        outcome.counters = step_history(step)->tasks[attempt.kind][attempt.task].counters;
    if (splits > 1)
        outcome.digest = 0;
    json_t *event =
        event_done(attempt, reported->rank, &outcome, reported->result.restored, reported->printed);
    if (splits > 1)
        event = event_with_digests(event, reported->digests, splits);
    event = event_with_hot_key(event, &reported->result.hot_key);
    event = event_with_transcript(event, reported->result.transcript);
    step_log(step, event_with_facts(event, &reported->facts));

    master_show_printed(step->master, span_name(attempt, splits).text, reported->printed);
    for (uint32_t i = 0; i < splits; i++, attempt.task++)
        step_tell_of_recovery(step, attempt);
}

static void accept_map(struct step *step, const struct sched_action *action)
{
    if (!action->offered) {
        uint64_t digest = step->master->reported->result.outcome.digest;
        step_set_map_output(step, action->attempt.task,
                            (struct held_output){action->rank, digest, action->splits});
        log_done(step, action->splits);
    }
    step_serve(step, HOLDING_MAP_OUTPUT, action->rank, action->attempt, action->offered);
}

static void forget_map(struct step *step, const struct sched_action *action)
{
    step_set_map_output(step, action->attempt.task,
                        (struct held_output){SCHED_NO_HOLDER, .splits = action->splits});
    struct buffer order = master_order(step->master, ORDER_FORGET, step->number);
    wire_put(&order, action->attempt.task);
    master_send(step->master, action->rank, &order);
}

/* The line that says so goes with the action, and is written only if the part is published. */
static void publish_part(struct step *step, struct attempt_id attempt)
{
    struct master *master = step->master;
    const struct counters *counters = &master->reported->result.outcome.counters;
    struct file_action action = {FILE_PUBLISH, .attempt = attempt,
                                 .has_part = job_keeps_part(step_spec(step), counters)};
    buffer_printf(&action.path, "%s", job_part_name(step_spec(step), attempt.task).text);
    master_write_log(master, LOG_WRITTEN);
    log_done(step, 1);
    master_issue(master, action);
}

static void commit(struct step *step, const struct sched_action *action)
{
    struct held_output output = {action->rank, step->master->reported->result.outcome.digest, 1};
    if (step_spec(step)->records_itself) {
        log_done(step, action->splits);
    } else if (step->number == OUTPUT_STEP) {
        publish_part(step, action->attempt);
    } else {
        log_done(step, 1);
        dataset_add(step, action->attempt, output);
    }
}

/* Synced, because a successor that missed this would keep parts made from the old output. */
void step_redo_reducers(struct step *step, uint32_t changed_map)
{
    if (step_history(step)->finished[TASK_REDUCE])
        master_notice(step->master,
                      "the output of map %u is not what it was, so the reducers start again",
                      changed_map);
    step_log(step, event_redo_reducers(changed_map));
    master_write_log(step->master, LOG_SYNCED);
}

static void refetch(struct step *step)
{
    step->master->leader->collectives_broken |= step->uses_collectives;
    struct buffer order = master_order(step->master, ORDER_REFETCH, step->number);
    wire_put(&order, ++step->master->rounds);
    master_send(step->master, EVERY_RANK, &order);
}

void step_act(void *context, const struct sched_action *given)
{
    struct step *step = context;
    struct sched_action action = *given;
    bool is_output = step->number == OUTPUT_STEP;
    if (step->master->leader->out_of_memory)
        return;
    if (step->run == RUN_RESTORE)
        action.attempt.kind = TASK_RESTORE;
    /* Until its scheduler is removed, a spoiled step's attempts must still add up in the log. */
    bool ends_attempt = action.type == SCHED_KILL || action.type == SCHED_ACCEPT_MAP;
    if (step->master->state == MASTER_RUNNING ? step->state != STEP_RUNNING && !ends_attempt
                                              : action.type != SCHED_KILL)
        return;
    switch (action.type) {
    case SCHED_LAUNCH:
        launch(step, &action);
        break;
    case SCHED_CUT:
        order_cut(step, &action);
        break;
    case SCHED_SHORTENED:
        step_log(step, event_cut(action.attempt, action.rank, action.splits, action.freed,
                                 localities[action.locality]));
        break;
    case SCHED_KILL:
        kill_attempt(step, &action);
        break;
    case SCHED_ACCEPT_MAP:
        accept_map(step, &action);
        break;
    case SCHED_FORGET_MAP:
        forget_map(step, &action);
        break;
    case SCHED_COMMIT:
        commit(step, &action);
        break;
    case SCHED_ATTEMPT_FAILED:
        step_note_failure(step, action.splits);
        note_interruption(step, &action);
        discard_part(step, action.attempt);
        break;
    case SCHED_SKIP_MAP:
        step_skip_map(step, action.attempt);
        break;
    case SCHED_RANK_BANNED:
        step_note_ban(step, action.rank);
        break;
    case SCHED_MAP_BLOCKED:
        step->master->graph_changed = true;
        break;
    case SCHED_REFETCH:
        refetch(step);
        break;
    case SCHED_REDO_REDUCERS:
        if (is_output)
            step_redo_reducers(step, action.attempt.task);
        else
            step_end_run(step, STEP_SPOILED);
        break;
    case SCHED_JOB_SUCCEEDED:
        if (is_output)
            master_enter(step->master, MASTER_PUBLISHING);
        else
            step_end_run(step, STEP_DONE);
        break;
    case SCHED_JOB_FAILED:
        /* Making the partition again is the cure for a bad save. */
        if (step->run == RUN_RESTORE)
            step_end_run(step, STEP_SPOILED);
        else
            step_fail_job(step, action.attempt);
        break;
    }
}

/* ---- Results ---- */

static void check_side_inputs(struct master *master, faro_bytes described)
{
    const struct job_state *logged = master_history(master);
    json_t *event;
    for (faro_bytes rest = described; side_inputs_next_event(logged->side_inputs, &rest, &event);)
        master_log(master, event);
    const char *changed = side_inputs_find_change(logged->side_inputs, described);
    if (changed)
        master_abort(master, STATUS_FAILED,
                     "%s, which the job reads, has changed while it ran, so the output would mix "
                     "two versions of it; run the job again",
                     changed);
}

/* A checkpoint has only the digest of its whole span, so the log gives those of the splits. */
static void find_digests(const struct step *step, const struct reported_result *reported,
                         uint64_t *digests)
{
    const struct task_result *result = &reported->result;
    const struct job_state *logged = step_history(step);
    uint32_t first = reported->attempt.task;
    assert(result->splits <= MAX_SPAN);
    digests[0] = result->outcome.digest;
    for (uint32_t i = 0; !result->failed && result->splits > 1 && i < result->splits; i++) {
        assert(result->restored ? first + i < logged->task_counts[TASK_MAP]
                                : result->digests.size == result->splits * sizeof *digests);
        digests[i] = result->restored ? logged->tasks[TASK_MAP][first + i].digest
                                      : load64(result->digests.data + i * sizeof *digests);
    }
}

static void on_stage_result(struct step *step, struct reported_result *reported)
{
    struct master *master = step->master;
    const struct task_result *result = &reported->result;
    uint64_t digests[MAX_SPAN];
    find_digests(step, reported, digests);
    reported->digests = digests;
    /* Neither trying again nor skipping the task would help. */
    if (result->source_changed)
        master_abort(master, STATUS_FAILED, "%s", result->cause);
    else if (!result->failed)
        check_side_inputs(master, result->side_inputs);
    /* If this spoils the step, its scheduler must go before it launches anything more. */
    pool_hold(master->leader->pool);
    master->reported = reported;
    step_schedule(step, (struct sched_event){
                            .type = !result->failed                 ? SCHED_DONE
                                    : result->damaged_map == NO_MAP ? SCHED_FAILED
                                                                    : SCHED_INPUT_DAMAGED,
                            .attempt = step_attempt_for_sched(reported->attempt),
                            .splits = result->splits,
                            .digests = digests,
                            .permanent = result->permanent,
                            .damaged_map = result->damaged_map,
                        });
    master->reported = NULL;
    reported->digests = NULL;
    if (step->state == STEP_SPOILED)
        master_advance_graph(master);
    master_got_memory(master, !pool_release(master->leader->pool));
}

void master_on_result(struct master *master, const struct master_event *event)
{
    struct wire report = event->report;
    struct reported_result reported = {.attempt = attempt_id_decode(&report), .rank = event->peer};
    reported.printed = wire_get_string(&report);
    attempt_facts_decode(&reported.facts, &report);
    task_result_decode(&reported.result, &report);
    if (attempt_equal(reported.attempt, master->planner) && master->state <= MASTER_RUNNING)
        master_on_planned(master, &reported);
    else if (attempt_equal(reported.attempt, master->finisher) && master->state == MASTER_FINISHING)
        master_on_finished(master, &reported);
    else if (reported.attempt.kind < TASK_PLAN && master->state == MASTER_RUNNING &&
             event->step < master->steps.count)
        on_stage_result(master->steps.items[event->step], &reported);
    counters_free(&reported.result.outcome.counters);
}
