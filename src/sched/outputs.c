#include "sched/outputs.h"

/* Reducers that saw different outputs of one map could lose or double its records. */
static void redo_reducers(struct sched *sched, const struct task *changed)
{
    sched_kill_all(sched, TASK_REDUCE, KILL_INPUT_CHANGED);
    while (sched->committed.last)
        sched_set_state(sched, task_at(sched->committed.last), TASK_PENDING);
    sched_emit(sched, (struct sched_action){.type = SCHED_REDO_REDUCERS,
                                            .attempt = {TASK_MAP, changed->index, 0}});
    sched_emit(sched, (struct sched_action){.type = SCHED_REFETCH});
}

void sched_accept_map(struct sched *sched, struct sched_action action, uint64_t digest)
{
    struct task *map = &sched->phases[TASK_MAP].tasks[action.attempt.task];
    if (map->has_digest && map->digest != digest)
        redo_reducers(sched, map);
    map->has_digest = true;
    map->digest = digest;
    map->holder = &sched->ranks[action.rank];
    sched_set_state(sched, map, TASK_FINISHED);
    list_move_to_back(&map->holder->outputs, &map->link);
    sched_emit(sched, action);
}

void sched_skip_map(struct sched *sched, struct sched_action action)
{
    struct task *map = &sched->phases[TASK_MAP].tasks[action.attempt.task];
    if (map->has_digest)
        redo_reducers(sched, map);
    sched_set_state(sched, map, TASK_SKIPPED);
    sched_emit(sched, action);
}

void sched_consider_offer(struct sched *sched, struct task *map, const struct rank *rank,
                          uint64_t digest)
{
    bool wanted = map->state == TASK_PENDING || map->state == TASK_FORGOTTEN;
    if (!sched->config.reducers || !wanted || (map->has_digest && map->digest != digest))
        return;
    struct sched_action action = {.type = SCHED_ACCEPT_MAP,
                                  .rank = rank->index,
                                  .attempt = {TASK_MAP, map->index, 0},
                                  .offered = true};
    sched_accept_map(sched, action, digest);
}

static void forget(struct sched *sched, struct task *map)
{
    sched_set_state(sched, map, TASK_FORGOTTEN);
    list_move_to_back(&sched->forgotten, &map->link);
    sched_emit(sched, (struct sched_action){.type = SCHED_FORGET_MAP,
                                            .rank = map->holder->index,
                                            .attempt = {TASK_MAP, map->index, 0}});
    map->holder = NULL;
}

void sched_forget_outputs(struct sched *sched, struct rank *rank)
{
    while (rank->outputs.first)
        forget(sched, task_at(rank->outputs.first));
}

/* The damage may be in the original or in any copy, so all of them go. */
void sched_discard_damaged(struct sched *sched, uint32_t map)
{
    struct phase *maps = &sched->phases[TASK_MAP];
    sched_kill_all(sched, TASK_REDUCE, KILL_INPUT_CHANGED);
    if (map < maps->count && maps->tasks[map].holder)
        forget(sched, &maps->tasks[map]);
    sched_emit(sched, (struct sched_action){.type = SCHED_REFETCH});
}

void sched_rerun_needed_maps(struct sched *sched)
{
    struct phase *reducers = &sched->phases[TASK_REDUCE];
    uint32_t provided_for = reducers->in_state[TASK_FINISHED] + sched->reducers_with_input;
    if (!sched->forgotten.count || provided_for == reducers->count)
        return;
    while (sched->forgotten.last)
        sched_set_state(sched, task_at(sched->forgotten.last), TASK_PENDING);
    for (struct link *link = reducers->running.last; link;) {
        struct attempt *attempt = running_at(link);
        link = link->previous;
        if (!attempt->has_input)
            sched_kill(sched, attempt, KILL_YIELD);
    }
}
