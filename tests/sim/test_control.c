/* Random jobs under random mishaps. FARO_TEST_SEED=N replays one with a trace. FARO_TEST_SEEDS=N
 * runs more or fewer, from FARO_TEST_FIRST_SEED on. */
#include "simulation.h"

#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

enum { DEFAULT_SEEDS = 2500, MAX_REPORTED = 20 };

static char how_to_replay[64];

/* For an assertion of the product's. */
static void say_how_to_replay(int signal)
{
    (void)signal;
    if (write(STDERR_FILENO, how_to_replay, strlen(how_to_replay)) < 0)
        _exit(1);
}

static bool read_setting(const char *name, uint64_t *value)
{
    const char *text = getenv(name);
    if (text && !parse_count(text, value))
        fail_msg("%s is not a number: %s", name, text);
    return text;
}

static struct outcome run_seed(uint64_t seed, bool traces)
{
    struct scenario scenario = random_scenario(seed, true);
    snprintf(how_to_replay, sizeof how_to_replay, "replay with FARO_TEST_SEED=%" PRIu64 "\n", seed);
    struct outcome outcome = simulate(&scenario, traces);
    if (*outcome.violation)
        print_error("%s, at %s; %s", outcome.violation, format_duration(outcome.time).text,
                    how_to_replay);
    *how_to_replay = '\0';
    return outcome;
}

static struct outcome run(const struct scenario *scenario)
{
    struct outcome outcome = simulate(scenario, false);
    if (*outcome.violation) {
        simulate(scenario, true);
        fail_msg("%s", outcome.violation);
    }
    return outcome;
}

static int count_unreached(const char *what, bool is_reached)
{
    if (!is_reached)
        print_error("no seed reaches: %s\n", what);
    return !is_reached;
}

TEST(every_job_keeps_the_rules)
{
    uint64_t first = 0, seeds = DEFAULT_SEEDS, succeeded = 0;
    read_setting("FARO_TEST_FIRST_SEED", &first);
    read_setting("FARO_TEST_SEEDS", &seeds);
    struct outcome all = {0};
    int faults = 0;
    for (uint64_t seed = first; seed < first + seeds && faults < MAX_REPORTED; seed++) {
        struct outcome outcome = run_seed(seed, false);
        faults += *outcome.violation != '\0';
        succeeded += outcome.jobs_succeeded > 0;
        for (int i = 0; i < MASTER_STATES; i++)
            all.states[i] |= outcome.states[i];
        for (int i = 0; i < MAX_PATHS; i++)
            all.paths[i] |= outcome.paths[i];
    }
    assert_int_equal(faults, 0);
    if (seeds < DEFAULT_SEEDS)
        return;
    for (enum master_state i = 0; i <= MASTER_DISPLACED; i++)
        faults += count_unreached(master_state_name(i), all.states[i]);
    for (int i = 0; paths[i]; i++)
        faults += count_unreached(paths[i], all.paths[i]);
    assert_int_equal(faults, 0);
    assert_true(succeeded > seeds * 3 / 4);
}

/* They mean this only for as long as random_scenario stays as it is. */
TEST(seeds_that_found_faults_keep_the_rules)
{
    static const uint64_t seeds[] = {
        6,      /* a server's job took up offers that the ranks had been told to drop */
        174,    /* an ending job's slots went on while its attempts ran */
        941,    /* a rank was already in the new leader's term, and never joined */
        1701,   /* a later release refused a chain that had been stopped in its last job */
        3006,   /* a failure was logged after _SUCCESS */
        3572,   /* a paused master found that its successor had moved the result */
        6603,   /* a late standby ran a job again whose result a resuming launch had moved */
        9299,   /* a master undid its claim after it had shut another out */
        10337,  /* a slow fence found the output finished, with a log from before that */
        15439,  /* a spoiled step logged kills of attempts that it never started */
        18103,  /* a master that was fenced off skipped the maps that could not stage their parts */
        115479, /* a master that was fenced off removed a directory that its successor saved into */
        167033, /* a new leader had missed a loss, and a rank waited for the lost one for ever */
        426075, /* a fence that failed had removed the running master's checkpoints */
    };
    for (size_t i = 0; i < COUNT_OF(seeds); i++) {
        struct scenario scenario = random_scenario(seeds[i], false);
        run(&scenario);
    }
}

TEST(a_seed_replays_exactly)
{
    for (uint64_t seed = 0; seed < 30; seed++)
        assert_int_equal(run_seed(seed, false).history, run_seed(seed, false).history);
}

/* Each of four ranks runs one map and one reducer of step 1. One is lost before step 0 reads it. */
static struct scenario losing_a_partition(int rank)
{
    struct scenario scenario = calm_scenario(1, 4);
    struct model_job *job = scenario.jobs;
    job_add_edge(job, 1, EDGE_ONE_TO_ONE, 0, 4);
    job->steps[1].reducers = 4;
    job->steps[1].is_large = true;
    job_add_call(job, (struct driver_call){CALL_RUN, .step = 1});
    job_add_call(job, (struct driver_call){CALL_THINK, .duration = 5 * SECOND});
    job_add_edge(job, OUTPUT_STEP, EDGE_ONE_TO_ONE, 1, 0);
    scenario.mishaps[scenario.mishap_count++] =
        (struct mishap){MISHAP_CRASH, .rank = rank, .at = 2 * SECOND};
    return scenario;
}

static void expect_attempts(const struct scenario *scenario, uint32_t maps, uint32_t reducers,
                            uint32_t restores)
{
    struct outcome outcome = run(scenario);
    assert_int_equal(outcome.launches, 1);
    assert_int_equal(outcome.attempts[1][TASK_MAP], maps);
    assert_int_equal(outcome.attempts[1][TASK_REDUCE], reducers);
    assert_int_equal(outcome.attempts[1][TASK_RESTORE], restores);
    assert_int_equal(outcome.attempts[OUTPUT_STEP][TASK_MAP], 4);
}

TEST(a_lost_partition_is_made_again_alone)
{
    for (int rank = 0; rank < 4; rank++) {
        struct scenario scenario = losing_a_partition(rank);
        struct model_step *step = &scenario.jobs->steps[1];
        expect_attempts(&scenario, 4 + 1, 4 + 1, 0);
        step->has_large_maps = true;
        expect_attempts(&scenario, 4 + 4, 4 + 1, 0);
        step->is_large = false;
        expect_attempts(&scenario, 4, 4, 1);
        step->is_large = true;
        step->reducers = 0;
        expect_attempts(&scenario, 4 + 1, 0, 0);
    }
}

TEST(a_successor_keeps_no_part_made_from_a_map_that_has_changed)
{
    struct scenario scenario = calm_scenario(1, 4);
    struct model_job *job = scenario.jobs;
    job_add_edge(job, OUTPUT_STEP, EDGE_ONE_TO_ONE, 0, 4);
    job->steps[OUTPUT_STEP].reducers = MAX_TASKS;
    job->random_tasks[job->random_count++] = (struct model_task){OUTPUT_STEP, TASK_MAP, 3};
    scenario.mishap_count = 2;
    scenario.mishaps[0] = (struct mishap){MISHAP_CRASH, .rank = 3, .words = "part_size"};
    for (int actions = 0; actions < 25; actions++) {
        scenario.mishaps[1] =
            (struct mishap){MISHAP_CRASH, .words = "start again", .actions = actions};
        assert_true(outcome_has_path(run(&scenario), "takes over"));
    }
}

TEST(a_stall_of_a_minute_in_any_call_loses_no_rank)
{
    struct scenario scenario = losing_a_partition(0);
    scenario.jobs->call_count = 1;
    for (int call = 0;; call++) {
        *scenario.mishaps =
            (struct mishap){MISHAP_STALL, .duration = 60 * SECOND, .file_calls = call};
        struct outcome outcome = run(&scenario);
        assert_int_equal(outcome.ranks_lost, 0);
        assert_int_equal(outcome.launches, 1);
        if (outcome.time < 60 * SECOND) {
            assert_true(call > 30);
            break;
        }
    }
}

TEST(the_seed_keeps_the_rules)
{
    uint64_t seed = 0;
    read_setting("FARO_TEST_SEED", &seed);
    assert_string_equal(run_seed(seed, true).violation, "");
}

int main(void)
{
    const struct CMUnitTest replay[] = {cmocka_unit_test(the_seed_keeps_the_rules)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lost_partition_is_made_again_alone),
        cmocka_unit_test(a_successor_keeps_no_part_made_from_a_map_that_has_changed),
        cmocka_unit_test(a_stall_of_a_minute_in_any_call_loses_no_rank),
        cmocka_unit_test(seeds_that_found_faults_keep_the_rules),
        cmocka_unit_test(a_seed_replays_exactly),
        cmocka_unit_test(every_job_keeps_the_rules),
    };
    sigaction(SIGABRT,
              &(struct sigaction){.sa_handler = say_how_to_replay, .sa_flags = SA_RESETHAND}, NULL);
    return getenv("FARO_TEST_SEED") ? cmocka_run_group_tests(replay, NULL, NULL)
                                    : cmocka_run_group_tests(tests, NULL, NULL);
}
