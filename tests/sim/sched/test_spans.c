/* What spans gain, and that they cost nothing, in simulated time. Each job is also run with one
 * split a task, to compare with. */
#include "../random.h"
#include "base/bytes.h"
#include "sharing.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define SPAN_TIME (3 * SECOND)

enum { SEEDS = 10, UNLUCKY_RANK = 1 };

static const int64_t split_times[] = {20 * MILLISECOND, 100 * MILLISECOND, SECOND / 2, 2 * SECOND};

static struct scenario job_of(int ranks, uint32_t slots, int64_t split_time, uint64_t seed)
{
    struct scenario job = {.seed = seed,
                           .config = {.maps = MAX_TASKS,
                                      .reducers = (uint32_t)ranks,
                                      .ranks = ranks,
                                      .max_attempts = {4, 4},
                                      .speculate = {true, true},
                                      .span_time = SPAN_TIME},
                           .task_time = {split_time, 10 * MILLISECOND},
                           .noise_percent = 10,
                           .max_message_delay = MILLISECOND,
                           .rank_timeout = SECOND};
    for (int rank = 0; rank < ranks; rank++)
        job.ranks[rank].slots = slots;
    return job;
}

static struct outcome run(const struct scenario *job)
{
    struct outcome outcome = sim_run(job, false);
    if (outcome.violation)
        fail_msg("%s", outcome.violation);
    assert_true(outcome.succeeded);
    return outcome;
}

static struct outcome run_without_spans(struct scenario job)
{
    job.config.span_time = 0;
    return run(&job);
}

TEST(two_slots_build_few_tables_and_finish_together)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        for (int slower = 0; slower <= 200; slower += 20) {
            struct scenario job = job_of(2, 1, 20 * MILLISECOND, seed);
            job.ranks[UNLUCKY_RANK].extra_time_percent = slower;
            struct outcome outcome = run(&job);
            assert_in_range(outcome.actions[SCHED_ACCEPT_MAP], 2, slower ? 5 : 3);
            assert_in_range(llabs(outcome.last_on_rank[0] - outcome.last_on_rank[1]), 0,
                            70 * MILLISECOND);
        }
    }
}

TEST(every_slot_gets_work)
{
    for (uint32_t maps = MAX_RANKS * MAX_SLOTS; maps <= MAX_TASKS; maps++) {
        struct scenario job = job_of(MAX_RANKS, MAX_SLOTS, SECOND, 0);
        job.config.maps = maps;
        job.noise_percent = 0;
        struct outcome outcome = run(&job);
        assert_true(outcome.actions[SCHED_ACCEPT_MAP] >= MAX_RANKS * MAX_SLOTS);
        assert_true(outcome.time <= run_without_spans(job).time + 10 * MILLISECOND);
    }
}

/* That is all the work which a stop, or a lost rank with checkpoints, can cost a slot. */
TEST(a_span_holds_only_some_seconds)
{
    for (size_t i = 0; i < COUNT_OF(split_times); i++) {
        for (int style = 0; style < PROGRESS_STYLES; style++) {
            struct scenario job = job_of(1, 1, split_times[i], 0);
            job.progress_style = (enum progress_style)style;
            assert_in_range(run(&job).longest_span, SECOND, SPAN_TIME * 3 / 2 + 2 * split_times[i]);
        }
    }
}

enum trouble {
    NO_TROUBLE,
    SLOW_RANK,
    KILLED_RANK,
    STOPPED_RANK,
    PAUSED_RANK,
    STUCK_SPLIT,
    TROUBLES
};

static struct scenario troubled_job(enum trouble trouble, int ranks, int64_t split_time,
                                    uint64_t seed)
{
    struct scenario job = job_of(ranks, 1, split_time, seed);
    struct random random = {seed};
    int64_t whole = split_time * MAX_TASKS / ranks;
    struct fault fault = {trouble == KILLED_RANK ? FAULT_CRASH : FAULT_PAUSE, UNLUCKY_RANK,
                          random_between(&random, whole / 4, whole * 3 / 4), 1000 * SECOND};
    if (trouble == PAUSED_RANK) {
        job.rank_timeout = 600 * SECOND;
        fault.duration = whole / 2;
    }
    if (trouble == SLOW_RANK)
        job.ranks[UNLUCKY_RANK].extra_time_percent = 900;
    else if (trouble == STUCK_SPLIT)
        job.natures[TASK_MAP][random_between(&random, 0, MAX_TASKS - 1)] = TASK_STICKS_AT_START;
    else if (trouble != NO_TROUBLE)
        job.faults[job.fault_count++] = fault;
    return job;
}

/* Spans get no credit here for the cold tables that they save. */
TEST(trouble_costs_about_what_it_does_without_spans)
{
    static const char *const names[TROUBLES] = {"no trouble",     "a slow rank",   "a killed rank",
                                                "a stopped rank", "a paused rank", "a stuck split"};
    for (enum trouble trouble = 0; trouble < TROUBLES; trouble++) {
        for (int ranks = 2; ranks <= MAX_RANKS; ranks *= 4) {
            double ratios[COUNT_OF(split_times)];
            for (size_t i = 0; i < COUNT_OF(split_times); i++) {
                int64_t with = 0, without = 0;
                for (uint64_t seed = 0; seed < SEEDS; seed++) {
                    struct scenario job = troubled_job(trouble, ranks, split_times[i], seed);
                    with += run(&job).time;
                    without += run_without_spans(job).time;
                }
                ratios[i] = (double)with / (double)without;
                /* A span that stands still is waited for as long as it takes to redo, then redone.
                 */
                int64_t span = MIN(split_times[i] * MAX_TASKS / ranks, SPAN_TIME);
                bool stands_still = trouble > SLOW_RANK;
                assert_true(with <= without * 103 / 100 + stands_still * span * SEEDS);
            }
            print_message("%-15s on %d ranks: %.2fx %.2fx %.2fx %.2fx\n", names[trouble], ranks,
                          ratios[0], ratios[1], ratios[2], ratios[3]);
        }
    }
}

TEST(a_healthy_job_launches_no_backup)
{
    for (uint64_t seed = 0; seed < 600; seed++) {
        struct scenario shape = random_scenario(seed);
        int64_t time = split_times[seed % COUNT_OF(split_times)];
        struct scenario job = job_of(shape.config.ranks, shape.ranks[0].slots, time, seed);
        job.noise_percent = time < SECOND / 2 ? 200 : 30;
        job.span_cost = MIN(time, 100 * MILLISECOND);
        job.progress_style = shape.progress_style;
        job.max_message_delay = 30 * MILLISECOND;
        if (run(&job).paths[PATH_BACKUP])
            fail_msg("seed %d launched a backup", (int)seed);
    }
}

/* Three replicas on six ranks, of blocks that have so many splits each. */
static struct scenario stored_job(uint32_t splits_in_block, uint32_t slots, int64_t split_time,
                                  uint64_t seed)
{
    enum { RANKS = 6 };
    struct scenario job = job_of(RANKS, slots, split_time, seed);
    struct random random = {seed};
    job.config.holders_per_map = REPLICAS;
    job.config.wait_for_holders = true;
    for (uint32_t rank = 0; rank < RANKS; rank++)
        job.sites[rank] = (struct sched_site){rank, rank / 3};
    for (size_t map = 0; map < MAX_TASKS; map++) {
        int *holders = &job.holders[map * REPLICAS], writer = (int)(map / splits_in_block % RANKS);
        if (map % splits_in_block) {
            memcpy(holders, holders - REPLICAS, REPLICAS * sizeof *holders);
            continue;
        }
        holders[0] = writer;
        holders[1] = writer / 3 * 3 + (writer + (int)random_between(&random, 1, 2)) % 3;
        holders[2] = (1 - writer / 3) * 3 + (int)random_between(&random, 0, 2);
    }
    return job;
}

TEST(spans_stay_beside_their_input)
{
    for (uint32_t in_block = 1; in_block <= 8; in_block *= 2) {
        for (size_t i = 0; i < COUNT_OF(split_times); i++) {
            int64_t with = 0, without = 0, spans = 0, remote = 0;
            for (uint64_t seed = 0; seed < SEEDS; seed++) {
                struct scenario job = stored_job(in_block, 1 + seed % 2, split_times[i], seed);
                struct outcome outcome = run(&job);
                with += outcome.time;
                without += run_without_spans(job).time;
                spans += outcome.actions[SCHED_ACCEPT_MAP];
                remote += outcome.maps_launched[SCHED_SAME_RACK] +
                          outcome.maps_launched[SCHED_OTHER_RACK];
            }
            assert_in_range(remote, 0, SEEDS * MAX_TASKS / 10);
            assert_in_range(spans, 0, SEEDS * MAX_TASKS * 3 / 4);
            assert_in_range(with * 100 / without, 90, 115);
        }
    }
}

static struct shared_scenario shared;

/* The second job comes when the first has just taken every slot. */
static struct shared_outcome share(enum pool_policy policy, int ranks, struct pool_terms second)
{
    struct error error;
    shared = (struct shared_scenario){.allocation = job_of(ranks, 1, 0, 0),
                                      .policy = policy,
                                      .jobs = 2,
                                      .watch_from = SECOND / 2,
                                      .watch_until = 2 * SECOND};
    assert_int_equal(queues_parse(&shared.queues, faro_text("a 1\nb 3"), &error), 0);
    second.arrival = 10 * MILLISECOND;
    for (uint64_t job = 0; job < 2; job++)
        shared.submissions[job].job = job_of(ranks, 1, 200 * MILLISECOND, job);
    shared.submissions[1].terms = second;
    struct shared_outcome outcome = sim_share(&shared);
    if (outcome.violation)
        fail_msg("%s", outcome.violation);
    assert_true(outcome.jobs[0].succeeded && outcome.jobs[1].succeeded);
    return outcome;
}

static void check_share(enum pool_policy policy, struct pool_terms second, double slots)
{
    struct shared_outcome outcome = share(policy, 4, second);
    assert_float_equal(outcome.mean_slots[1], slots, 0.1);
    assert_true(!slots || outcome.first_launch[1] < 300 * MILLISECOND);
    assert_in_range(outcome.jobs[0].actions[SCHED_ACCEPT_MAP], 4, 16);
}

TEST(another_job_gets_its_share_within_a_split)
{
    check_share(POOL_FAIR, (struct pool_terms){0}, 2);
    check_share(POOL_CAPACITY, (struct pool_terms){.queue = 1}, 3);
    check_share(POOL_FIFO, (struct pool_terms){.priority = POOL_HIGH}, 4);
    check_share(POOL_FIFO, (struct pool_terms){0}, 0);
}

TEST(jobs_that_outnumber_the_slots_take_turns)
{
    struct shared_outcome outcome = share(POOL_FAIR, 1, (struct pool_terms){0});
    assert_in_range(outcome.first_launch[1], SECOND / 2, 3 * SECOND / 2);
    assert_in_range(outcome.jobs[0].actions[SCHED_ACCEPT_MAP], 4, MAX_TASKS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_slots_build_few_tables_and_finish_together),
        cmocka_unit_test(every_slot_gets_work),
        cmocka_unit_test(a_span_holds_only_some_seconds),
        cmocka_unit_test(trouble_costs_about_what_it_does_without_spans),
        cmocka_unit_test(a_healthy_job_launches_no_backup),
        cmocka_unit_test(spans_stay_beside_their_input),
        cmocka_unit_test(another_job_gets_its_share_within_a_split),
        cmocka_unit_test(jobs_that_outnumber_the_slots_take_turns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
