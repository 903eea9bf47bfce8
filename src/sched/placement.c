#include "sched/placement.h"

#include "sched/locality.h"

enum {
    /* A slow rank gets no task once the healthy slots can do all that is left in so many rounds.
     * Before that it is worth a try, since there is time to see that it needs a backup. */
    LAST_ROUNDS = 2,
    WAITING_RETRIES_PER_EVENT = 16,
};

static bool has_untried_rank(const struct sched *sched, const struct task *task)
{
    uint32_t tried = 0;
    for (size_t i = 0; i < task->failed_on.count; i++)
        tried += sched->ranks[task->failed_on.items[i]].standing == RANK_USABLE;
    return tried < sched->usable_ranks;
}

static struct rank *first_vacancy(const struct list *vacancies, const struct task *task,
                                  bool untried_only)
{
    for (struct link *link = vacancies->first; link; link = link->next)
        if (!untried_only || !has_failed_on(task, vacancy_at(link)))
            return vacancy_at(link);
    return NULL;
}

static struct rank *rank_for_retry(struct sched *sched, const struct task *task)
{
    if (task->kind == TASK_REDUCE) {
        struct rank *home = home_of(sched, task);
        if (home->vacancy.list == &sched->healthy_vacancies && !has_failed_on(task, home))
            return home;
    }
    struct rank *holder = locality_vacant_holder(sched, task);
    if (holder)
        return holder;
    bool untried_only = has_untried_rank(sched, task);
    struct rank *rank = first_vacancy(&sched->healthy_vacancies, task, untried_only);
    return rank ? rank : first_vacancy(&sched->slow_vacancies, task, untried_only);
}

static bool place_retry(struct sched *sched, enum task_kind kind, bool thorough)
{
    size_t patience = thorough ? SIZE_MAX : WAITING_RETRIES_PER_EVENT;
    struct link *oldest = sched->phases[kind].retries.last;
    for (; oldest && patience; oldest = oldest->previous, patience--) {
        struct task *task = task_at(oldest);
        struct rank *rank = rank_for_retry(sched, task);
        if (rank) {
            sched_launch(sched, task, rank);
            return true;
        }
    }
    return false;
}

/* A rank has prefetched the input of its own reducers, so these start without waiting. */
static bool place_reducer_at_home(struct sched *sched)
{
    struct contender next = tournament_winner(&sched->homes);
    if (next.score >> URGENCY_SHIFT != HOME_IS_VACANT)
        return false;
    struct rank *home = &sched->ranks[next.entrant];
    sched_launch(sched, task_at(home->home_reducers.first), home);
    return true;
}

static struct task *next_task_for(struct sched *sched, enum task_kind kind, const struct rank *rank)
{
    if (kind == TASK_MAP)
        return sched->locality ? locality_nearest_map(sched, rank)
                               : task_at(sched->pending_maps.first);
    if (rank->home_reducers.first)
        return task_at(rank->home_reducers.first);
    struct contender victim = tournament_winner(&sched->homes);
    return victim.score ? task_at(sched->ranks[victim.entrant].home_reducers.last) : NULL;
}

static bool is_left_to_healthy_ranks(const struct sched *sched, enum task_kind kind)
{
    return sched->config.speculate[kind] &&
           sched->phases[kind].in_state[TASK_PENDING] <= LAST_ROUNDS * sched->healthy_slots;
}

/* A launch sends a rank to the back of its list, which spreads the tasks. */
static bool place_next(struct sched *sched, enum task_kind kind)
{
    struct rank *rank = vacancy_at(sched->healthy_vacancies.first);
    if (rank && kind == TASK_MAP && sched->locality)
        return locality_place(sched);
    if (!rank && !is_left_to_healthy_ranks(sched, kind))
        rank = vacancy_at(sched->slow_vacancies.first);
    struct task *task = rank ? next_task_for(sched, kind, rank) : NULL;
    if (task)
        sched_launch(sched, task, rank);
    return task;
}

void sched_place_one(struct sched *sched, bool thorough)
{
    enum task_kind kind = launchable_kind(sched);
    sched->may_place = (kind == TASK_REDUCE && place_reducer_at_home(sched)) ||
                       place_retry(sched, kind, thorough) || place_next(sched, kind);
}
