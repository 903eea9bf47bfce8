/* Each scenario has only some kinds of trouble, so that one kind does not always hide another. */
#include "../random.h"
#include "base/bytes.h"
#include "sim.h"

static void choose_job(struct scenario *scenario, struct random *random)
{
    struct sched_config *config = &scenario->config;
    config->maps = (uint32_t)random_between(random, 0, 24);
    config->reducers = (uint32_t)random_between(random, 0, 9);
    config->ranks = (int)random_between(random, 1, 6);
    if (random_chance(random, 50))
        config->max_skipped_maps = (uint32_t)random_between(random, 1, 6);
    for (int kind = 0; kind < STAGE_KINDS; kind++) {
        config->max_attempts[kind] = (uint32_t)random_between(random, 1, 5);
        config->speculate[kind] = random_chance(random, 75);
        scenario->task_time[kind] = random_between(random, 10 * MILLISECOND, 800 * MILLISECOND);
    }
    scenario->noise_percent = (int)random_between(random, 0, 200);
    scenario->progress_style = (enum progress_style)random_between(random, 0, PROGRESS_STYLES - 1);
    scenario->damage_percent = random_chance(random, 15) ? 10 : 0;
}

static void choose_cluster(struct scenario *scenario, struct random *random)
{
    scenario->max_message_delay = random_chance(random, 50) ? SECOND : MILLISECOND;
    scenario->rank_timeout = random_between(random, 50 * MILLISECOND, 2 * SECOND);
    for (int i = 0; i < scenario->config.ranks; i++) {
        struct rank_traits *rank = &scenario->ranks[i];
        rank->slots = (uint32_t)random_between(random, 1, 3);
        if (random_chance(random, 12))
            rank->extra_time_percent = (int)random_between(random, 100, 900);
        if (random_chance(random, 12))
            rank->failure_percent = random_chance(random, 50) ? 100 : 40;
    }
}

static void choose_natures(struct scenario *scenario, struct random *random)
{
    static const struct {
        enum task_nature nature;
        int percent_of_jobs, percent_of_tasks;
    } troubles[] = {
        {TASK_RANDOM, 40, 50},         {TASK_BAD, 10, 8},
        {TASK_HOPELESS, 5, 8},         {TASK_WORKS_ONCE, 15, 20},
        {TASK_STICKS_AT_START, 10, 8}, {TASK_STICKS_AT_COMMIT, 10, 8},
    };
    for (size_t i = 0; i < COUNT_OF(troubles); i++)
        for (int kind = 0; kind < STAGE_KINDS; kind++)
            if (random_chance(random, troubles[i].percent_of_jobs))
                for (int task = 0; task < MAX_TASKS; task++)
                    if (random_chance(random, troubles[i].percent_of_tasks))
                        scenario->natures[kind][task] = troubles[i].nature;
}

static int64_t rough_job_time(const struct scenario *scenario)
{
    const struct sched_config *config = &scenario->config;
    int64_t work = config->maps * scenario->task_time[TASK_MAP] +
                   config->reducers * scenario->task_time[TASK_REDUCE];
    return work / config->ranks + 2 * scenario->task_time[TASK_REDUCE] +
           2 * scenario->max_message_delay;
}

static void choose_faults(struct scenario *scenario, struct random *random)
{
    int last_rank = scenario->config.ranks - 1;
    int survivor = (int)random_between(random, 0, last_rank);
    scenario->fault_count = (int)random_between(random, 0, MAX_FAULTS);
    for (int i = 0; i < scenario->fault_count; i++) {
        struct fault *fault = &scenario->faults[i];
        fault->type = (enum fault_type)random_between(random, FAULT_CRASH, FAULT_RESTART);
        fault->rank = (int)random_between(random, 0, last_rank);
        fault->at = random_between(random, 0, rough_job_time(scenario));
        fault->duration = random_between(random, 0, 2 * scenario->rank_timeout);
        if (fault->rank == survivor && fault->type != FAULT_RESTART) {
            fault->type = FAULT_PAUSE;
            fault->duration /= 2;
        }
    }
}

static void choose_locations(struct scenario *scenario, struct random *random)
{
    if (random_chance(random, 50))
        return;
    scenario->config.holders_per_map = REPLICAS;
    scenario->config.wait_for_holders = random_chance(random, 50);
    for (int rank = 0; rank < scenario->config.ranks; rank++) {
        uint32_t node = (uint32_t)random_between(random, 100, 105);
        scenario->sites[rank] = (struct sched_site){node, node / 2};
    }
    int last_holder = (int)random_between(random, 0, scenario->config.ranks - 1);
    for (size_t i = 0; i < COUNT_OF(scenario->holders); i++)
        scenario->holders[i] = (int)random_between(random, SCHED_NO_HOLDER, last_holder);
}

static void choose_spans(struct scenario *scenario, struct random *random)
{
    if (!scenario->config.reducers || random_chance(random, 25))
        return;
    scenario->config.span_time = scenario->task_time[TASK_MAP] * random_between(random, 1, 12);
    scenario->config.saves_spans = random_chance(random, 20);
    scenario->span_cost = random_between(random, 0, scenario->task_time[TASK_MAP]);
}

struct scenario random_scenario(uint64_t seed)
{
    struct scenario scenario = {.seed = seed};
    struct random random = {seed};
    choose_job(&scenario, &random);
    choose_cluster(&scenario, &random);
    choose_natures(&scenario, &random);
    choose_faults(&scenario, &random);
    choose_locations(&scenario, &random);
    choose_spans(&scenario, &random);
    return scenario;
}
