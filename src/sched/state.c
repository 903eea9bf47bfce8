#include "sched/state.h"

#include "sched/locality.h"
#include "sched/spans.h"

#include <assert.h>

static bool has_vacancy(const struct sched *sched, const struct rank *rank)
{
    size_t taken = sched->shared ? sched->shared->taken[rank->index] : rank->attempts.count;
    return rank->standing == RANK_USABLE && taken < rank->slots;
}

static enum urgency urgency_of(const struct sched *sched, const struct rank *home)
{
    bool avoided = home->slow && sched->config.speculate[TASK_REDUCE];
    if (home->standing != RANK_USABLE || !home->slots || avoided)
        return HOME_IS_UNFIT;
    return has_vacancy(sched, home) ? HOME_IS_VACANT : HOME_IS_BUSY;
}

/* Puts a rank that has changed where placement looks for it. */
static void refile(struct sched *sched, struct rank *rank)
{
    struct list *vacancies = rank->slow ? &sched->slow_vacancies : &sched->healthy_vacancies;
    if (has_vacancy(sched, rank))
        list_move_to_back(vacancies, &rank->vacancy);
    else
        list_leave(&rank->vacancy);
    if (sched->locality)
        locality_note_vacancy(sched, rank);

    uint64_t waiting = rank->home_reducers.count, urgency = urgency_of(sched, rank);
    tournament_set(&sched->homes, (size_t)rank->index,
                   waiting ? urgency << URGENCY_SHIFT | waiting : 0);
    sched->may_place = true;
}

/* The other jobs of a pool need to know only when the rank fills up, or stops being full. */
static void count_attempt(struct sched *sched, const struct rank *rank, int sign)
{
    if (!sched->shared)
        return;
    uint32_t *taken = &sched->shared->taken[rank->index], before = *taken;
    *taken += sign;
    sched->shared->all_taken += (uint64_t)sign;
    if (before != rank->slots && *taken != rank->slots)
        return;
    for (struct link *link = sched->shared->schedulers.first; link; link = link->next) {
        struct sched *other = LIST_ITEM(link, struct sched, sharing);
        if (other != sched)
            refile(other, &other->ranks[rank->index]);
    }
}

static void count_capacity(struct sched *sched, const struct rank *rank, int sign)
{
    if (rank->standing != RANK_USABLE || !rank->slots)
        return;
    int64_t slots = sign * (int64_t)rank->slots;
    sched->usable_ranks += sign;
    sched->usable_slots += slots;
    if (!rank->slow)
        sched->healthy_slots += slots;
}

void sched_set_standing(struct sched *sched, struct rank *rank, enum standing standing)
{
    if (rank->standing == RANK_AWAITED)
        sched->awaited_ranks--;
    count_capacity(sched, rank, -1);
    rank->standing = standing;
    if (sched->locality)
        locality_note_standing(sched, rank);
    count_capacity(sched, rank, +1);
    refile(sched, rank);
}

void sched_set_slow(struct sched *sched, struct rank *rank, bool slow)
{
    if (rank->slow == slow)
        return;
    count_capacity(sched, rank, -1);
    rank->slow = slow;
    count_capacity(sched, rank, +1);
    refile(sched, rank);
}

static struct list *queue_for(struct sched *sched, const struct task *task)
{
    if (task->failures)
        return &sched->phases[task->kind].retries;
    return task->kind == TASK_MAP ? &sched->pending_maps : &home_of(sched, task)->home_reducers;
}

void sched_set_state(struct sched *sched, struct task *task, enum task_state state)
{
    struct phase *phase = &sched->phases[task->kind];
    if (state == TASK_PENDING && task->lacks_input)
        state = TASK_BLOCKED;
    assert(phase->in_state[task->state] > 0);
    phase->in_state[task->state]--;
    phase->in_state[state]++;
    task->state = state;

    if (state == TASK_PENDING)
        list_move_to_front(queue_for(sched, task), &task->link);
    else
        list_leave(&task->link);
    if (task->kind == TASK_REDUCE)
        refile(sched, home_of(sched, task));
    else if (sched->locality)
        locality_note_map(sched, task);
    sched->may_place = true;
    if (state == TASK_BLOCKED)
        sched_emit(sched,
                   (struct sched_action){SCHED_MAP_BLOCKED, .attempt = {TASK_MAP, task->index, 0}});
}

/* Each task of the span sees its attempts' numbers rise, whichever spans it is in. */
static uint32_t take_number(struct task_span span)
{
    uint32_t number = 0;
    for (uint32_t i = 0; i < span.splits; i++)
        number = MAX(number, span.first[i].launches);
    for (uint32_t i = 0; i < span.splits; i++)
        span.first[i].launches = number + 1;
    return number;
}

void sched_launch(struct sched *sched, struct task *task, struct rank *rank)
{
    struct phase *phase = &sched->phases[task->kind];
    bool backup = task->state == TASK_RUNNING;
    struct task_span span = task->kind == TASK_MAP && !backup ? sched_choose_span(sched, task, rank)
                                                              : (struct task_span){task, 1};
    struct attempt *attempt = &span.first->attempts[span.first->attempts[0].rank ? 1 : 0];
    assert(backup ? !task->runner->rival : task->state == TASK_PENDING);
    assert(!task->lacks_input && !attempt->rank && has_vacancy(sched, rank));
    *attempt = (struct attempt){.task = span.first,
                                .rank = rank,
                                .rival = task->runner,
                                .number = take_number(span),
                                .splits = span.splits,
                                .begun = 1,
                                .locality = locality_of(sched, span.first, rank),
                                .has_input = task->kind == TASK_MAP,
                                .started = sched->now,
                                .input_at = sched->now,
                                .heard_at = sched->now,
                                .last_advance.at = sched->now};
    list_move_to_back(&phase->running, &attempt->of_kind);
    list_move_to_back(&rank->attempts, &attempt->on_rank);
    count_attempt(sched, rank, +1);
    if (backup) {
        attempt->rival->rival = attempt;
        phase->backups++;
    }
    for (uint32_t i = 0; i < span.splits; i++) {
        span.first[i].runner = backup ? attempt->rival : attempt;
        sched_set_state(sched, &span.first[i], TASK_RUNNING);
    }
    refile(sched, rank);

    struct sched_action action = action_on(SCHED_LAUNCH, attempt);
    action.backup = backup;
    if (task->kind == TASK_REDUCE)
        action.inputs = sched->phases[TASK_MAP].in_state[TASK_FINISHED];
    sched_emit(sched, action);
}

/* Takes the attempt off its tasks from the one at `from` on. The last goes first, so that they are
 * pending in their order. */
static void leave_tasks(struct sched *sched, struct attempt *attempt, uint32_t from)
{
    for (uint32_t i = attempt->splits; i-- > from;) {
        struct task *task = attempt->task + i;
        struct attempt *rival = attempt->rival;
        assert(task->state == TASK_RUNNING);
        if (rival && task >= rival->task && task < rival->task + rival->splits) {
            task->runner = rival;
            attempt->rival = rival->rival = NULL;
            sched->phases[task->kind].backups--;
        } else {
            task->runner = NULL;
            sched_set_state(sched, task, TASK_PENDING);
        }
    }
}

void sched_shorten(struct sched *sched, struct attempt *attempt, uint32_t splits)
{
    assert(splits && splits <= attempt->splits);
    struct sched_action action = action_on(SCHED_SHORTENED, attempt);
    action.splits = splits;
    action.freed = attempt->splits - splits;
    if (!action.freed)
        return;
    leave_tasks(sched, attempt, splits);
    for (struct task *map = attempt->task; map < attempt->task + attempt->splits; map++) {
        map->is_fixed = false;
        if (map >= attempt->task + splits && map->launches == attempt->number + 1)
            map->launches--;
    }
    attempt->splits = splits;
    attempt->begun = MIN(attempt->begun, splits);
    sched_emit(sched, action);
}

static bool rival_has_input(const struct attempt *attempt)
{
    return attempt->rival && attempt->rival->has_input;
}

void sched_note_input(struct sched *sched, struct attempt *reducer)
{
    reducer->has_input = true;
    reducer->input_at = reducer->last_advance.at = sched->now;
    if (!rival_has_input(reducer))
        sched->reducers_with_input++;
}

void sched_release(struct sched *sched, struct attempt *attempt)
{
    struct rank *rank = attempt->rank;
    assert(rank && attempt->task->state == TASK_RUNNING);
    if (attempt->task->kind == TASK_REDUCE && attempt->has_input && !rival_has_input(attempt))
        sched->reducers_with_input--;
    list_leave(&attempt->of_kind);
    list_leave(&attempt->on_rank);
    count_attempt(sched, rank, -1);
    attempt->rank = NULL;
    rank->idle_since = sched->now;
    refile(sched, rank);
    sched->phases[attempt->task->kind].progress -= attempt->last_advance.progress;
    leave_tasks(sched, attempt, 0);
}

void sched_kill(struct sched *sched, struct attempt *attempt, enum kill_reason reason)
{
    struct sched_action action = action_on(SCHED_KILL, attempt);
    action.reason = reason;
    sched_release(sched, attempt);
    sched_emit(sched, action);
}

void sched_kill_all(struct sched *sched, enum task_kind kind, enum kill_reason reason)
{
    struct list *running = &sched->phases[kind].running;
    while (running->last)
        sched_kill(sched, running_at(running->last), reason);
}

void sched_end_job(struct sched *sched, struct sched_action verdict)
{
    sched_kill_all(sched, TASK_MAP, KILL_JOB_ENDED);
    sched_kill_all(sched, TASK_REDUCE, KILL_JOB_ENDED);
    sched->ended = true;
    sched_emit(sched, verdict);
}
