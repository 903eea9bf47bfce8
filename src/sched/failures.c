#include "sched/failures.h"

#include "sched/outputs.h"
#include "sched/spans.h"

enum {
    BLAME_FOR_BAN = 3,
    /* A broken rank fails tasks faster than others can prove them sound, so a streak of failures
     * bans it too, if others have succeeded meanwhile. */
    STREAK_FOR_BAN = 6,
    SUCCESSES_DURING_STREAK = 3,
};

static void ban(struct sched *sched, struct rank *rank)
{
    if (rank->standing != RANK_USABLE || sched->usable_ranks == 1)
        return;
    sched_set_standing(sched, rank, RANK_BANNED);
    sched_emit(sched, (struct sched_action){.type = SCHED_RANK_BANNED, .rank = rank->index});
}

void sched_assign_blame(struct sched *sched, struct task *task, struct rank *succeeded_on)
{
    sched->successes++;
    succeeded_on->failure_streak = 0;
    while (task->blamed < task->failed_on.count) {
        struct rank *rank = &sched->ranks[task->failed_on.items[task->blamed++]];
        if (rank != succeeded_on && ++rank->blame >= BLAME_FOR_BAN)
            ban(sched, rank);
    }
}

static void extend_streak(struct sched *sched, struct rank *rank)
{
    if (!rank->failure_streak++)
        rank->successes_before_streak = sched->successes;
    if (rank->failure_streak >= STREAK_FOR_BAN &&
        sched->successes - rank->successes_before_streak >= SUCCESSES_DURING_STREAK)
        ban(sched, rank);
}

static void remember_failure(struct sched *sched, struct task *task, struct rank *rank,
                             bool permanent)
{
    if (has_failed_on(task, rank))
        return;
    /* A task that fails on a second rank is likely bad itself, which excuses the first. */
    if (task->failed_on.count)
        sched->ranks[task->failed_on.items[0]].failure_streak = 0;
    else if (!permanent)
        extend_streak(sched, rank);
    if (!ARRAY_PUSH(&task->failed_on, rank->index))
        sched->out_of_memory = true;
}

static bool may_skip(const struct sched *sched, const struct task *task)
{
    return task->kind == TASK_MAP &&
           sched->phases[TASK_MAP].in_state[TASK_SKIPPED] < sched->config.max_skipped_maps;
}

/* A partitioner or a combiner can fail on the records of a split that was read long before. So a
 * split that has been in two such failures runs alone, where it shows whether it is the cause. */
static void suspect_earlier_splits(struct sched *sched, const struct attempt *failed)
{
    for (struct task *map = failed->task; map < failed->task + failed->splits - 1; map++) {
        if (map->saw_failure)
            sched_bound_span(sched, (struct task_span){map, 1});
        map->saw_failure = true;
    }
}

void sched_fail_attempt(struct sched *sched, struct attempt *attempt, bool permanent)
{
    struct task *task = attempt->task + attempt->splits - 1;
    struct rank *rank = attempt->rank;
    struct sched_action action = action_on(SCHED_ATTEMPT_FAILED, attempt);
    task->failures++;
    suspect_earlier_splits(sched, attempt);
    sched_release(sched, attempt);
    sched_emit(sched, action);
    remember_failure(sched, task, rank, permanent);

    if (!permanent &&
        (task->runner || attempts_used(task) < MAX(sched->config.max_attempts[task->kind], 1)))
        return;
    action.attempt.task = task->index;
    if (!may_skip(sched, task)) {
        action.type = SCHED_JOB_FAILED;
        sched_end_job(sched, action);
    } else if (action.splits == 1) { /* or else the answer could depend on the spans */
        if (task->runner)
            sched_kill(sched, task->runner, KILL_OUTRUN);
        action.type = SCHED_SKIP_MAP;
        sched_skip_map(sched, action);
    }
}

static void lift_bans(struct sched *sched)
{
    for (struct rank *rank = sched->ranks; rank < sched->ranks + sched->config.ranks; rank++) {
        if (rank->standing == RANK_BANNED) {
            rank->blame = rank->failure_streak = 0;
            sched_set_standing(sched, rank, RANK_USABLE);
        }
    }
}

void sched_lose_rank(struct sched *sched, struct rank *rank)
{
    if (rank->standing == RANK_LOST)
        return;
    sched_set_standing(sched, rank, RANK_LOST);
    while (rank->attempts.last)
        sched_kill(sched, LIST_ITEM(rank->attempts.last, struct attempt, on_rank), KILL_RANK_LOST);
    sched_forget_outputs(sched, rank);
    if (!sched->usable_ranks && !sched->awaited_ranks)
        lift_bans(sched);
}
