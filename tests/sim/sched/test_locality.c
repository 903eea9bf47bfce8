/* How many maps of small jobs run beside their input, and what that costs in simulated time. */
#include "../random.h"
#include "base/bytes.h"
#include "sim.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { RANKS = 6, RACK_SIZE = 3, FEWEST_MAPS = 8, MOST_MAPS = 50, SEEDS = 4 };

static struct scenario job_of(uint32_t maps, uint32_t slots, int64_t map_time, uint64_t seed)
{
    struct scenario job = {.seed = seed,
                           .config = {.maps = maps,
                                      .ranks = RANKS,
                                      .max_attempts = {4, 4},
                                      .speculate = {true, true},
                                      .holders_per_map = REPLICAS,
                                      .wait_for_holders = true},
                           .task_time = {map_time},
                           .noise_percent = 30,
                           .max_message_delay = MILLISECOND / 10,
                           .rank_timeout = SECOND};
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        job.ranks[rank].slots = slots;
        job.sites[rank] = (struct sched_site){rank, rank / RACK_SIZE};
    }
    for (size_t i = 0; i < COUNT_OF(job.holders); i++)
        job.holders[i] = SCHED_NO_HOLDER;
    return job;
}

/* Ties are broken by chance. */
static int emptiest_in_rack(int blocks[RANKS], int rack, int except, struct random *random)
{
    int best = except, start = (int)random_between(random, 0, RACK_SIZE - 1);
    for (int i = 0; i < RACK_SIZE; i++) {
        int rank = rack * RACK_SIZE + (start + i) % RACK_SIZE;
        if (rank != except && (best == except || blocks[rank] < blocks[best]))
            best = rank;
    }
    blocks[best]++;
    return best;
}

/* As the store does: on the writer, elsewhere in its rack, and in the other rack. */
static void store_input(struct scenario *job, int writers)
{
    struct random random = {job->seed};
    int blocks[RANKS] = {0};
    for (size_t map = 0; map < job->config.maps; map++) {
        int *holders = &job->holders[map * REPLICAS], writer = (int)map % writers;
        blocks[holders[0] = writer]++;
        holders[1] = emptiest_in_rack(blocks, writer / RACK_SIZE, writer, &random);
        holders[2] = emptiest_in_rack(blocks, 1 - writer / RACK_SIZE, writer, &random);
    }
}

static struct outcome run(const struct scenario *job)
{
    struct outcome outcome = sim_run(job, false);
    if (outcome.violation)
        fail_msg("%s", outcome.violation);
    assert_true(outcome.succeeded);
    return outcome;
}

static int64_t time_without_locality(struct scenario job)
{
    job.config.holders_per_map = 0;
    return run(&job).time;
}

static void check_small_jobs(uint32_t slots, int writers, int64_t map_time)
{
    int64_t time = 0, heedless_time = 0;
    for (uint32_t maps = FEWEST_MAPS; maps <= MOST_MAPS; maps++) {
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            struct scenario job = job_of(maps, slots, map_time, seed * MOST_MAPS + maps);
            store_input(&job, writers);
            struct outcome outcome = run(&job);
            if (outcome.maps_launched[SCHED_SAME_RANK] * 10 < maps * 9)
                fail_msg("%u of %u maps are local, with %u slots and %d writers",
                         outcome.maps_launched[SCHED_SAME_RANK], maps, slots, writers);
            time += outcome.time;
            heedless_time += time_without_locality(job);
        }
    }
    assert_in_range(time * 100 / heedless_time, 90, 105);
}

static void nine_in_ten_maps_of_every_small_job_are_local_at_little_cost(void **state)
{
    (void)state;
    for (uint32_t slots = 1; slots <= MAX_SLOTS; slots++) {
        check_small_jobs(slots, RANKS, 5 * MILLISECOND);
        check_small_jobs(slots, RANKS, SECOND);
        check_small_jobs(slots, 1, SECOND);
    }
}

static void input_on_one_rank_idles_the_others_only_briefly(void **state)
{
    (void)state;
    struct scenario job = job_of(MAX_TASKS, 1, 10 * SECOND, 1);
    job.noise_percent = 0;
    for (size_t map = 0; map < MAX_TASKS; map++)
        job.holders[map * REPLICAS] = 0;
    assert_true(run(&job).time <= time_without_locality(job) + SECOND / 2);
}

static void maps_stay_local_when_a_holder_is_lost(void **state)
{
    (void)state;
    struct scenario job = job_of(MOST_MAPS, 2, SECOND, 1);
    job.config.reducers = RANKS;
    job.faults[job.fault_count++] = (struct fault){FAULT_CRASH, .rank = 2, .at = 3 * SECOND};
    store_input(&job, RANKS);
    struct outcome outcome = run(&job);
    assert_true(outcome.paths[PATH_MAP_RERUN] >= 4);
    assert_in_range(outcome.maps_launched[SCHED_SAME_RACK] +
                        outcome.maps_launched[SCHED_OTHER_RACK],
                    0, MOST_MAPS / 10);
}

static void input_in_memory_never_waits_for_a_tick(void **state)
{
    (void)state;
    for (int holders = 1; holders <= RANKS; holders++) {
        struct scenario job = job_of(2 * RANKS, 1, MILLISECOND, 1);
        job.config.wait_for_holders = false;
        for (size_t map = 0; map < job.config.maps; map++)
            job.holders[map * REPLICAS] = (int)map % holders;
        struct outcome outcome = run(&job);
        assert_true(outcome.time < 4 * MILLISECOND);
        assert_true(outcome.maps_launched[SCHED_SAME_RANK] >= (uint32_t)holders);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nine_in_ten_maps_of_every_small_job_are_local_at_little_cost),
        cmocka_unit_test(input_on_one_rank_idles_the_others_only_briefly),
        cmocka_unit_test(maps_stay_local_when_a_holder_is_lost),
        cmocka_unit_test(input_in_memory_never_waits_for_a_tick),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
