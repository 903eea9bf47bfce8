/* Taking just any local map strands the last ones on busy ranks. So each pending map is first
 * planned for one of its holders, evenly, and a rank departs from the plan only when its own part
 * is done. Every search is bounded, so the work for a map does not grow with the job. */
#include "sched/locality.h"

#include "base/units.h"

/* Within these, a rank waits as long as a map takes: by then each busy holder has had a turn. */
#define SHORTEST_WAIT (250 * MILLISECOND)
#define LONGEST_WAIT (3 * SECOND)

enum { SEARCHED_MAPS = 256, COMPARED_MAPS = 8 };

enum scope { SCOPE_RANK, SCOPE_NODE, SCOPE_RACK, SCOPES };

/* A vacancy goes through these until it finds a map. All try one before any tries the next. */
enum stage {
    STAGE_PLANNED,
    STAGE_RANK,
    STAGE_NODE,
    STAGE_HOMELESS,
    STAGE_RACK,
    STAGE_ANYWHERE,
    STAGES
};

struct replica {
    struct input *input;
    struct site *site;          /* NULL for none */
    struct link within[SCOPES]; /* in the site's `near`, while the map is pending */
};

struct input {
    struct task *map;
    struct replica *replicas; /* holders_per_map of them */
    struct site *planned;
    struct link link; /* in `unplanned`, `homeless` or a site's `plan`, while the map is pending */
};

struct site {
    struct rank *rank;
    struct list *near[SCOPES]; /* replicas; shared by the ranks of a node, and of a rack */
    struct list plan;
    struct link seeking; /* in `seekers` or `waiting`, while the rank is a healthy vacancy */
    bool passed_over;    /* it has found no map on its node */
    int64_t passed_over_at;

    uint64_t search; /* the last to reach it, which would move `newcomer` here */
    struct input *newcomer;
    struct link frontier;
};

/* Owns its four arrays. */
struct locality {
    struct site *sites;
    struct input *inputs;
    struct replica *replicas;
    struct list *scopes;

    struct list unplanned, homeless; /* homeless maps have no holder that could run them */
    struct list seekers[STAGES], waiting;
    uint64_t searches;
    int64_t finished_maps, time_in_maps;
};

static struct input *input_at(struct link *link)
{
    return LIST_ITEM(link, struct input, link);
}

static struct site *seeker_at(struct link *link)
{
    return LIST_ITEM(link, struct site, seeking);
}

static struct replica *replica_at(struct link *link, enum scope scope)
{
    return LIST_ITEM(link - scope, struct replica, within);
}

/* The site of one of a map's replicas, unless it is lost. */
static struct site *holder(const struct input *input, uint32_t replica)
{
    struct site *site = input->replicas[replica].site;
    return site && site->rank->standing != RANK_LOST ? site : NULL;
}

/* ---- Creation ---- */

struct labelled_site {
    uint32_t label;
    struct site *site;
};

static int by_label(const void *left, const void *right)
{
    const struct labelled_site *a = left, *b = right;
    return (a->label > b->label) - (a->label < b->label);
}

static uint32_t label_of(const struct sched_config *config, size_t rank, enum scope scope)
{
    if (scope == SCOPE_RACK)
        return config->sites ? config->sites[rank].rack : 0;
    return scope == SCOPE_NODE && config->sites ? config->sites[rank].node : (uint32_t)rank;
}

static bool group_sites(struct sched *sched, enum scope scope)
{
    size_t ranks = (size_t)sched->config.ranks;
    struct labelled_site *sorted = calloc(ranks, sizeof *sorted);
    if (!sorted)
        return false;
    for (size_t i = 0; i < ranks; i++)
        sorted[i] =
            (struct labelled_site){label_of(&sched->config, i, scope), &sched->locality->sites[i]};
    qsort(sorted, ranks, sizeof *sorted, by_label);
    struct list *group = &sched->locality->scopes[scope * ranks];
    for (size_t i = 0; i < ranks; i++) {
        group += i && sorted[i].label != sorted[i - 1].label;
        sorted[i].site->near[scope] = group;
    }
    free(sorted);
    return true;
}

bool locality_create(struct sched *sched)
{
    const struct sched_config *config = &sched->config;
    size_t ranks = (size_t)config->ranks, width = config->holders_per_map;
    if (!config->holders || !width || !config->maps)
        return true;
    struct locality *locality = sched->locality = calloc(1, sizeof *locality);
    if (!locality || !(locality->sites = calloc(ranks, sizeof *locality->sites)) ||
        !(locality->inputs = calloc(config->maps, sizeof *locality->inputs)) ||
        !(locality->replicas = calloc(config->maps * width, sizeof *locality->replicas)) ||
        !(locality->scopes = calloc(ranks * SCOPES, sizeof *locality->scopes)))
        return false;

    for (size_t i = 0; i < ranks; i++)
        locality->sites[i].rank = &sched->ranks[i];
    for (size_t map = 0; map < config->maps; map++) {
        struct input *input = &locality->inputs[map];
        input->map = &sched->phases[TASK_MAP].tasks[map];
        input->replicas = &locality->replicas[map * width];
        for (size_t i = 0; i < width; i++) {
            int rank = config->holders[map * width + i];
            input->replicas[i].input = input;
            if (rank >= 0 && rank < config->ranks)
                input->replicas[i].site = &locality->sites[rank];
        }
        list_move_to_back(&locality->unplanned, &input->link);
    }
    return group_sites(sched, SCOPE_RANK) && group_sites(sched, SCOPE_NODE) &&
           group_sites(sched, SCOPE_RACK);
}

void locality_destroy(struct locality *locality)
{
    if (!locality)
        return;
    free(locality->sites);
    free(locality->inputs);
    free(locality->replicas);
    free(locality->scopes);
    free(locality);
}

/* ---- Changes ---- */

void locality_note_map(struct sched *sched, const struct task *map)
{
    struct input *input = &sched->locality->inputs[map->index];
    for (uint32_t i = 0; i < sched->config.holders_per_map; i++)
        for (enum scope scope = 0; scope < SCOPES; scope++)
            list_leave(&input->replicas[i].within[scope]);
    input->planned = NULL;
    if (map->link.list == &sched->pending_maps)
        list_move_to_front(&sched->locality->unplanned, &input->link);
    else
        list_leave(&input->link);
}

void locality_move_input(struct sched *sched, const struct task *map, int rank)
{
    if (rank != SCHED_NO_HOLDER)
        sched->locality->inputs[map->index].replicas[0].site = &sched->locality->sites[rank];
}

void locality_note_vacancy(struct sched *sched, const struct rank *rank)
{
    struct site *site = &sched->locality->sites[rank->index];
    if (rank->vacancy.list == &sched->healthy_vacancies)
        list_move_to_back(&sched->locality->seekers[STAGE_PLANNED], &site->seeking);
    else
        list_leave(&site->seeking);
}

void locality_note_standing(struct sched *sched, const struct rank *rank)
{
    struct list *held = sched->locality->sites[rank->index].near[SCOPE_RANK];
    while (held->last)
        locality_note_map(sched, replica_at(held->last, SCOPE_RANK)->input->map);
}

void locality_note_finish(struct sched *sched, const struct attempt *map)
{
    sched->locality->finished_maps += map->splits;
    sched->locality->time_in_maps += sched->now - map->started;
}

/* ---- The plan ---- */

static bool has_less_planned(const struct site *a, const struct site *b)
{
    return a->plan.count * b->rank->slots < b->plan.count * a->rank->slots;
}

struct search {
    struct list frontier;
    struct site *emptiest;
};

static void reach_holders(struct sched *sched, struct search *search, struct input *input)
{
    for (uint32_t i = 0; i < sched->config.holders_per_map; i++) {
        struct site *site = holder(input, i);
        if (!site || site->search == sched->locality->searches ||
            site->rank->standing != RANK_USABLE || !site->rank->slots)
            continue;
        site->search = sched->locality->searches;
        site->newcomer = input;
        list_move_to_back(&search->frontier, &site->frontier);
        if (!search->emptiest || has_less_planned(site, search->emptiest))
            search->emptiest = site;
    }
}

static bool has_room(const struct sched *sched, const struct site *site)
{
    uint64_t planned = sched->pending_maps.count - sched->locality->unplanned.count;
    return site->plan.count * sched->usable_slots <= planned * site->rank->slots;
}

/* If the map's holders have their part already, one of their maps may move to another of its own
 * holders, and so on: a breadth-first search for an augmenting path. */
static void plan_map(struct sched *sched, struct input *input)
{
    struct search search = {0};
    sched->locality->searches++;
    reach_holders(sched, &search, input);
    for (size_t budget = SEARCHED_MAPS; search.frontier.first;) {
        struct site *site = LIST_ITEM(search.frontier.first, struct site, frontier);
        list_leave(&site->frontier);
        for (struct link *link = site->plan.last;
             link && budget && !has_room(sched, search.emptiest); link = link->previous, budget--)
            reach_holders(sched, &search, input_at(link));
    }
    list_move_to_back(&sched->locality->homeless, &input->link);
    for (struct site *site = search.emptiest; site;) {
        struct input *moved = site->newcomer;
        struct site *vacated = moved->planned;
        moved->planned = site;
        list_move_to_back(&site->plan, &moved->link);
        site = vacated;
    }
}

static void update_plan(struct sched *sched)
{
    struct locality *locality = sched->locality;
    if (!locality->unplanned.count)
        return;
    while (locality->unplanned.first) {
        struct input *input = input_at(locality->unplanned.first);
        plan_map(sched, input);
        for (uint32_t i = 0; i < sched->config.holders_per_map; i++) {
            struct site *site = holder(input, i);
            for (enum scope scope = 0; site && scope < SCOPES; scope++)
                list_move_to_back(site->near[scope], &input->replicas[i].within[scope]);
        }
    }
    for (struct link *link = sched->healthy_vacancies.first; link; link = link->next)
        locality_note_vacancy(sched, vacancy_at(link));
}

/* ---- Choosing ---- */

/* Of two maps that are planned for others, the one that would wait longer. */
static struct input *needier(struct input *best, struct input *other)
{
    if (!best || !other->planned)
        return other;
    return best->planned && has_less_planned(best->planned, other->planned) ? other : best;
}

static struct input *take_within(const struct site *site, enum scope scope)
{
    struct input *best = NULL;
    struct link *link = site->near[scope]->last;
    for (int i = 0; link && i < COMPARED_MAPS; i++, link = link->previous)
        best = needier(best, replica_at(link, scope)->input);
    return best;
}

static struct input *take_from_anywhere(const struct sched *sched)
{
    struct input *best = NULL;
    struct link *link = sched->pending_maps.last;
    for (int i = 0; link && i < COMPARED_MAPS; i++, link = link->previous)
        best = needier(best, &sched->locality->inputs[task_at(link)->index]);
    return best;
}

static struct input *find_map(const struct sched *sched, const struct site *site, enum stage stage)
{
    switch (stage) {
    case STAGE_PLANNED:
        return input_at(site->plan.first);
    case STAGE_RANK:
        return take_within(site, SCOPE_RANK);
    case STAGE_NODE:
        return take_within(site, SCOPE_NODE);
    case STAGE_HOMELESS:
        return input_at(sched->locality->homeless.first);
    case STAGE_RACK:
        return take_within(site, SCOPE_RACK);
    default:
        return take_from_anywhere(sched);
    }
}

static bool has_waited_enough(const struct sched *sched, const struct site *site)
{
    const struct locality *locality = sched->locality;
    int64_t mean = locality->time_in_maps / MAX(locality->finished_maps, 1);
    return sched->now - site->passed_over_at >= MIN(MAX(mean, SHORTEST_WAIT), LONGEST_WAIT);
}

/* A rank's wait does not begin again for each map, or a skewed input would leave it mostly idle. */
static void pass_over(struct sched *sched, struct site *site, enum stage stage)
{
    struct list *next = &sched->locality->seekers[stage + 1];
    if (stage == STAGE_HOMELESS && sched->config.wait_for_holders) {
        if (!site->passed_over)
            site->passed_over_at = sched->now;
        site->passed_over = true;
        if (!has_waited_enough(sched, site))
            next = &sched->locality->waiting;
    }
    list_move_to_back(next, &site->seeking);
}

bool locality_place(struct sched *sched)
{
    if (!sched->pending_maps.count)
        return false;
    update_plan(sched);
    for (enum stage stage = 0; stage < STAGES; stage++) {
        for (struct site *site; (site = seeker_at(sched->locality->seekers[stage].first));) {
            struct input *input = find_map(sched, site, stage);
            if (input) {
                sched_launch(sched, input->map, site->rank);
                return true;
            }
            pass_over(sched, site, stage);
        }
    }
    return false;
}

struct task *locality_nearest_map(struct sched *sched, const struct rank *rank)
{
    update_plan(sched);
    struct input *input = NULL;
    for (enum stage stage = 0; !input && stage < STAGES; stage++)
        input = find_map(sched, &sched->locality->sites[rank->index], stage);
    return input ? input->map : NULL;
}

void locality_end_waits(struct sched *sched)
{
    if (!locality_is_waiting(sched))
        return;
    for (struct link *link = sched->locality->waiting.first; link;) {
        struct site *site = seeker_at(link);
        link = link->next;
        if (has_waited_enough(sched, site))
            list_move_to_back(&sched->locality->seekers[STAGE_RACK], &site->seeking);
    }
}

bool locality_is_waiting(const struct sched *sched)
{
    return sched->locality && sched->locality->waiting.count && sched->pending_maps.count;
}

static const struct input *input_of(const struct sched *sched, const struct task *task)
{
    return sched->locality && task->kind == TASK_MAP ? &sched->locality->inputs[task->index] : NULL;
}

enum sched_locality locality_of(const struct sched *sched, const struct task *task,
                                const struct rank *rank)
{
    static const enum sched_locality names[] = {SCHED_SAME_RANK, SCHED_SAME_NODE, SCHED_SAME_RACK,
                                                SCHED_OTHER_RACK};
    const struct input *input = input_of(sched, task);
    enum scope nearest = SCOPES;
    bool located = false;
    for (uint32_t i = 0; input && i < sched->config.holders_per_map; i++) {
        const struct site *site = holder(input, i), *here = &sched->locality->sites[rank->index];
        located |= site != NULL;
        for (enum scope scope = 0; site && scope < nearest; scope++)
            if (site->near[scope] == here->near[scope])
                nearest = scope;
    }
    return located ? names[nearest] : SCHED_UNLOCATED;
}

struct rank *locality_vacant_holder(const struct sched *sched, const struct task *task)
{
    const struct input *input = input_of(sched, task);
    for (uint32_t i = 0; input && i < sched->config.holders_per_map; i++) {
        const struct site *site = holder(input, i);
        if (site && site->seeking.list && !has_failed_on(task, site->rank) &&
            !(task->runner && task->runner->rank == site->rank))
            return site->rank;
    }
    return NULL;
}
