/* Random jobs under random faults. FARO_TEST_SEED=N replays one with a trace, and
 * FARO_TEST_SEEDS=N runs more or fewer. */
#include "sim.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

enum { DEFAULT_SEEDS = 5000, MIN_JOBS_PER_PATH = 5 };

static struct outcome run_seed(uint64_t seed, bool trace)
{
    struct scenario scenario = random_scenario(seed);
    struct outcome outcome = sim_run(&scenario, trace);
    if (outcome.violation)
        fail_msg("%s, at %s; replay with FARO_TEST_SEED=%" PRIu64, outcome.violation,
                 format_duration(outcome.time).text, seed);
    return outcome;
}

static bool read_setting(const char *name, uint64_t *value)
{
    const char *text = getenv(name);
    if (text && !parse_count(text, value))
        fail_msg("%s is not a number: %s", name, text);
    return text;
}

static void count_jobs(uint32_t *jobs, const uint32_t *times, size_t count)
{
    for (size_t i = 0; i < count; i++)
        jobs[i] += times[i] > 0;
}

static void assert_all_reached(const char *what, const uint32_t *jobs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (jobs[i] < MIN_JOBS_PER_PATH)
            fail_msg("only %u jobs reached %s %zu", jobs[i], what, i);
}

static void every_job_keeps_the_rules(void **state)
{
    (void)state;
    uint64_t seed, seeds = DEFAULT_SEEDS;
    if (read_setting("FARO_TEST_SEED", &seed)) {
        run_seed(seed, true);
        return;
    }
    read_setting("FARO_TEST_SEEDS", &seeds);
    struct outcome jobs = {0};
    for (seed = 0; seed < seeds; seed++) {
        struct outcome outcome = run_seed(seed, false);
        count_jobs(jobs.actions, outcome.actions, ACTION_TYPES);
        count_jobs(jobs.kills, outcome.kills, KILL_REASONS);
        count_jobs(jobs.paths, outcome.paths, PATHS);
        count_jobs(jobs.maps_launched, outcome.maps_launched, LOCALITIES);
    }
    if (seeds < DEFAULT_SEEDS)
        return;
    assert_all_reached("sched_action_type", jobs.actions, ACTION_TYPES);
    assert_all_reached("kill_reason", jobs.kills, KILL_REASONS);
    assert_all_reached("path", jobs.paths, PATHS);
    assert_all_reached("sched_locality", jobs.maps_launched, LOCALITIES);
    assert_true(jobs.actions[SCHED_JOB_SUCCEEDED] > seeds / 2);
}

static void a_seed_replays_exactly(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct scenario scenario = random_scenario(seed);
        struct outcome first = sim_run(&scenario, false), second = sim_run(&scenario, false);
        assert_int_equal(first.time, second.time);
        assert_memory_equal(first.actions, second.actions, sizeof first.actions);
    }
}

static void a_lone_job_in_a_pool_gets_the_same_actions(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 1000; seed++) {
        struct scenario scenario = random_scenario(seed);
        uint64_t alone = sim_run(&scenario, false).history;
        scenario.pooled = true;
        if (sim_run(&scenario, false).history != alone)
            fail_msg("the pool changes the job of seed %" PRIu64, seed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_job_keeps_the_rules),
        cmocka_unit_test(a_seed_replays_exactly),
        cmocka_unit_test(a_lone_job_in_a_pool_gets_the_same_actions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
