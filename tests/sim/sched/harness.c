/* Feeds the scheduler, and passes its actions on. A restart replaces it with one that is only told
 * what to recall. How a master does that is for the simulator in the folder above. */
#include "world.h"

#include <stdio.h>

static const char *const event_names[] = {
    [SCHED_RECALL_MAP] = "recall map",
    [SCHED_RECALL_SKIP] = "recall skip",
    [SCHED_RECALL_COMMIT] = "recall commit",
    [SCHED_RANK_JOINED] = "joined",
    [SCHED_MAP_OFFERED] = "offered",
    [SCHED_RANK_LOST] = "lost",
    [SCHED_PROGRESS] = "progress",
    [SCHED_DONE] = "done",
    [SCHED_WAS_CUT] = "was cut",
    [SCHED_FAILED] = "failed",
    [SCHED_INPUT_DAMAGED] = "input damaged",
};

static const char *const action_names[] = {
    [SCHED_LAUNCH] = "-> launch",
    [SCHED_CUT] = "-> cut",
    [SCHED_SHORTENED] = "-> shortened",
    [SCHED_KILL] = "-> kill",
    [SCHED_ACCEPT_MAP] = "-> accept",
    [SCHED_FORGET_MAP] = "-> forget",
    [SCHED_COMMIT] = "-> commit",
    [SCHED_ATTEMPT_FAILED] = "-> count failure",
    [SCHED_SKIP_MAP] = "-> skip",
    [SCHED_RANK_BANNED] = "-> ban",
    [SCHED_REFETCH] = "-> refetch",
    [SCHED_REDO_REDUCERS] = "-> redo reducers",
    [SCHED_JOB_SUCCEEDED] = "-> job succeeded",
    [SCHED_JOB_FAILED] = "-> job failed",
};

static void trace(const struct world *world, const char *name, int rank, struct attempt_id attempt,
                  uint32_t splits)
{
    if (world->trace)
        fprintf(stderr, "%9.3f s  scheduler %u  %-18s rank %d  %s %u.%u, %u long\n",
                (double)world->now / SECOND, world->epoch, name, rank, task_kind_name(attempt.kind),
                attempt.task, attempt.number, MAX(splits, 1));
}

static void log_action(struct world *world, const struct sched_action *action)
{
    struct job_log *log = &world->log;
    uint32_t task = action->attempt.task;
    if (action->type == SCHED_ACCEPT_MAP) {
        memcpy(&log->digests[task], world->referee.event.digests,
               action->splits * sizeof *log->digests);
    } else if (action->type == SCHED_SKIP_MAP) {
        log->digests[task] = 0;
        log->skipped[task] = true;
    } else if (action->type == SCHED_COMMIT) {
        log->committed[task] = true;
        log->records_read[task] = *world->referee.event.digests;
    } else if (action->type == SCHED_REDO_REDUCERS) {
        memset(log->committed, 0, sizeof log->committed);
    }
}

static void send_action(struct world *world, const struct sched_action *action)
{
    for (int rank = 0; rank < world->scenario->config.ranks; rank++)
        if (rank == action->rank || action->type == SCHED_REFETCH)
            send_to_rank(world, (struct happening){
                                    .type = HAPPENING_ACTION, .rank = rank, .action = *action});
}

static void add_to_history(struct world *world, const struct sched_action *action)
{
    const int64_t facts[] = {world->now,           action->type,         action->rank,
                             action->attempt.kind, action->attempt.task, action->attempt.number,
                             action->splits};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        world->outcome.history =
            random_next(&(struct random){world->outcome.history ^ (uint64_t)facts[i]});
}

void harness_carry_out(void *context, const struct sched_action *action)
{
    struct world *world = context;
    if (world->actions_until_restart && !--world->actions_until_restart) {
        world->is_scheduling = false;
        post(world, world->now + world->scenario->rank_timeout,
             (struct happening){.type = HAPPENING_RESTART});
    }
    if (!world->is_scheduling)
        return;
    trace(world, action_names[action->type], action->rank, action->attempt, action->splits);
    referee_see_action(world, action);
    log_action(world, action);
    send_action(world, action);
    add_to_history(world, action);
    world->outcome.actions[action->type]++;
    world->outcome.succeeded = action->type == SCHED_JOB_SUCCEEDED;
    world->ended |= action->type == SCHED_JOB_SUCCEEDED || action->type == SCHED_JOB_FAILED;
}

void harness_handle(struct world *world, struct sched_event event)
{
    if (!world->is_scheduling)
        return;
    event.now = world->now;
    if (event.type != SCHED_TICK)
        trace(world, event_names[event.type], event.rank, event.attempt, event.splits);
    referee_see_event(world, &event);
    int status =
        world->pool ? pool_step(world->pool, world->job, &event) : sched_step(world->sched, &event);
    require(world, status == 0, "memory ran out");
    if (world->is_scheduling && !world->ended)
        referee_see_event_handled(world);
}

static void recall_log(struct world *world)
{
    const struct job_log *log = &world->log;
    enum task_kind committing = world->scenario->config.reducers ? TASK_REDUCE : TASK_MAP;
    for (uint32_t task = 0; task < MAX_TASKS; task++) {
        struct attempt_id map = {TASK_MAP, task, 0}, part = {committing, task, 0};
        if (log->digests[task])
            harness_handle(world, (struct sched_event){.type = SCHED_RECALL_MAP,
                                                       .attempt = map,
                                                       .digests = &log->digests[task]});
        if (log->skipped[task])
            harness_handle(world, (struct sched_event){.type = SCHED_RECALL_SKIP, .attempt = map});
        if (log->committed[task])
            harness_handle(world,
                           (struct sched_event){.type = SCHED_RECALL_COMMIT, .attempt = part});
    }
}

struct sched_config config_of(const struct scenario *scenario)
{
    struct sched_config config = scenario->config;
    config.sites = scenario->sites;
    config.holders = scenario->holders;
    return config;
}

void harness_retire(struct world *world)
{
    sched_destroy(world->sched);
    if (world->scenario->pooled)
        pool_destroy(world->pool);
}

void harness_restart(struct world *world)
{
    harness_retire(world);
    struct sched_config config = config_of(world->scenario);
    if (!world->scenario->pooled)
        world->sched = sched_create(&config, harness_carry_out, world);
    else if ((world->pool = pool_create(config.ranks, POOL_FAIR, NULL)))
        world->job =
            pool_add(world->pool, &config, (struct pool_terms){0}, harness_carry_out, world);
    if (!world->sched && !world->job)
        abort();
    world->epoch++;
    world->is_scheduling = true;
    world->referee = (struct referee){0};
    recall_log(world);
    if (world->pool && pool_start(world->pool, world->job, world->now))
        abort();
    for (int rank = 0; rank < world->scenario->config.ranks; rank++) {
        if (world->ranks[rank].given_up)
            harness_handle(world, (struct sched_event){.type = SCHED_RANK_LOST, .rank = rank});
        else
            send_to_rank(world, (struct happening){.type = HAPPENING_NEW_SCHEDULER, .rank = rank});
    }
}
