#include "scenario.h"

#include "random.h"

#include <assert.h>

#define FOR_EVER (100000 * SECOND)

void job_add_edge(struct model_job *job, uint32_t reader, enum edge_kind kind, uint32_t step,
                  uint32_t splits)
{
    struct model_step *to = &job->steps[reader];
    uint32_t partitions = step ? model_partitions(&job->steps[step]) : splits;
    if (kind == EDGE_ONE_TO_ONE && to->maps + partitions > MAX_TASKS)
        return;
    assert(to->edge_count < MAX_EDGES);
    to->edges[to->edge_count++] =
        (struct edge){kind, step, .partitions = partitions, .first_map = to->maps};
    to->maps += kind == EDGE_ONE_TO_ONE ? partitions : 0;
    job->last_step = MAX(job->last_step, reader);
}

void job_add_call(struct model_job *job, struct driver_call call)
{
    assert(job->call_count < MAX_CALLS);
    job->calls[job->call_count++] = call;
}

struct scenario calm_scenario(uint64_t seed, int ranks)
{
    return (struct scenario){.seed = seed,
                             .ranks = ranks,
                             .slots = {1, 1, 1, 1, 1},
                             .job_count = 1,
                             .timeout = SECOND,
                             .task_time = 100 * MILLISECOND,
                             .message_delay = MILLISECOND,
                             .file_delay = MILLISECOND};
}

static uint32_t pick(struct random *random, uint32_t low, uint32_t high)
{
    return (uint32_t)random_between(random, low, high);
}

/* Mostly the latest, so that long lineages come about. */
static uint32_t pick_step(struct random *random, const struct model_job *job)
{
    return random_chance(random, 50) ? job->last_step : pick(random, 0, job->last_step);
}

static void add_step(struct random *random, struct model_job *job, uint32_t number)
{
    struct model_step *step = &job->steps[number];
    uint32_t first = pick_step(random, job), second = pick_step(random, job);
    uint32_t broadcast = pick_step(random, job);
    job_add_edge(job, number, EDGE_ONE_TO_ONE, first,
                 random_chance(random, 3) ? 0 : pick(random, 1, 5));
    if ((first || second) && random_chance(random, 30))
        job_add_edge(job, number, EDGE_ONE_TO_ONE, second, pick(random, 1, 2));
    if (broadcast && random_chance(random, 30))
        job_add_edge(job, number, EDGE_BROADCAST, broadcast, 0);
    step->reducers = random_chance(random, 35) ? 0 : pick(random, 1, 4);
    step->is_large = random_chance(random, 65);
    step->has_large_maps = random_chance(random, 35);
}

static void add_random_calls(struct random *random, struct model_job *job)
{
    while (job->call_count < MAX_CALLS - STEPS && random_chance(random, 55)) {
        struct driver_call call = {.step = pick(random, 1, job->last_step)};
        call.type = pick(random, CALL_WAIT, CALL_THINK);
        call.duration = random_chance(random, 8) ? 31 * SECOND : random_between(random, 0, SECOND);
        job_add_call(job, call);
    }
}

/* Spans need more splits than slots. */
static void add_splits(struct random *random, struct model_job *job)
{
    for (struct model_step *step = job->steps; step <= job->steps + job->last_step; step++)
        if (step->reducers && step->edge_count == 1 && !step->edges->step && step->maps)
            step->maps = step->edges->partitions = pick(random, step->maps, MAX_TASKS);
}

/* It may name a task that the step does not have. */
static struct model_task pick_task(struct random *random, const struct model_job *job)
{
    struct model_task name = {.step = pick(random, 0, job->last_step)};
    name.kind = job->steps[name.step].reducers && random_chance(random, 40);
    name.task = pick(random, 0, 1);
    return name;
}

static struct model_job random_job(struct random *random)
{
    struct model_job job = {0};
    uint32_t steps = random_chance(random, 35) ? 0 : pick(random, 1, STEPS - 1);
    for (uint32_t number = 1; number <= steps; number++) {
        add_step(random, &job, number);
        job_add_call(&job,
                     (struct driver_call){pick(random, CALL_START, CALL_RUN), .step = number});
        add_random_calls(random, &job);
    }
    add_step(random, &job, OUTPUT_STEP);
    job.needs_finishing = random_chance(random, 25);
    job.joins_parts = job.needs_finishing && random_chance(random, 70);
    job.empty_parts = random_chance(random, 15) ? pick(random, 1, 7) : 0;
    job.checkpoints = random_chance(random, 15);
    job.random_count = random_chance(random, 30) ? pick(random, 1, MAX_RANDOM_TASKS) : 0;
    for (uint32_t i = 0; i < job.random_count; i++)
        job.random_tasks[i] = pick_task(random, &job);
    job.has_bad_task = random_chance(random, 8);
    job.bad_task = pick_task(random, &job);
    job.may_skip = random_chance(random, 60);
    return job;
}

static struct mishap random_mishap(struct random *random, const struct scenario *scenario)
{
    struct mishap mishap = {.launch = random_chance(random, 15)};
    mishap.type = random_chance(random, 30) ? MISHAP_CRASH : pick(random, 0, MISHAP_TYPES - 1);
    /* A server has a ledger to keep a rank that was cut off from leading. */
    if (scenario->is_server && (mishap.type == MISHAP_CUT_OFF || mishap.type == MISHAP_CUT_ONE_WAY))
        mishap.type = MISHAP_PAUSE;
    mishap.rank = (int)random_between(random, 0, scenario->ranks - 1);
    mishap.peer = (int)random_between(random, 0, scenario->ranks - 1);
    if (random_chance(random, mishap.type >= MISHAP_STALL ? 75 : 30))
        mishap.rank = WHOEVER_LEADS;
    mishap.duration = random_between(random, 0, 4 * scenario->timeout);
    if (mishap.type == MISHAP_STALL && random_chance(random, 30))
        mishap.duration = 60 * SECOND;
    else if (random_chance(random, 25))
        mishap.duration /= 10;
    else if ((mishap.type == MISHAP_CUT_OFF || mishap.type == MISHAP_CUT_ONE_WAY) &&
             random_chance(random, 50))
        mishap.duration = FOR_EVER;
    if (random_chance(random, 30))
        mishap.state = pick(random, MASTER_INSPECTING, MASTER_CLOSING);
    else if (random_chance(random, 60))
        mishap.at =
            random_between(random, 0, (2 + 2 * scenario->jobs[0].last_step) * scenario->task_time);
    else
        mishap.at = random_between(random, 0, 4 * SECOND);
    mishap.actions = (int)pick(random, 0, random_chance(random, 70) ? 4 : 60);
    mishap.file_calls = (int)pick(random, 0, 8);
    return mishap;
}

static int sometimes(struct random *random, int percent, int most)
{
    return random_chance(random, percent) ? (int)random_between(random, 1, most) : 0;
}

/* Chance alone seldom strikes during a recovery. */
static void aim_at_recoveries(struct random *random, struct scenario *scenario)
{
    static const char *const cues[] = {
        "start again", "\"remake\"",  "\"restore\"", "\"same\":true",       "rank_lost",
        "takes over",  "\"digests\"", "run again",   "\"kind\":\"reduce\"", "that it offered"};
    struct model_job *job = scenario->jobs;
    scenario->has_store = true;
    while (scenario->ranks < MAX_RANKS)
        scenario->slots[scenario->ranks++] = 1;
    if (!job->random_count && random_chance(random, 50))
        job->random_tasks[job->random_count++] = pick_task(random, job);
    scenario->mishap_count = (int)pick(random, 3, MAX_MISHAPS);
    for (int i = 0; i < scenario->mishap_count; i++) {
        struct mishap *mishap = &scenario->mishaps[i];
        *mishap = random_mishap(random, scenario);
        mishap->type = random_chance(random, 50) ? MISHAP_CRASH : mishap->type;
        mishap->state = MASTER_NEW;
        mishap->words = i ? cues[pick(random, 0, COUNT_OF(cues) - 1)] : "part_size";
        mishap->at *= random_chance(random, 50);
        mishap->actions = (int)pick(random, 0, 20);
    }
}

struct scenario random_scenario(uint64_t seed, bool has_spans)
{
    struct random *random = &(struct random){seed};
    struct scenario scenario = calm_scenario(seed, (int)pick(random, 1, MAX_RANKS));
    for (int rank = 0; rank < scenario.ranks; rank++)
        scenario.slots[rank] = pick(random, 1, 3);
    scenario.is_server = random_chance(random, 12);
    scenario.policy = pick(random, POOL_FIFO, POOL_FAIR);
    scenario.job_count = scenario.is_server ? (int)pick(random, 2, MAX_JOBS) : 1;
    for (int job = 0; job < scenario.job_count; job++)
        scenario.jobs[job] = random_job(random);

    scenario.task_time = random_between(random, 20, 500) * MILLISECOND;
    scenario.message_delay = random_chance(random, 40) ? scenario.timeout / 12 : MILLISECOND;
    scenario.file_delay = random_chance(random, 30) ? 300 * MILLISECOND : MILLISECOND;
    scenario.sees_exits = random_chance(random, 60);
    scenario.speculates = random_chance(random, 60);
    scenario.uses_collectives = random_chance(random, 20);
    scenario.slow_percent = sometimes(random, 25, 15);
    scenario.failure_percent = sometimes(random, 25, 30);
    scenario.bad_save_percent = sometimes(random, 25, 60);
    scenario.damage_percent = sometimes(random, 15, 30);
    scenario.driver_crash_percent = sometimes(random, 20, 20);
    scenario.mishap_count = sometimes(random, 95, MAX_MISHAPS);
    for (int i = 0; i < scenario.mishap_count; i++)
        scenario.mishaps[i] = random_mishap(random, &scenario);
    if (!scenario.is_server && random_chance(random, 6)) {
        scenario.injected = (struct fault){"kill", FAULT_KILL, .kind = TASK_MAP};
        scenario.injected.rank = (int)random_between(random, WHOEVER_LEADS, scenario.ranks - 1);
        scenario.injected.fraction = pick(random, 0, 2) / 2.0;
    }
    scenario.removes_part = random_chance(random, 40);
    scenario.resumes_when_finished = random_chance(random, 8);
    scenario.is_revised = seed % 16 == 5;
    scenario.overwrites = seed % 7 == 2;
    if (seed % 4 == 0)
        aim_at_recoveries(random, &scenario);
    if (scenario.overwrites && seed % 3 == 0)
        scenario.mishaps[0].state = MASTER_DELIVERING;
    if (has_spans && random_chance(random, 80)) {
        scenario.span_time = scenario.task_time * pick(random, 1, 8);
        for (int job = 0; job < scenario.job_count; job++)
            add_splits(random, &scenario.jobs[job]);
    }
    return scenario;
}
