#include "sched/pace.h"

#define SILENCE (500 * MILLISECOND)
#define LONGEST_ESTIMATE (1e6 * SECOND)
#define PROGRESS_FOR_COMPARISON 0.1

enum {
    TIMELY_FACTOR = 2,      /* of the typical time */
    FORGIVENESS_FACTOR = 3, /* of the time that showed a rank to be slow, and of the typical time */
};

void sched_note_progress(struct sched *sched, struct attempt *attempt, double progress,
                         bool has_input)
{
    attempt->heard_at = sched->now;
    if (has_input && !attempt->has_input)
        sched_note_input(sched, attempt);
    if (attempt->has_input && progress > attempt->last_advance.progress) {
        progress = MIN(progress, attempt->splits);
        sched->phases[attempt->task->kind].progress += progress - attempt->last_advance.progress;
        attempt->last_advance = (struct progress_mark){progress, sched->now};
        attempt->begun = MIN(MAX(attempt->begun, (uint32_t)progress + 1), attempt->splits);
        if (attempt->first_advance.progress == 0)
            attempt->first_advance = attempt->last_advance;
    }
}

bool sched_is_silent(const struct sched *sched, const struct attempt *attempt)
{
    return sched->now - attempt->heard_at > SILENCE;
}

/* The rate is taken between two advances, which leaves out the time to start and to gather. */
bool sched_has_pace(const struct attempt *attempt)
{
    return attempt->last_advance.progress > attempt->first_advance.progress;
}

static int64_t time_left_at_rate(const struct sched *sched, const struct attempt *attempt,
                                 struct progress_mark from)
{
    struct progress_mark to = attempt->last_advance;
    double for_one = (double)(to.at - from.at) / (to.progress - from.progress);
    int64_t end = to.at + (int64_t)MIN(for_one * (attempt->splits - to.progress), LONGEST_ESTIMATE);
    return MAX(end - sched->now, 0);
}

/* An attempt that is stuck is taken to stay so for about as long again. */
static int64_t time_left_if_stuck(const struct sched *sched, int64_t since)
{
    return MAX(sched->now - since - TIMING_NOISE / 2, 0);
}

int64_t sched_time_left(const struct sched *sched, const struct attempt *attempt)
{
    struct progress_mark start = {0, attempt->input_at}, last = attempt->last_advance;
    int64_t if_stuck = time_left_if_stuck(sched, last.at), if_moving = 0;
    if (sched_has_pace(attempt)) {
        if_moving = time_left_at_rate(sched, attempt, attempt->first_advance);
    } else if (last.progress > 0) {
        /* A single advance may be tiny, and must not look worse than none. */
        int64_t with_no_advance = time_left_if_stuck(sched, start.at);
        if_moving = MIN(time_left_at_rate(sched, attempt, start), with_no_advance);
    }
    return MAX(if_stuck, if_moving);
}

static int longest_first(const void *left, const void *right)
{
    const struct straggler *a = left, *b = right;
    if (a->time_left != b->time_left)
        return a->time_left > b->time_left ? -1 : 1;
    return a->attempt->task->index < b->attempt->task->index ? -1 : 1;
}

void sched_sort_stragglers(struct sched *sched)
{
    if (sched->stragglers.count)
        qsort(sched->stragglers.items, sched->stragglers.count, sizeof(struct straggler),
              longest_first);
}

/* The first tasks to finish may just be the small ones, so running ones count too. Each rank has
 * one say, lest a slow rank with many slots set the standard. */
void sched_update_typical(struct sched *sched, struct phase *phase)
{
    struct durations all = phase->durations;
    int64_t finished = durations_median(&all);
    sched->review++;
    for (struct link *link = phase->running.first; link; link = link->next) {
        struct attempt *attempt = running_at(link);
        if (attempt->rank->sampled_in == sched->review || sched_is_silent(sched, attempt))
            continue;
        int64_t elapsed = sched->now - attempt->started;
        struct progress_mark first = attempt->first_advance, last = attempt->last_advance;
        if (sched_has_pace(attempt) && last.progress >= PROGRESS_FOR_COMPARISON)
            durations_add(&all,
                          (elapsed + time_left_at_rate(sched, attempt, first)) / attempt->splits);
        else if (finished && elapsed / attempt->begun > finished)
            durations_add(&all, elapsed / attempt->begun);
        else
            continue;
        attempt->rank->sampled_in = sched->review;
    }
    phase->typical = durations_median(&all);
}

static void blame_rank_for_delay(struct sched *sched, const struct attempt *late)
{
    struct rank *rank = late->rank;
    bool kept_pace_in_other_slots = rank->timely_at > late->started;
    if (kept_pace_in_other_slots)
        return;
    rank->slow_until = sched->now + FORGIVENESS_FACTOR * (sched->now - late->started);
    sched_set_slow(sched, rank, true);
}

void sched_note_finish(struct sched *sched, const struct attempt *winner)
{
    struct phase *phase = &sched->phases[winner->task->kind];
    struct rank *rank = winner->rank;
    const struct attempt *loser = winner->rival;
    int64_t duration = sched->now - winner->started, for_one = TIMELY_FACTOR * phase->typical;
    int64_t allowed = for_one * winner->splits;
    bool long_elsewhere = loser && sched->now - loser->started > for_one * loser->splits;
    durations_add(&phase->durations, duration / winner->splits);
    if (!sched->config.speculate[winner->task->kind])
        return;

    if (loser && loser->number < winner->number)
        blame_rank_for_delay(sched, loser);
    if (!phase->typical || duration <= allowed) {
        rank->timely_at = sched->now;
        rank->last_task_was_timely = true;
        if (phase->typical)
            sched_set_slow(sched, rank, false);
    } else if (duration > allowed + TIMING_NOISE && !long_elsewhere) {
        /* One long task among timely ones is just large. */
        if (!rank->last_task_was_timely)
            blame_rank_for_delay(sched, winner);
        rank->last_task_was_timely = false;
    }
}

void sched_forgive_idle_ranks(struct sched *sched)
{
    int64_t long_idle = FORGIVENESS_FACTOR * sched->phases[launchable_kind(sched)].typical;
    for (struct link *link = sched->slow_vacancies.first; link;) {
        struct rank *rank = vacancy_at(link);
        link = link->next;
        if (sched->now > rank->slow_until && sched->now - rank->idle_since > long_idle)
            sched_set_slow(sched, rank, false);
    }
}
