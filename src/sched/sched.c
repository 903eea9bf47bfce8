#include "sched/sched.h"

#include "sched/failures.h"
#include "sched/locality.h"
#include "sched/outputs.h"
#include "sched/pace.h"
#include "sched/placement.h"
#include "sched/spans.h"
#include "sched/speculation.h"
#include "sched/steps.h"

static bool create_ranks(struct sched *sched)
{
    size_t count = (size_t)sched->config.ranks;
    sched->ranks = calloc(MAX(count, 1), sizeof *sched->ranks);
    if (!sched->ranks)
        return false;
    for (size_t i = 0; i < count; i++)
        sched->ranks[i].index = (int)i;
    sched->awaited_ranks = (uint32_t)count;
    return tournament_init(&sched->homes, count);
}

static bool create_tasks(struct sched *sched, enum task_kind kind, uint32_t count)
{
    struct phase *phase = &sched->phases[kind];
    phase->tasks = calloc(MAX(count, 1), sizeof *phase->tasks);
    if (!phase->tasks)
        return false;
    phase->count = phase->in_state[TASK_PENDING] = count;
    for (uint32_t i = count; i-- > 0;) {
        phase->tasks[i] = (struct task){.kind = kind,
                                        .index = i,
                                        .state = TASK_PENDING,
                                        .launches = sched->config.first_attempt};
        sched_set_state(sched, &phase->tasks[i], TASK_PENDING);
    }
    return true;
}

struct sched *sched_create(const struct sched_config *config, sched_act *act, void *context)
{
    struct sched *sched = malloc(sizeof *sched);
    if (!sched)
        return NULL;
    *sched = (struct sched){.config = *config, .act = act, .context = context};
    if (create_ranks(sched) && create_tasks(sched, TASK_MAP, config->maps) &&
        create_tasks(sched, TASK_REDUCE, config->reducers) && locality_create(sched))
        return sched;
    sched_destroy(sched);
    return NULL;
}

void sched_destroy(struct sched *sched)
{
    if (!sched)
        return;
    for (struct phase *phase = sched->phases; phase < sched->phases + STAGE_KINDS; phase++) {
        for (uint32_t i = 0; i < phase->count; i++)
            ARRAY_FREE(&phase->tasks[i].failed_on);
        free(phase->tasks);
    }
    locality_destroy(sched->locality);
    ARRAY_FREE(&sched->stragglers);
    tournament_free(&sched->homes);
    free(sched->ranks);
    free(sched);
}

/* The kind of task that writes the part files. */
static enum task_kind final_kind(const struct sched *sched)
{
    return sched->config.reducers ? TASK_REDUCE : TASK_MAP;
}

static struct task *find_task(struct sched *sched, enum task_kind kind, uint32_t index)
{
    if ((unsigned)kind >= STAGE_KINDS || index >= sched->phases[kind].count)
        return NULL;
    return &sched->phases[kind].tasks[index];
}

/* Without a first task if the job has no such maps. */
static struct task_span find_span(struct sched *sched, const struct sched_event *event)
{
    struct task_span span = {find_task(sched, TASK_MAP, event->attempt.task),
                             MAX(event->splits, 1)};
    bool fits = span.first && span.splits <= sched->config.maps - span.first->index;
    return fits ? span : (struct task_span){0};
}

static struct attempt *find_running(struct sched *sched, struct attempt_id id)
{
    struct task *task = find_task(sched, id.kind, id.task);
    for (size_t i = 0; task && i < COUNT_OF(task->attempts); i++)
        if (task->attempts[i].rank && task->attempts[i].number == id.number)
            return &task->attempts[i];
    return NULL;
}

static void mark_committed(struct sched *sched, struct task *task)
{
    sched_set_state(sched, task, TASK_FINISHED);
    list_move_to_back(&sched->committed, &task->link);
}

static void handle_recall(struct sched *sched, const struct sched_event *event)
{
    enum task_kind kind = event->type == SCHED_RECALL_COMMIT ? event->attempt.kind : TASK_MAP;
    struct task *task = find_task(sched, kind, event->attempt.task);
    if (!task || task->state != TASK_PENDING || !sched->awaited_ranks)
        return;
    if (event->type == SCHED_RECALL_SKIP) {
        sched_set_state(sched, task, TASK_SKIPPED);
    } else if (event->type == SCHED_RECALL_COMMIT && kind == final_kind(sched)) {
        mark_committed(sched, task);
    } else if (event->type == SCHED_RECALL_MAP && sched->config.reducers) {
        task->has_digest = true;
        task->digest = *event->digests;
    }
}

static void handle_rank_event(struct sched *sched, const struct sched_event *event)
{
    if (event->rank < 0 || event->rank >= sched->config.ranks)
        return;
    struct rank *rank = &sched->ranks[event->rank];
    if (event->type == SCHED_RANK_LOST) {
        sched_lose_rank(sched, rank);
    } else if (event->type == SCHED_RANK_JOINED && rank->standing == RANK_AWAITED) {
        rank->slots = event->slots;
        sched->most_slots = MAX(sched->most_slots, rank->slots);
        sched_set_standing(sched, rank, RANK_USABLE);
    } else if (event->type == SCHED_MAP_OFFERED && rank->standing == RANK_AWAITED) {
        struct task_span span = find_span(sched, event);
        if (span.first)
            sched_consider_offer(sched, span, rank, event->digests);
    }
}

static void finish_attempt(struct sched *sched, struct attempt *winner, const uint64_t *digests)
{
    struct task *task = winner->task;
    struct rank *rank = winner->rank;
    struct attempt *loser = winner->rival;
    bool commits = task->kind == final_kind(sched);
    struct sched_action action = action_on(commits ? SCHED_COMMIT : SCHED_ACCEPT_MAP, winner);

    sched_note_finish(sched, winner);
    sched->may_share = true;
    if (sched->locality && task->kind == TASK_MAP)
        locality_note_finish(sched, winner);
    if (loser)
        sched_kill(sched, loser, KILL_OUTRUN);
    sched_release(sched, winner);
    if (commits) {
        for (uint32_t i = 0; i < action.splits; i++)
            mark_committed(sched, task + i);
        sched_emit(sched, action);
    } else {
        sched_accept_map(sched, action, digests);
    }
    for (uint32_t i = 0; i < action.splits; i++)
        sched_assign_blame(sched, task + i, rank);
}

/* One mishap on a disk can damage any number of maps, and a reducer finds one at a time. So only a
 * map that is damaged again uses up the reducer's attempts. */
static void handle_damage(struct sched *sched, struct attempt *reducer, uint32_t damaged_map)
{
    struct task *map = find_task(sched, TASK_MAP, damaged_map);
    if (map && !map->was_damaged) {
        map->was_damaged = true;
        reducer->task->excused_failures++;
    }
    sched_fail_attempt(sched, reducer, false);
    if (!sched->ended)
        sched_discard_damaged(sched, damaged_map);
}

static void handle_attempt_event(struct sched *sched, const struct sched_event *event)
{
    struct attempt *attempt = find_running(sched, event->attempt);
    if (!attempt)
        return;
    if (event->type == SCHED_DONE || event->type == SCHED_FAILED)
        sched_shorten(sched, attempt, MAX(event->splits, 1));
    if (event->type == SCHED_WAS_CUT) {
        sched_note_cut(sched, attempt, MAX(event->splits, 1), event->begun);
    } else if (event->type == SCHED_PROGRESS) {
        attempt->is_reading |= event->has_input;
        sched_note_progress(sched, attempt, event->progress, event->has_input);
    } else if (event->type == SCHED_DONE) {
        finish_attempt(sched, attempt, event->digests);
    } else if (event->type == SCHED_FAILED) {
        sched_fail_attempt(sched, attempt, event->permanent);
    } else if (event->attempt.kind == TASK_REDUCE) {
        handle_damage(sched, attempt, event->damaged_map);
    }
}

static void handle_input_event(struct sched *sched, const struct sched_event *event)
{
    struct task *map = find_task(sched, TASK_MAP, event->attempt.task);
    bool is_lost = event->type == SCHED_INPUT_LOST;
    if (!map)
        return;
    bool has_changed = map->lacks_input != is_lost;
    map->lacks_input = is_lost;
    for (struct attempt *attempt = map->attempts; is_lost && attempt < map->attempts + 2; attempt++)
        if (attempt->rank && (event->permanent || !attempt->is_reading))
            sched_kill(sched, attempt, KILL_INPUT_LOST);
    if (!has_changed)
        return;
    if (!is_lost && sched->locality)
        locality_move_input(sched, map, event->rank);
    if (map->state == (is_lost ? TASK_PENDING : TASK_BLOCKED))
        sched_set_state(sched, map, TASK_PENDING);
}

static void redo_part(struct sched *sched, uint32_t part)
{
    struct task *task = find_task(sched, final_kind(sched), part);
    if (task && task->state == TASK_FINISHED)
        sched_set_state(sched, task, TASK_PENDING);
}

static void handle(struct sched *sched, const struct sched_event *event)
{
    switch (event->type) {
    case SCHED_RECALL_MAP:
    case SCHED_RECALL_SKIP:
    case SCHED_RECALL_COMMIT:
        handle_recall(sched, event);
        break;
    case SCHED_FIX_SPAN:
        if (find_span(sched, event).first && sched->awaited_ranks)
            sched_fix_span(sched, find_span(sched, event));
        break;
    case SCHED_BOUND_SPAN:
        if (event->attempt.task < sched->phases[TASK_MAP].count)
            sched->phases[TASK_MAP].tasks[event->attempt.task].follows_bound = true;
        break;
    case SCHED_MILESTONE:
        sched->milestone = event->splits;
        break;
    case SCHED_RANK_JOINED:
    case SCHED_MAP_OFFERED:
    case SCHED_RANK_LOST:
        handle_rank_event(sched, event);
        break;
    case SCHED_PROGRESS:
    case SCHED_DONE:
    case SCHED_FAILED:
    case SCHED_WAS_CUT:
    case SCHED_INPUT_DAMAGED:
        handle_attempt_event(sched, event);
        break;
    case SCHED_INPUT_LOST:
    case SCHED_INPUT_FOUND:
        handle_input_event(sched, event);
        break;
    case SCHED_REDO_PART:
        redo_part(sched, event->attempt.task);
        break;
    case SCHED_TICK:
        break;
    }
}

static void move_on(struct sched *sched)
{
    if (is_complete(&sched->phases[final_kind(sched)]))
        sched_end_job(sched, (struct sched_action){.type = SCHED_JOB_SUCCEEDED});
    else
        sched_rerun_needed_maps(sched);
}

static bool begin_review(struct sched *sched)
{
    if (!is_active(sched) || sched->now < sched->next_review)
        return false;
    sched_forgive_idle_ranks(sched);
    locality_end_waits(sched);
    sched->may_place = sched->may_share = true;
    return true;
}

void sched_end_review(struct sched *sched, uint64_t most_backups)
{
    sched_end_old_spans(sched);
    /* Only one kind can be launched at a time, so the limit holds for both together. */
    sched_speculate(sched, TASK_MAP, most_backups);
    sched_speculate(sched, TASK_REDUCE, most_backups);
    sched->next_review = sched->now + scan_pause(sched);
}

bool sched_absorb(struct sched *sched, const struct sched_event *event)
{
    sched->now = MAX(sched->now, event->now);
    if (!sched->ended)
        handle(sched, event);
    if (is_active(sched))
        move_on(sched);
    return event->type == SCHED_TICK && begin_review(sched);
}

int sched_step(struct sched *sched, const struct sched_event *event)
{
    bool reviewing = sched_absorb(sched, event);
    while (sched_may_place(sched))
        sched_place_one(sched, reviewing);
    sched_share_spans(sched, UINT64_MAX);
    if (reviewing)
        sched_end_review(sched, UINT64_MAX);
    return sched->out_of_memory ? -1 : 0;
}

bool sched_is_blocked(const struct sched *sched, uint32_t map)
{
    return !sched->ended && sched->phases[TASK_MAP].tasks[map].state == TASK_BLOCKED;
}

size_t sched_oldest_attempt(const struct sched *sched, struct attempt_id *attempt, int *rank)
{
    struct link *map = sched->phases[TASK_MAP].running.first;
    const struct attempt *oldest = running_at(map ? map : sched->phases[TASK_REDUCE].running.first);
    if (oldest) {
        *attempt = id_of(oldest);
        attempt->task = current_task(oldest)->index;
        *rank = oldest->rank->index;
    }
    return running_attempts(sched);
}

double sched_progress(const struct sched *sched, enum task_kind kind)
{
    const struct phase *phase = &sched->phases[kind];
    double done = phase->count - phase->in_state[TASK_PENDING] - phase->in_state[TASK_RUNNING] -
                  phase->in_state[TASK_BLOCKED];
    for (struct link *link = phase->running.first; link; link = link->next) {
        const struct attempt *attempt = running_at(link), *rival = attempt->rival;
        double progress = attempt->last_advance.progress;
        done += rival ? MAX(progress, rival->last_advance.progress) / 2 : progress;
    }
    return phase->count ? done / phase->count : 1;
}
