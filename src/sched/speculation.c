/* A backup runs only the split that its original is at. If it wins, the original is killed, and the
 * rest of that span is shared among the idle slots. So a split that is merely large loses nothing,
 * and a span that is stuck is not done again by one slot alone. */
#include "sched/speculation.h"

#include "sched/locality.h"
#include "sched/pace.h"

/* A backup takes the typical time. It is worth its slot if the original has so many times that
 * left, and MIN_GAIN more, beyond the time in which the rest of its span can be done again. */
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
    int64_t due_after = some_finished ? phase->typical * attempt->begun : 0;
    if (sched->now - attempt->started < MAX(TIMING_NOISE, due_after))
        return false;
    /* A live rank that gathers is mostly waiting for others, as its backup would. */
    bool gathering = !attempt->has_input && !sched_is_silent(sched, attempt);
    double factor = some_finished && !gathering ? CLEARLY_LONGER : FAR_LONGER;
    double rest_of_span = (double)divide_up(attempt->splits - 1, MAX(count_idle_slots(sched), 1));
    return time_left > (int64_t)((factor + rest_of_span) * (double)phase->typical) + MIN_GAIN;
}

static bool may_back_up(const struct sched *sched, const struct attempt *attempt)
{
    const struct task *task = current_task(attempt);
    /* A cut is the cheaper cure, if its rank is there to make it. */
    bool can_be_cut = attempt->awaits_cut && !sched_is_silent(sched, attempt);
    return !attempt->rival && !can_be_cut && !task->lacks_input &&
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

static struct rank *rank_for_backup(const struct sched *sched, const struct attempt *original)
{
    struct rank *holder = locality_vacant_holder(sched, current_task(original));
    if (holder && holder->lagging_in != sched->review)
        return holder;
    for (struct link *link = sched->healthy_vacancies.first; link; link = link->next) {
        struct rank *rank = vacancy_at(link);
        if (rank != original->rank && rank->lagging_in != sched->review &&
            !has_failed_on(current_task(original), rank))
            return rank;
    }
    return NULL;
}

static bool is_below_backup_cap(const struct sched *sched, const struct phase *phase)
{
    uint64_t backups = phase->backups;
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
    sched_sort_stragglers(sched);
    for (size_t i = 0; i < count && most_backups && is_below_backup_cap(sched, phase); i++) {
        struct rank *rank = rank_for_backup(sched, stragglers[i].attempt);
        if (rank) {
            sched_launch(sched, current_task(stragglers[i].attempt), rank);
            most_backups--;
        }
    }
}
