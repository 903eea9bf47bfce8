#include "sched/outputs.h"

#include "sched/spans.h"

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

/* The first map of the span whose output is not what it was, or NULL. */
static const struct task *find_change(struct task_span span, const uint64_t *digests)
{
    for (uint32_t i = 0; digests && i < span.splits; i++)
        if (span.first[i].has_digest && span.first[i].digest != digests[i])
            return &span.first[i];
    return NULL;
}

void sched_accept_map(struct sched *sched, struct sched_action action, const uint64_t *digests)
{
    struct task_span span = {&sched->phases[TASK_MAP].tasks[action.attempt.task], action.splits};
    const struct task *changed = find_change(span, digests);
    if (changed)
        redo_reducers(sched, changed);
    for (uint32_t i = 0; i < span.splits; i++) {
        struct task *map = &span.first[i];
        if (digests) {
            map->has_digest = true;
            map->digest = digests[i];
        }
        map->holder = &sched->ranks[action.rank];
        map->output = span;
        sched_set_state(sched, map, TASK_FINISHED);
    }
    list_move_to_back(&span.first->holder->outputs, &span.first->link);
    (sched->config.saves_spans ? sched_fix_span : sched_bound_span)(sched, span);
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

void sched_consider_offer(struct sched *sched, struct task_span span, const struct rank *rank,
                          const uint64_t *digests)
{
    for (uint32_t i = 0; i < span.splits; i++)
        if (span.first[i].state != TASK_PENDING && span.first[i].state != TASK_FORGOTTEN)
            return;
    if (!sched->config.reducers || find_change(span, digests))
        return;
    struct sched_action action = {.type = SCHED_ACCEPT_MAP,
                                  .rank = rank->index,
                                  .attempt = {TASK_MAP, span.first->index, 0},
                                  .splits = span.splits,
                                  .offered = true};
    sched_accept_map(sched, action, digests);
}

static void forget(struct sched *sched, struct task_span output)
{
    struct sched_action action = {.type = SCHED_FORGET_MAP,
                                  .rank = output.first->holder->index,
                                  .attempt = {TASK_MAP, output.first->index, 0},
                                  .splits = output.splits};
    for (struct task *map = output.first; map < output.first + output.splits; map++) {
        sched_set_state(sched, map, TASK_FORGOTTEN);
        list_move_to_back(&sched->forgotten, &map->link);
        map->holder = NULL;
    }
    sched_emit(sched, action);
}

void sched_forget_outputs(struct sched *sched, struct rank *rank)
{
    while (rank->outputs.first)
        forget(sched, task_at(rank->outputs.first)->output);
}

/* The damage may be in the original or in any copy, so all of them go. */
void sched_discard_damaged(struct sched *sched, uint32_t map)
{
    struct phase *maps = &sched->phases[TASK_MAP];
    sched_kill_all(sched, TASK_REDUCE, KILL_INPUT_CHANGED);
    if (map < maps->count && maps->tasks[map].holder)
        forget(sched, maps->tasks[map].output);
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
