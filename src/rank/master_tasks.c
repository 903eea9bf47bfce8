/* Between the scheduler and the world: what it is told, and what is done on its word. */
#include "commit/commit.h"
#include "history/events.h"
#include "history/side_inputs.h"
#include "rank/holders.h"
#include "rank/master_state.h"

#include <stdio.h>

#define RANGES_NAMED 3

static const char *const kill_reasons[] = {
    [KILL_OUTRUN] = "another attempt finished first",
    [KILL_RANK_LOST] = "its rank was lost",
    [KILL_YIELD] = "its slot was needed for a map",
    [KILL_INPUT_CHANGED] = "its input changed",
    [KILL_JOB_ENDED] = "the job ended",
};

static struct task_record *record_of(const struct master *master, struct attempt_id attempt)
{
    return &master->records[attempt.kind][attempt.task];
}

static void order_with_attempt(struct master *master, enum message_type type,
                               const struct sched_action *action)
{
    struct buffer order = master_order(master, type);
    attempt_id_encode(action->attempt, &order);
    wire_put(&order, action->offered);
    message_send(master->rank, action->rank, &order);
}

static void order_everyone(struct master *master, enum message_type type)
{
    struct buffer order = master_order(master, type);
    message_broadcast(master->rank, &order);
}

static void log_start(struct master *master, const struct sched_action *action, faro_bytes split)
{
    static const char *const localities[] = {[SCHED_SAME_RANK] = "rank",
                                             [SCHED_SAME_NODE] = "node",
                                             [SCHED_SAME_RACK] = "rack",
                                             [SCHED_OTHER_RACK] = "remote"};
    json_t *event = event_start(action->attempt, action->rank, action->backup);
    struct buffer input = {0};
    split_describe(split, 1, &input);
    master_log(master, input.size
                           ? event_with_input(event, input.data, localities[action->locality])
                           : event);
    buffer_free(&input);
}

static void launch(struct master *master, const struct sched_action *action)
{
    struct attempt_id attempt = action->attempt;
    struct task_spec spec = {
        .id = attempt,
        .epoch = master->tenure.epoch,
        .split = attempt.kind == TASK_MAP ? master->plan.splits.items[attempt.task] : FARO_EMPTY,
        .inputs = action->inputs,
        .fan_in = (uint32_t)master->job.settings->fan_in,
        .checkpoints = buffer_text(&master->checkpoints),
        .syncs = !master->job.settings->request.skips_sync,
        .crash = master_should_crash(master, attempt),
    };
    if (master->checkpoints.size)
        spec.restore = master_job(master)->tasks[attempt.kind][attempt.task].checkpoint;
    if (master->root->chain)
        chain_complete_task(master->root->chain, master, &spec);
    if (attempt.kind == TASK_REDUCE && !master->said_maps_done) {
        master->said_maps_done = true;
        order_everyone(master, ORDER_MAPS_DONE);
    }
    log_start(master, action, spec.split);
    struct buffer order = master_order(master, ORDER_LAUNCH);
    task_spec_encode(&spec, &order);
    message_send(master->rank, action->rank, &order);
}

static void discard_part(const struct master *master, struct attempt_id attempt)
{
    if (attempt.kind == final_kind(master->spec.reducers) && !master->spec.step)
        output_discard_part(master->spec.output, master->tenure.epoch, attempt);
}

static bool log_done(struct master *master)
{
    struct reported_result *reported = master->reported;
    struct attempt_id attempt = reported->attempt;
    struct task_state outcome = reported->result.outcome;
    if (reported->result.restored)
        outcome.counters = master_job(master)->tasks[attempt.kind][attempt.task].counters;
    json_t *event =
        event_done(attempt, reported->rank, &outcome, reported->result.restored, reported->printed);
    event = event_with_transcript(event, reported->result.transcript);
    if (!master_log(master, event_with_facts(event, &reported->facts)))
        return false;

    char name[32];
    snprintf(name, sizeof name, "%s %u", task_kind_name(attempt.kind), attempt.task);
    if (*reported->printed)
        master->job.observer->printed(master->job.observer, name, reported->printed);
    /* A failure is told only now, so that a job which fails for good has one message. */
    struct task_record *record = record_of(master, attempt);
    if (record->last_failure)
        master_notice(master, "%s succeeded on rank %d after it failed %s", name, reported->rank,
                      record->last_failure);
    free(record->last_failure);
    record->last_failure = NULL;
    return true;
}

/* The file comes first: the log must never promise a part that is not there. */
static void commit(struct master *master, struct attempt_id attempt)
{
    struct error error;
    bool keeps = job_keeps_part(&master->spec, &master->reported->result.outcome.counters);
    if ((keeps ? output_publish_part
               : output_retract_part)(master->spec.output, master->tenure.epoch, attempt,
                                      job_part_name(&master->spec, attempt.task).text, &error))
        master_fail(master, &error);
    else
        log_done(master);
}

/* A step's part stays where it was made. */
static void keep(struct master *master, const struct sched_action *action)
{
    struct buffer order = job_message_begin(master->rank, ORDER_ACCEPT,
                                            (struct job_tag){KEPT_SHARE(master->job.number), 0});
    attempt_id_encode(action->attempt, &order);
    wire_put(&order, false);
    message_send(master->rank, action->rank, &order);
    chain_note_part(master->root->chain, action->attempt.task, action->rank);
    log_done(master);
}

static void note_failure(struct master *master)
{
    const struct reported_result *reported = master->reported;
    struct task_record *record = record_of(master, reported->attempt);
    json_t *event =
        event_fail(reported->attempt, reported->rank, reported->result.cause, reported->printed);
    master_log(master, event_with_facts(event, &reported->facts));
    record->failures++;
    free(record->last_failure);
    if (asprintf(&record->last_failure, "on rank %d (%s): %s", reported->rank,
                 master->rank->world.peers[reported->rank].host, reported->result.cause) < 0)
        record->last_failure = NULL;
    discard_part(master, reported->attempt);
}

static const char *last_failure(const struct master *master, struct attempt_id attempt)
{
    const char *failure = record_of(master, attempt)->last_failure;
    return failure ? failure : "for a cause that was lost";
}

static void skip_map(struct master *master, struct attempt_id attempt)
{
    struct buffer input = {0};
    split_describe(master->plan.splits.items[attempt.task], SIZE_MAX, &input);
    master_log(master, input.failed ? NULL
                                    : event_skip(attempt.task, buffer_text(&input),
                                                 last_failure(master, attempt)));
    buffer_free(&input);
}

static void fail_for_task(struct master *master, struct attempt_id attempt)
{
    struct buffer text = {0};
    uint32_t failures = record_of(master, attempt)->failures;
    buffer_printf(&text, "%s %u failed ", task_kind_name(attempt.kind), attempt.task);
    if (failures > 1)
        buffer_printf(&text, "%u times, last ", failures);
    buffer_printf(&text, "%s", last_failure(master, attempt));
    if (attempt.kind == TASK_MAP) {
        buffer_printf(&text, "\nits input: ");
        split_describe(master->plan.splits.items[attempt.task], RANGES_NAMED, &text);
    }
    const struct reported_result *reported = master->reported;
    if (reported && attempt_equal(reported->attempt, attempt) && *reported->printed)
        buffer_printf(&text, PRINTED_LABEL "%s", reported->printed);
    master_decide(master, STATUS_FAILED, "%s", buffer_text(&text));
    buffer_free(&text);
}

/* Synced, because a successor that missed this would keep parts made from the old output. */
static void redo_reducers(struct master *master, uint32_t changed_map)
{
    struct error error;
    if (master_job(master)->finished[TASK_REDUCE])
        master_notice(master,
                      "the output of map %u is not what it was, so the reducers start again",
                      changed_map);
    if (master_log(master, event_redo_reducers(changed_map)) &&
        event_log_sync(&master->tenure.log, &error))
        master_fail(master, &error);
}

static void forget_map(struct master *master, const struct sched_action *action)
{
    struct buffer order = master_order(master, ORDER_FORGET);
    wire_put(&order, action->attempt.task);
    message_send(master->rank, action->rank, &order);
}

static void act(void *context, const struct sched_action *action)
{
    struct master *master = context;
    if (master->decided)
        return;
    switch (action->type) {
    case SCHED_LAUNCH:
        launch(master, action);
        break;
    case SCHED_KILL:
        master_log(master, event_kill(action->attempt, action->rank, kill_reasons[action->reason]));
        order_with_attempt(master, ORDER_KILL, action);
        discard_part(master, action->attempt);
        break;
    case SCHED_ACCEPT_MAP:
        if (action->offered || log_done(master))
            order_with_attempt(master, ORDER_ACCEPT, action);
        break;
    case SCHED_FORGET_MAP:
        forget_map(master, action);
        break;
    case SCHED_COMMIT:
        if (master->spec.step)
            keep(master, action);
        else
            commit(master, action->attempt);
        break;
    case SCHED_ATTEMPT_FAILED:
        note_failure(master);
        break;
    case SCHED_SKIP_MAP:
        skip_map(master, action->attempt);
        break;
    case SCHED_RANK_BANNED:
        master_log(master, event_rank_banned(action->rank));
        master_notice(master, "rank %d on %s keeps failing tasks, and gets no more", action->rank,
                      master->rank->world.peers[action->rank].host);
        break;
    case SCHED_REFETCH:
        master->rank->leadership->collectives_broken |=
            master->rank->leadership->in_collectives == master;
        order_everyone(master, ORDER_REFETCH);
        break;
    case SCHED_REDO_REDUCERS:
        if (master->spec.step)
            master_decide(master, STATUS_STOPPED, "its input changed");
        else
            redo_reducers(master, action->attempt.task);
        break;
    case SCHED_JOB_SUCCEEDED:
        master_on_tasks_done(master);
        break;
    case SCHED_JOB_FAILED:
        fail_for_task(master, action->attempt);
        break;
    }
}

void master_step(struct master *master, struct sched_event event)
{
    if (master->sched && !master->decided)
        leader_step(master->rank->leadership, master->sched, event);
}

static void check_side_inputs(struct master *master, faro_bytes described)
{
    const struct job_state *job = master_job(master->root);
    json_t *event;
    for (faro_bytes rest = described; side_inputs_next_event(job->side_inputs, &rest, &event);)
        master_log(master->root, event);
    const char *changed = side_inputs_find_change(job->side_inputs, described);
    if (changed)
        master_decide(master, STATUS_FAILED,
                      "%s, which the job reads, has changed while it ran, so the output would mix "
                      "two versions of it; remove the output and run the job again",
                      changed);
}

void master_on_result(struct master *master, int peer, struct wire report)
{
    struct reported_result reported = {.attempt = attempt_id_decode(&report), .rank = peer};
    reported.printed = wire_get_string(&report);
    attempt_facts_decode(&reported.facts, &report);
    task_result_decode(&reported.result, &report);
    const struct task_result *result = &reported.result;
    master->reported = &reported;
    /* Neither trying again nor skipping the task would help. */
    if (result->source_changed)
        master_decide(master, STATUS_FAILED, "%s", result->cause);
    else if (!result->failed && !master->decided)
        check_side_inputs(master, result->side_inputs);
    master_step(master, (struct sched_event){
                            .type = !result->failed                 ? SCHED_DONE
                                    : result->damaged_map == NO_MAP ? SCHED_FAILED
                                                                    : SCHED_INPUT_DAMAGED,
                            .attempt = reported.attempt,
                            .digest = result->outcome.digest,
                            .permanent = result->permanent,
                            .damaged_map = result->damaged_map,
                        });
    master->reported = NULL;
    counters_free(&reported.result.outcome.counters);
}

bool master_lacks_part(const struct master *master, uint32_t task)
{
    const struct task_state *logged =
        &master_job(master)->tasks[final_kind(master->spec.reducers)][task];
    return logged->state == TASK_DONE && job_keeps_part(&master->spec, &logged->counters) &&
           !output_has_part(master->spec.output, job_part_name(&master->spec, task).text,
                            logged->part_size);
}

/* Skipped maps get another chance if the job now allows fewer, and so do parts that have gone. */
static void undo_stale_results(struct master *master, uint32_t max_skipped)
{
    const struct job_state *job = master_job(master);
    uint32_t skipped = 0;
    for (uint32_t map = 0; map < job->task_counts[TASK_MAP]; map++)
        skipped += job->tasks[TASK_MAP][map].state == TASK_SKIPPED;
    for (uint32_t map = 0; skipped > max_skipped && map < job->task_counts[TASK_MAP]; map++) {
        if (job->tasks[TASK_MAP][map].state == TASK_SKIPPED) {
            redo_reducers(master, map);
            master_log(master, event_undo(TASK_MAP, map));
        }
    }
    enum task_kind kind = final_kind(master->spec.reducers);
    for (uint32_t task = 0; task < job->task_counts[kind]; task++)
        if (master_lacks_part(master, task))
            master_log(master, event_undo(kind, task));
}

static void recall(struct master *master, enum task_kind kind)
{
    const struct job_state *job = master_job(master);
    for (uint32_t task = 0; task < job->task_counts[kind]; task++) {
        const struct task_state *logged = &job->tasks[kind][task];
        if (logged->state != TASK_UNFINISHED)
            master_step(master, (struct sched_event){
                                    .type = logged->state == TASK_SKIPPED ? SCHED_RECALL_SKIP
                                            : kind == final_kind(master->spec.reducers)
                                                ? SCHED_RECALL_COMMIT
                                                : SCHED_RECALL_MAP,
                                    .attempt = {kind, task, 0},
                                    .digest = logged->digest,
                                });
    }
}

void master_begin_scheduling(struct master *master)
{
    const struct settings *settings = master->job.settings;
    struct sched_config config = {
        .maps = master->spec.maps,
        .reducers = master->spec.reducers,
        .ranks = master->rank->world.size,
        .max_skipped_maps = (uint32_t)(master->spec.maps * settings->max_skipped_percent / 100),
    };
    struct holders holders = {0};
    if (master->spec.step)
        config.max_skipped_maps = 0;
    if (master->spec.input.step) {
        config.holders = chain_holders(master->root->chain, master->spec.input.step);
        config.holders_per_map = 1;
        config.wait_for_holders = false;
    } else {
        holders_find(&holders, master->rank, &master->plan, &config);
    }
    for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++) {
        config.max_attempts[kind] = (uint32_t)settings->max_attempts[kind];
        config.speculate[kind] = settings->speculate[kind];
        master->records[kind] =
            calloc((size_t)master_job(master)->task_counts[kind] + 1, sizeof(struct task_record));
    }
    if (master->records[TASK_MAP] && master->records[TASK_REDUCE])
        master->sched =
            pool_add(master->rank->leadership->pool, &config, master->job.terms, act, master);
    holders_free(&holders);
    if (!master->sched)
        master_decide(master, STATUS_FAILED, "the master is out of memory");
    undo_stale_results(master, config.max_skipped_maps);
    recall(master, TASK_MAP);
    recall(master, TASK_REDUCE);
}

void master_free_records(struct master *master)
{
    for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++) {
        for (uint32_t task = 0;
             master->records[kind] && task < master_job(master)->task_counts[kind]; task++)
            free(master->records[kind][task].last_failure);
        free(master->records[kind]);
        master->records[kind] = NULL;
    }
}
