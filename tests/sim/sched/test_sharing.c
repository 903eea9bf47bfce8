/* The pool's policies in simulated time. FARO_TEST_SEED=N replays one of the random allocations. */
#include "../random.h"
#include "base/bytes.h"
#include "sharing.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define EACH_POLICY(policy) (enum pool_policy policy = POOL_FIFO; (policy) <= POOL_FAIR; (policy)++)
#define ASSERT_SLOTS(job, slots) assert_float_equal(outcome.mean_slots[job], slots, 0.3)

enum { RANKS = 6, SLOTS = 2, SEEDS = 900 };

static struct shared_scenario scenario;
static struct shared_outcome outcome;

static void set_queues(const char *text)
{
    struct error error;
    assert_int_equal(queues_parse(&scenario.queues, bytes_of(text, strlen(text)), &error), 0);
}

/* Twelve slots, watched once the tasks that ran at the start have ended. */
static void allocate(enum pool_policy policy, const char *queues)
{
    scenario =
        (struct shared_scenario){.allocation = {.config.ranks = RANKS, .rank_timeout = SECOND / 4},
                                 .policy = policy,
                                 .watch_from = 2 * SECOND,
                                 .watch_until = 5 * SECOND};
    for (int rank = 0; rank < RANKS; rank++)
        scenario.allocation.ranks[rank].slots = SLOTS;
    set_queues(queues);
}

static void crash(int rank, int64_t at)
{
    struct scenario *allocation = &scenario.allocation;
    allocation->faults[allocation->fault_count++] = (struct fault){FAULT_CRASH, rank, at, 0};
}

static struct scenario *submit(uint32_t maps, size_t queue, enum pool_priority priority, int64_t at)
{
    struct submission *submission = &scenario.submissions[scenario.jobs++];
    *submission = (struct submission){.job = {.seed = (uint64_t)scenario.jobs,
                                              .config = {.maps = maps,
                                                         .reducers = 2,
                                                         .max_attempts = {4, 4},
                                                         .speculate = {true, true}},
                                              .task_time = {SECOND, SECOND / 10},
                                              .noise_percent = 40,
                                              .max_message_delay = MILLISECOND},
                                      .terms = {queue, priority, .arrival = (uint64_t)at}};
    return &submission->job;
}

static void run(void)
{
    outcome = sim_share(&scenario);
    if (outcome.violation)
        fail_msg("%s", outcome.violation);
}

static void run_to_success(void)
{
    run();
    for (int job = 0; job < scenario.jobs; job++)
        assert_true(outcome.jobs[job].succeeded);
}

TEST(fifo_goes_by_priority_then_arrival)
{
    allocate(POOL_FIFO, "a 1\nb 100");
    submit(MAX_TASKS, 0, POOL_NORMAL, 0);
    submit(MAX_TASKS, 1, POOL_NORMAL, 20);
    submit(MAX_TASKS, 0, POOL_NORMAL, 10);
    submit(MAX_TASKS, 0, POOL_HIGH, 30);
    crash(1, SECOND / 2);
    run_to_success();
    ASSERT_SLOTS(3, 10);
    assert_true(outcome.jobs[3].time < outcome.jobs[0].time);
    assert_true(outcome.jobs[0].time < outcome.jobs[2].time);
    assert_true(outcome.jobs[2].time < outcome.jobs[1].time);
}

TEST(capacity_lends_idle_shares_and_serves_each_queue_in_order)
{
    allocate(POOL_CAPACITY, "a 20%\nb 40%\nidle 40%");
    submit(MAX_TASKS, 0, POOL_NORMAL, 0);
    submit(MAX_TASKS, 0, POOL_NORMAL, 1);
    submit(MAX_TASKS, 1, POOL_VERY_LOW, 2);
    run_to_success();
    ASSERT_SLOTS(0, 4);
    ASSERT_SLOTS(1, 0);
    ASSERT_SLOTS(2, 8);
}

TEST(fair_weighs_queues_and_then_priorities)
{
    allocate(POOL_FAIR, "a 1\nb 3");
    submit(MAX_TASKS, 0, POOL_VERY_HIGH, 0);
    submit(MAX_TASKS, 1, POOL_NORMAL, 1);
    submit(MAX_TASKS, 1, POOL_HIGH, 2);
    run_to_success();
    ASSERT_SLOTS(0, 3);
    ASSERT_SLOTS(1, 3);
    ASSERT_SLOTS(2, 6);
}

TEST(shares_and_maximums_follow_the_living_slots)
{
    for
        EACH_POLICY(policy)
        {
            allocate(policy, "capped 100 25%\na 1\nb 2");
            for (size_t queue = 0; queue < 3; queue++)
                submit(MAX_TASKS, queue, POOL_NORMAL, (int64_t)queue);
            crash(0, SECOND / 10);
            crash(4, SECOND / 5);
            run_to_success();
            ASSERT_SLOTS(0, 2);
            ASSERT_SLOTS(1, policy == POOL_FIFO ? 6 : 2);
            ASSERT_SLOTS(2, policy == POOL_FIFO ? 0 : 4);
        }
}

TEST(a_maximum_keeps_slots_from_long_tasks)
{
    for
        EACH_POLICY(policy)
        {
            allocate(policy, "batch 1 75%\nquick 1");
            submit(20, 0, POOL_NORMAL, 0)->task_time[TASK_MAP] = 60 * SECOND;
            submit(3, 1, POOL_NORMAL, SECOND);
            run_to_success();
            assert_int_equal(outcome.first_launch[1], SECOND);
        }
}

/* The flood keeps more jobs waiting than there are slots, for more than half a minute. */
static int64_t time_in_a_flood(enum pool_policy policy, size_t queue, enum pool_priority priority)
{
    allocate(policy, "flood 1000\nmeek 1");
    submit(4, queue, priority, SECOND / 2);
    for (int job = 1; job < MAX_JOBS; job++)
        submit(12, 0, POOL_NORMAL, (job - 1) * SECOND / 4);
    crash(3, 2 * SECOND);
    run_to_success();
    assert_true(outcome.jobs[MAX_JOBS - 1].time > 40 * SECOND);
    return outcome.jobs[0].time;
}

TEST(a_flood_of_jobs_starves_nobody)
{
    assert_in_range(time_in_a_flood(POOL_FIFO, 0, POOL_NORMAL), SECOND, 10 * SECOND);
    assert_in_range(time_in_a_flood(POOL_CAPACITY, 1, POOL_VERY_LOW), SECOND, 10 * SECOND);
    assert_in_range(time_in_a_flood(POOL_FAIR, 1, POOL_VERY_LOW), SECOND, 10 * SECOND);
    assert_in_range(time_in_a_flood(POOL_FAIR, 0, POOL_VERY_LOW), SECOND, 20 * SECOND);
}

/* Rank 0 fails a task, and is where its queue's one slot keeps coming free. */
TEST(a_retry_that_needs_another_rank_is_not_starved)
{
    static const char *const queues[] = {"a 1\nb 1", "a 1 50%\nb 1"};
    for (int i = 0; i < 6; i++) {
        allocate((enum pool_policy)(i % 3), queues[i / 3]);
        scenario.allocation.config.ranks = 2;
        scenario.allocation.ranks[0].slots = scenario.allocation.ranks[1].slots = 1;
        struct scenario *unlucky = submit(1, 0, POOL_NORMAL, 0);
        unlucky->natures[TASK_MAP][0] = TASK_BAD;
        unlucky->config.max_attempts[TASK_MAP] = 2;
        submit(MAX_TASKS, 1, POOL_NORMAL, 1)->task_time[TASK_MAP] = 3 * SECOND;
        submit(MAX_TASKS, 0, POOL_NORMAL, 2);
        run();
        assert_int_equal(outcome.jobs[0].actions[SCHED_ATTEMPT_FAILED], 2);
        assert_in_range(outcome.jobs[0].time, SECOND, 6 * SECOND);
    }
}

/* Both jobs' reducers fill every slot, and wait for output that died with a rank. */
TEST(waiting_reducers_never_block_maps_that_run_again)
{
    for
        EACH_POLICY(policy)
        {
            allocate(policy, "a 1\nb 1");
            scenario.allocation.rank_timeout = 5 * SECOND;
            for (size_t queue = 0; queue < 2; queue++) {
                struct scenario *job = submit(RANKS, queue, POOL_NORMAL, 0);
                job->config.reducers = RANKS;
                job->config.speculate[TASK_REDUCE] = false;
                job->noise_percent = 0;
                job->max_message_delay = 0;
            }
            /* Rank 2 is done early, and so dies before the last maps' output can be gathered. */
            scenario.allocation.ranks[2].extra_time_percent = -1;
            crash(2, SECOND * 995 / 1000);
            run_to_success();
            for (int job = 0; job < 2; job++)
                assert_true(outcome.jobs[job].kills[KILL_YIELD] &&
                            outcome.jobs[job].paths[PATH_MAP_RERUN]);
        }
}

TEST(a_backup_waits_until_no_job_has_a_first_attempt)
{
    for
        EACH_POLICY(policy)
        {
            allocate(policy, "a 100\nb 1");
            submit(6, 0, POOL_VERY_HIGH, 0)->natures[TASK_MAP][0] = TASK_STICKS_AT_START;
            submit(MAX_TASKS, 1, POOL_VERY_LOW, 1);
            run_to_success();
            ASSERT_SLOTS(0, 1);
            ASSERT_SLOTS(1, 11);
            assert_int_equal(outcome.jobs[0].paths[PATH_BACKUP_WON], 1);
        }
}

TEST(a_failure_or_a_removal_touches_no_other_job)
{
    for
        EACH_POLICY(policy)
        {
            allocate(policy, "default 1");
            struct scenario *failing = submit(MAX_TASKS, 0, POOL_NORMAL, 2);
            for (int map = 0; map < MAX_TASKS; map++)
                failing->natures[TASK_MAP][map] = TASK_BAD;
            submit(MAX_TASKS, 0, POOL_NORMAL, 1);
            scenario.submissions[1].removed_at = 3 * SECOND;
            submit(8, 0, POOL_NORMAL, 0)->task_time[TASK_MAP] = 30 * SECOND;
            run();
            assert_int_equal(outcome.jobs[0].actions[SCHED_JOB_FAILED], 1);
            assert_true(outcome.jobs[1].kills[KILL_JOB_ENDED] && !outcome.jobs[1].succeeded);
            assert_true(outcome.jobs[2].succeeded && outcome.jobs[2].time > outcome.jobs[0].time);
            assert_int_equal(outcome.jobs[2].actions[SCHED_LAUNCH], 8 + 2);
        }
}

static void run_random_allocation(uint64_t seed, struct outcome *totals)
{
    struct random random = {~seed};
    scenario = (struct shared_scenario){.allocation = random_scenario(seed),
                                        .policy = (enum pool_policy)(seed % 3),
                                        .jobs = (int)random_between(&random, 2, 5)};
    set_queues("a 1\nb 5 60%\nc 2 1%");
    for (int job = 0; job < scenario.jobs; job++) {
        int64_t arrival = random_between(&random, 0, 2 * SECOND);
        scenario.submissions[job] = (struct submission){
            random_scenario(random_next(&random)),
            {(size_t)random_between(&random, 0, 2),
             (enum pool_priority)random_between(&random, POOL_VERY_LOW, POOL_VERY_HIGH),
             .arrival = (uint64_t)arrival},
            random_chance(&random, 15) ? arrival + random_between(&random, 1, 5 * SECOND) : 0};
        int *holders = scenario.submissions[job].job.holders;
        for (int i = 0; i < MAX_TASKS * REPLICAS; i++)
            holders[i] = MIN(holders[i], scenario.allocation.config.ranks - 1);
    }
    outcome = sim_share(&scenario);
    if (outcome.violation)
        fail_msg("%s; replay with FARO_TEST_SEED=%" PRIu64, outcome.violation, seed);
    for (int job = 0; job < scenario.jobs; job++) {
        for (int type = 0; type < ACTION_TYPES; type++)
            totals->actions[type] += outcome.jobs[job].actions[type];
        for (int reason = 0; reason < KILL_REASONS; reason++)
            totals->kills[reason] += outcome.jobs[job].kills[reason];
    }
}

TEST(random_jobs_under_random_faults_keep_the_rules_and_end)
{
    struct outcome totals = {0};
    const char *replay = getenv("FARO_TEST_SEED");
    uint64_t seed;
    if (replay) {
        assert_true(parse_count(replay, &seed));
        run_random_allocation(seed, &totals);
        return;
    }
    for (seed = 0; seed < SEEDS; seed++)
        run_random_allocation(seed, &totals);
    for (int type = 0; type < ACTION_TYPES; type++)
        assert_true(totals.actions[type]);
    for (int reason = 0; reason < KILL_REASONS; reason++)
        assert_true(totals.kills[reason]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fifo_goes_by_priority_then_arrival),
        cmocka_unit_test(capacity_lends_idle_shares_and_serves_each_queue_in_order),
        cmocka_unit_test(fair_weighs_queues_and_then_priorities),
        cmocka_unit_test(shares_and_maximums_follow_the_living_slots),
        cmocka_unit_test(a_maximum_keeps_slots_from_long_tasks),
        cmocka_unit_test(a_flood_of_jobs_starves_nobody),
        cmocka_unit_test(a_retry_that_needs_another_rank_is_not_starved),
        cmocka_unit_test(waiting_reducers_never_block_maps_that_run_again),
        cmocka_unit_test(a_backup_waits_until_no_job_has_a_first_attempt),
        cmocka_unit_test(a_failure_or_a_removal_touches_no_other_job),
        cmocka_unit_test(random_jobs_under_random_faults_keep_the_rules_and_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
