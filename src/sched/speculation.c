#include "sched/speculation.h"

#include "sched/locality.h"
#include "sched/pace.h"

/* A backup takes the typical time. It is worth its slot if the original has so many times that
 * left, and MIN_GAIN more. */
#define CLEARLY_LONGER 1.5
#define FAR_LONGER 3.0
#define MIN_GAIN (250 * MILLISECOND)

enum { SLOTS_PER_BACKUP = 10, MIN_BACKUP_CAP = 2 };

static bool is_straggling(const struct sched *sched, const struct attempt *attempt,
                          int64_t time_left)
{
    const struct phase *phase = &sched->phases[attempt->task->kind];
    bool some_finished = phase->durations.count;
    /* Progress is seldom even, so it is not held against an attempt that is not yet overdue. */
    if (sched->now - attempt->started < MAX(TIMING_NOISE, some_finished ? phase->typical : 0))
        return false;
    /* A live rank that gathers is mostly waiting for others, as its backup would. */
    bool gathering = !attempt->has_input && !sched_is_silent(sched, attempt);
    double factor = some_finished && !gathering ? CLEARLY_LONGER : FAR_LONGER;
    return time_left > (int64_t)(factor * (double)phase->typical) + MIN_GAIN;
}

static bool may_back_up(const struct sched *sched, const struct attempt *attempt)
{
    const struct task *task = attempt->task;
    return !rival_of(attempt) && !task->lacks_input &&
           attempts_used(task) < MAX(sched->config.max_attempts[task->kind], 1);
}

static void find_stragglers(struct sched *sched, const struct phase *phase)
{
    sched->stragglers.count = 0;
    for (struct link *link = phase->running.first; link; link = link->next) {
        struct attempt *attempt = running_at(link);
        int64_t time_left = sched_time_left(sched, attempt);
        if (!is_straggling(sched, attempt, time_left))
            continue;
        if (attempt->rank->timely_at <= attempt->started || sched_is_silent(sched, attempt))
            attempt->rank->lagging_in = sched->review;
        if (may_back_up(sched, attempt) &&
            !ARRAY_PUSH(&sched->stragglers, (struct straggler){attempt, time_left}))
            sched->out_of_memory = true;
    }
}

static int longest_first(const void *left, const void *right)
{
    const struct straggler *a = left, *b = right;
    if (a->time_left != b->time_left)
        return a->time_left > b->time_left ? -1 : 1;
    return a->attempt->task->index < b->attempt->task->index ? -1 : 1;
}

static struct rank *rank_for_backup(const struct sched *sched, const struct attempt *original)
{
    struct rank *holder = locality_vacant_holder(sched, original->task);
    if (holder && holder->lagging_in != sched->review)
        return holder;
    for (struct link *link = sched->healthy_vacancies.first; link; link = link->next) {
        struct rank *rank = vacancy_at(link);
        if (rank != original->rank && rank->lagging_in != sched->review &&
            !has_failed_on(original->task, rank))
            return rank;
    }
    return NULL;
}

static bool is_below_backup_cap(const struct sched *sched, const struct phase *phase)
{
    uint64_t backups = phase->running.count - phase->in_state[TASK_RUNNING];
    uint64_t tenth = sched->usable_slots / SLOTS_PER_BACKUP;
    return backups < MIN_BACKUP_CAP || backups < tenth || backups < sched->most_slots;
}

void sched_speculate(struct sched *sched, enum task_kind kind, uint64_t most_backups)
{
    struct phase *phase = &sched->phases[kind];
    if (!sched->config.speculate[kind] || !phase->running.count)
        return;
    sched_update_typical(sched, phase);

    bool comparable = phase->typical && (phase->durations.count || phase->running.count > 1);
    bool slot_to_spare = sched->healthy_vacancies.count && !phase->in_state[TASK_PENDING];
    if (!comparable || !slot_to_spare || kind != launchable_kind(sched))
        return;

    find_stragglers(sched, phase);
    struct straggler *stragglers = sched->stragglers.items;
    size_t count = sched->stragglers.count;
    if (count)
        qsort(stragglers, count, sizeof *stragglers, longest_first);
    for (size_t i = 0; i < count && most_backups && is_below_backup_cap(sched, phase); i++) {
        struct rank *rank = rank_for_backup(sched, stragglers[i].attempt);
        if (rank) {
            sched_launch(sched, stragglers[i].attempt->task, rank);
            most_backups--;
        }
    }
}
