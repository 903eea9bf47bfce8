/* The pool's interface. tests/sim/sched/test_sharing.c tests its policies. */
#include "base/buffer.h"
#include "base/units.h"
#include "sched/pool.h"

#include <malloc.h>
#include <setjmp.h>
#include <stddef.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define SEND(job, ...) send(job, (struct sched_event){.type = __VA_ARGS__})
#define ADD(name, ...) add(name, (struct sched_config){__VA_ARGS__})
#define EXPECT(text)                                                                               \
    (assert_string_equal(buffer_text(&actions), text), buffer_truncate(&actions, 0))

static struct pool *pool;
static struct buffer actions;
static int64_t now;

/* "a+m3@1" launches job a's map 3 on rank 1, "a-m3@1" kills it, and "a!" is the job's success. */
static void describe(void *name, const struct sched_action *action)
{
    if (action->type == SCHED_LAUNCH || action->type == SCHED_KILL)
        buffer_printf(&actions, "%s%c%c%u@%d ", (char *)name,
                      action->type == SCHED_LAUNCH ? '+' : '-',
                      task_kind_name(action->attempt.kind)[0], action->attempt.task, action->rank);
    else if (action->type == SCHED_JOB_SUCCEEDED)
        buffer_printf(&actions, "%s! ", (char *)name);
}

static void send(struct pool_job *job, struct sched_event event)
{
    event.now = now;
    assert_int_equal(pool_step(pool, job, &event), 0);
}

static struct pool_job *add(const char *name, struct sched_config config)
{
    struct pool_job *job = pool_add(pool, &config, (struct pool_terms){0}, describe, (void *)name);
    assert_non_null(job);
    return job;
}

static struct pool_job *start(struct pool_job *job)
{
    assert_int_equal(pool_start(pool, job, now), 0);
    return job;
}

static int create(void **state)
{
    (void)state;
    now = 0;
    pool = pool_create(2, POOL_FIFO, NULL);
    return !pool;
}

static int destroy(void **state)
{
    (void)state;
    pool_destroy(pool);
    buffer_free(&actions);
    return 0;
}

static void join_all(uint32_t slots)
{
    SEND(NULL, SCHED_RANK_JOINED, .rank = 0, .slots = slots);
    SEND(NULL, SCHED_RANK_JOINED, .rank = 1, .slots = slots);
}

TEST(a_removed_job_is_killed_before_its_slots_go_on)
{
    struct pool_job *a = start(ADD("a", .maps = 9)), *b = start(ADD("b", .maps = 1));
    EXPECT("");
    join_all(1);
    EXPECT("a+m0@0 a+m1@1 ");
    assert_int_equal(pool_job_slots(a), 2);
    assert_int_equal(pool_remove(pool, a, now), 0);
    EXPECT("a-m1@1 a-m0@0 b+m0@1 ");
    SEND(b, SCHED_DONE);
    EXPECT("b! ");
    assert_true(sched_progress(pool_job_sched(b), TASK_MAP) == 1);
}

TEST(a_job_hears_its_recalls_and_offers_before_the_ranks)
{
    join_all(1);
    struct pool_job *job = ADD("a", .maps = 2, .reducers = 1);
    SEND(job, SCHED_RECALL_MAP, .digests = &(uint64_t){7});
    SEND(job, SCHED_MAP_OFFERED, .rank = 1, .digests = &(uint64_t){7});
    SEND(NULL, SCHED_RANK_LOST, .rank = 0);
    SEND(NULL, SCHED_TICK);
    EXPECT("");
    start(job);
    EXPECT("a+m1@1 ");
}

TEST(a_slot_that_waits_for_locality_serves_the_next_job)
{
    join_all(1);
    start(ADD("a", .maps = 2, .holders = (int[]){0, 0}, .holders_per_map = 1,
              .wait_for_holders = true));
    struct pool_job *b = start(ADD("b", .maps = 2));
    EXPECT("a+m0@0 b+m0@1 ");
    now = SECOND;
    SEND(b, SCHED_DONE);
    EXPECT("a+m1@1 ");
}

TEST(stray_events_and_terms_do_no_harm)
{
    join_all(1);
    join_all(5);
    SEND(NULL, SCHED_RANK_LOST, .rank = 2);
    SEND(NULL, SCHED_RANK_LOST, .rank = 0);
    SEND(NULL, SCHED_RANK_LOST, .rank = 0);
    SEND(NULL, SCHED_RANK_JOINED, .rank = 0, .slots = 1);
    SEND(NULL, SCHED_DONE);
    struct sched_config config = {.maps = 3};
    assert_null(pool_add(pool, &config, (struct pool_terms){.queue = 1}, describe, NULL));
    start(add("a", config));
    EXPECT("a+m0@1 ");
}

static void run_jobs(int count)
{
    for (int i = 0; i < count; i++) {
        struct pool_job *job =
            start(ADD("a", .maps = 1, .reducers = 1, .holders = (int[]){1}, .holders_per_map = 1));
        SEND(job, SCHED_DONE);
        if (i % 2)
            SEND(job, SCHED_DONE, .attempt.kind = TASK_REDUCE);
        assert_int_equal(pool_remove(pool, job, now), 0);
        EXPECT(i % 2 ? "a+m0@1 a+r0@0 a! " : "a+m0@1 a+r0@0 a-r0@0 ");
    }
}

TEST(a_thousand_jobs_leave_nothing_behind)
{
    join_all(1);
    run_jobs(100); /* fills the allocator's caches */
    size_t before = mallinfo2().uordblks;
    run_jobs(1000);
    assert_in_range(mallinfo2().uordblks, 0, before + 1000);
}

TEST(names_are_read_in_any_case)
{
    enum pool_policy policy;
    enum pool_priority priority;
    assert_true(pool_parse_policy("Capacity", &policy) && policy == POOL_CAPACITY);
    assert_true(pool_parse_priority("very_low", &priority) && priority == POOL_VERY_LOW);
    assert_false(pool_parse_policy("", &policy) || pool_parse_priority("urgent", &priority));
    assert_string_equal(pool_priority_name(POOL_HIGH), "HIGH");
}

TEST(nothing_is_launched_until_the_last_hold_is_released)
{
    join_all(1);
    struct pool_job *a = start(ADD("a", .maps = 3));
    EXPECT("a+m0@0 a+m1@1 ");
    pool_hold(pool);
    pool_hold(pool);
    SEND(a, SCHED_DONE);
    start(ADD("b", .maps = 1));
    assert_int_equal(pool_remove(pool, a, now), 0);
    assert_int_equal(pool_release(pool), 0);
    EXPECT("a-m1@1 ");
    assert_int_equal(pool_release(pool), 0);
    EXPECT("b+m0@0 ");
}

TEST(a_held_pool_starts_no_map_whose_input_goes_with_a_rank)
{
    join_all(1);
    struct pool_job *a = start(ADD("a", .maps = 2));
    start(ADD("b", .maps = 1));
    EXPECT("a+m0@0 a+m1@1 ");
    pool_hold(pool);
    SEND(a, SCHED_DONE);
    SEND(NULL, SCHED_RANK_LOST, .rank = 1);
    SEND(a, SCHED_INPUT_LOST, .attempt.task = 1);
    assert_int_equal(pool_release(pool), 0);
    EXPECT("a-m1@1 b+m0@0 ");
}

TEST(a_blocked_job_lends_its_slots_to_the_one_that_makes_its_input)
{
    join_all(1);
    struct pool_job *a = start(ADD("a", .maps = 2)), *b = start(ADD("b", .maps = 2));
    EXPECT("a+m0@0 a+m1@1 ");
    SEND(a, SCHED_INPUT_LOST, .attempt.task = 1);
    EXPECT("a-m1@1 b+m0@1 ");
    SEND(b, SCHED_DONE);
    SEND(b, SCHED_REDO_PART, .attempt.task = 0);
    SEND(a, SCHED_INPUT_FOUND, .attempt.task = 1, .rank = SCHED_NO_HOLDER);
    EXPECT("b+m1@1 ");
    SEND(b, SCHED_DONE, .attempt.task = 1);
    SEND(a, SCHED_DONE);
    EXPECT("a+m1@1 b+m0@0 ");
}

#define SCENARIO(name) cmocka_unit_test_setup_teardown(name, create, destroy)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_removed_job_is_killed_before_its_slots_go_on),
        SCENARIO(a_job_hears_its_recalls_and_offers_before_the_ranks),
        SCENARIO(a_slot_that_waits_for_locality_serves_the_next_job),
        SCENARIO(nothing_is_launched_until_the_last_hold_is_released),
        SCENARIO(a_held_pool_starts_no_map_whose_input_goes_with_a_rank),
        SCENARIO(a_blocked_job_lends_its_slots_to_the_one_that_makes_its_input),
        SCENARIO(stray_events_and_terms_do_no_harm),
        SCENARIO(a_thousand_jobs_leave_nothing_behind),
        cmocka_unit_test(names_are_read_in_any_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
