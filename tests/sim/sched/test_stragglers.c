/* What speculation gains and what it wastes, in simulated time. */
#include "base/bytes.h"
#include "sim.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { RANKS = 8, REDUCERS = 8, UNLUCKY_RANK = 3, TEN_TIMES_SLOWER = 900 };

static struct scenario even_job(uint32_t maps, int64_t map_time, int64_t reduce_time)
{
    struct scenario scenario = {.config = {.maps = maps,
                                           .reducers = REDUCERS,
                                           .ranks = RANKS,
                                           .max_attempts = {4, 4},
                                           .speculate = {true, true}},
                                .task_time = {map_time, reduce_time},
                                .noise_percent = 2,
                                .max_message_delay = MILLISECOND,
                                .rank_timeout = 600 * SECOND};
    for (int rank = 0; rank < RANKS; rank++)
        scenario.ranks[rank].slots = 1;
    return scenario;
}

static struct outcome run(const struct scenario *scenario)
{
    struct outcome outcome = sim_run(scenario, false);
    if (outcome.violation)
        fail_msg("%s", outcome.violation);
    assert_true(outcome.succeeded);
    return outcome;
}

/* Whole tasks go in rounds, so 16 maps need three on seven ranks, and 1.3 may be out of reach.
 * Then the job must come close to one that knew from the start not to use the slow rank. */
static void check_cost_of_slow_rank(struct scenario job, bool print)
{
    struct scenario seven_ranks = job;
    seven_ranks.config.ranks--;
    double healthy = (double)run(&job).time;
    double ideal = (double)run(&seven_ranks).time / healthy;
    job.ranks[UNLUCKY_RANK].extra_time_percent = TEN_TIMES_SLOWER;
    double cost = (double)run(&job).time / healthy;
    job.config.speculate[TASK_MAP] = job.config.speculate[TASK_REDUCE] = false;
    double unaided = (double)run(&job).time / healthy;

    /* Coarse progress takes half a second more to tell from noise. */
    double hesitation = job.progress_style == PROGRESS_SMOOTH ? 0 : 0.5 * SECOND / healthy;
    bool good = cost <= (ideal <= 1.3 ? 1.3 : 1.03 * ideal + hesitation) && cost < unaided;
    if (print || !good)
        print_message("%2u maps of %s, reducers of %s: %.2fx, on 7 ranks %.2fx, unaided %.2fx\n",
                      job.config.maps, format_duration(job.task_time[TASK_MAP]).text,
                      format_duration(job.task_time[TASK_REDUCE]).text, cost, ideal, unaided);
    assert_true(good);
}

static void a_slow_rank_costs_little(void **state)
{
    (void)state;
    for (int style = 0; style < PROGRESS_STYLES; style++) {
        for (uint32_t maps = 16; maps <= 64; maps *= 2) {
            for (int64_t time = SECOND / 2; time <= 2 * SECOND; time *= 2) {
                const int64_t reduce_times[] = {time / 10, time / 2, time};
                for (size_t i = 0; i < COUNT_OF(reduce_times); i++) {
                    struct scenario job = even_job(maps, time, reduce_times[i]);
                    job.progress_style = (enum progress_style)style;
                    check_cost_of_slow_rank(job, style == PROGRESS_SMOOTH && time == SECOND);
                }
            }
        }
    }
}

static void a_healthy_job_launches_no_backup(void **state)
{
    (void)state;
    const struct {
        int64_t time;
        int noise_percent;
    } tasks[] = {{3 * MILLISECOND, 200},
                 {50 * MILLISECOND, 200},
                 {150 * MILLISECOND, 200},
                 {300 * MILLISECOND, 200},
                 {SECOND, 50},
                 {5 * SECOND, 30}};
    for (uint64_t seed = 0; seed < 1500; seed++) {
        struct scenario job = random_scenario(seed);
        size_t size = seed % COUNT_OF(tasks);
        struct scenario healthy = even_job(job.config.maps, tasks[size].time, tasks[size].time);
        healthy.seed = seed;
        healthy.noise_percent = tasks[size].noise_percent;
        healthy.progress_style = job.progress_style;
        healthy.max_message_delay = 30 * MILLISECOND;
        healthy.config.ranks = job.config.ranks;
        for (int rank = 0; rank < job.config.ranks; rank++)
            healthy.ranks[rank].slots = job.ranks[0].slots;
        if (run(&healthy).paths[PATH_BACKUP])
            fail_msg("seed %d launched a backup", (int)seed);
    }
}

static void a_stuck_task_is_outrun(void **state)
{
    (void)state;
    const enum task_nature natures[] = {TASK_STICKS_AT_START, TASK_STICKS_AT_COMMIT};
    for (int style = 0; style < PROGRESS_STYLES; style++) {
        for (int kind = 0; kind < STAGE_KINDS; kind++) {
            for (size_t i = 0; i < COUNT_OF(natures); i++) {
                struct scenario job = even_job(8, SECOND, SECOND);
                job.progress_style = (enum progress_style)style;
                job.natures[kind][5] = natures[i];
                struct outcome outcome = run(&job);
                assert_int_equal(outcome.paths[PATH_BACKUP], 1);
                assert_int_equal(outcome.paths[PATH_BACKUP_WON], 1);
                assert_in_range(outcome.time, 3 * SECOND, 7 * SECOND);
            }
        }
    }
}

static void every_slot_of_a_paused_rank_is_outrun(void **state)
{
    (void)state;
    for (int ranks = 2; ranks <= 4; ranks++) {
        struct scenario job = even_job((uint32_t)ranks * MAX_SLOTS, SECOND, SECOND);
        job.config.ranks = ranks;
        job.config.reducers = 0;
        for (int rank = 0; rank < ranks; rank++)
            job.ranks[rank].slots = MAX_SLOTS;
        job.faults[job.fault_count++] =
            (struct fault){FAULT_PAUSE, .rank = 1, .at = SECOND / 2, .duration = 100 * SECOND};
        struct outcome outcome = run(&job);
        assert_int_equal(outcome.paths[PATH_BACKUP_WON], MAX_SLOTS);
        assert_in_range(outcome.time, 2 * SECOND, 4 * SECOND);
    }
}

static void a_rank_killed_halfway_costs_little(void **state)
{
    (void)state;
    struct scenario job = even_job(64, SECOND, SECOND / 10);
    int64_t healthy = run(&job).time;
    job.rank_timeout = SECOND;
    job.faults[job.fault_count++] =
        (struct fault){FAULT_CRASH, .rank = UNLUCKY_RANK, .at = healthy / 2};
    assert_in_range(run(&job).time, healthy, healthy * 13 / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_rank_costs_little),
        cmocka_unit_test(a_healthy_job_launches_no_backup),
        cmocka_unit_test(a_stuck_task_is_outrun),
        cmocka_unit_test(every_slot_of_a_paused_rank_is_outrun),
        cmocka_unit_test(a_rank_killed_halfway_costs_little),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
