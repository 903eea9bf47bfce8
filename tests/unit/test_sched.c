/* Short scenarios for the scheduler. Actions are compared as text: "launch m3.1@2" starts attempt 1
 * of map 3 on rank 2, and "m3.1@2*5" is a span of five maps. */
#include "base/buffer.h"
#include "base/units.h"
#include "graph/span.h"
#include "sched/sched.h"

#include <setjmp.h>
#include <stddef.h>

#include <cmocka.h>

#define MAP(task, number) ((struct attempt_id){TASK_MAP, task, number})
#define REDUCER(task, number) ((struct attempt_id){TASK_REDUCE, task, number})
#define SEND(...) send((struct sched_event){.type = __VA_ARGS__})
#define JOB(...) create((struct sched_config){__VA_ARGS__})
#define EXPECT(text) (assert_string_equal(buffer_text(&actions), text), forget_actions())
#define TEST(name) static void name(void **state __attribute__((unused)))

enum { DIGEST = 7, OTHER_DIGEST = 8 };

static struct sched *sched;
static struct buffer actions;
static int64_t now;
static int ranks;

static void describe(void *context, const struct sched_action *action)
{
    static const char *const verbs[] = {"launch",  "cut",    "shorten", "kill",   "accept",
                                        "forget",  "commit", "fail",    "skip",   "ban",
                                        "refetch", "redo",   "success", "defeat", "block"};
    static const char *const kills[] = {"outrun", "lost", "yield", "stale", "ended", "starved"};
    struct buffer *text = context;
    enum sched_action_type type = action->type;
    const char *verb = type == SCHED_KILL ? kills[action->reason] : verbs[type];
    buffer_printf(text, "%s%s", text->size ? ", " : "", action->backup ? "backup" : verb);
    if (type == SCHED_RANK_BANNED)
        buffer_printf(text, " %d", action->rank);
    else if (type == SCHED_MAP_BLOCKED)
        buffer_printf(text, " m%u", action->attempt.task);
    else if (type == SCHED_FORGET_MAP || action->offered)
        buffer_printf(text, " m%u@%d", action->attempt.task, action->rank);
    else if (type != SCHED_REFETCH && type != SCHED_REDO_REDUCERS && type != SCHED_JOB_SUCCEEDED)
        buffer_printf(text, " %c%u.%u@%d", task_kind_name(action->attempt.kind)[0],
                      action->attempt.task, action->attempt.number, action->rank);
    if (action->splits > 1)
        buffer_printf(text, "*%u", action->splits);
}

static void forget_actions(void)
{
    buffer_truncate(&actions, 0);
}

static void create(struct sched_config config)
{
    for (int kind = 0; kind < STAGE_KINDS; kind++)
        if (!config.max_attempts[kind])
            config.max_attempts[kind] = 4;
    now = 0;
    ranks = config.ranks;
    sched = sched_create(&config, describe, &actions);
    assert_non_null(sched);
}

static int destroy(void **state)
{
    (void)state;
    sched_destroy(sched);
    sched = NULL;
    buffer_free(&actions);
    return 0;
}

static void send(struct sched_event event)
{
    event.now = now;
    assert_int_equal(sched_step(sched, &event), 0);
}

static void join_all(uint32_t slots)
{
    for (int rank = 0; rank < ranks; rank++)
        SEND(SCHED_RANK_JOINED, .rank = rank, .slots = slots);
}

static void done(struct attempt_id attempt)
{
    SEND(SCHED_DONE, .attempt = attempt, .digests = &(uint64_t){DIGEST});
}

static void failed(struct attempt_id attempt)
{
    SEND(SCHED_FAILED, .attempt = attempt);
}

static void report(struct attempt_id attempt, double progress)
{
    SEND(SCHED_PROGRESS, .attempt = attempt, .progress = progress, .has_input = true);
}

static void tick_at(int64_t time)
{
    now = time;
    SEND(SCHED_TICK);
}

/* Leaves map i's output and reducer i's first attempt on rank i. */
static void reach_reducers(void)
{
    join_all(1);
    for (int map = 0; map < ranks; map++)
        done(MAP(map, 0));
    forget_actions();
}

TEST(maps_spread_in_order_once_all_ranks_are_known)
{
    JOB(.maps = 5, .reducers = 1, .ranks = 3);
    SEND(SCHED_RANK_JOINED, .rank = 0, .slots = 2);
    SEND(SCHED_RANK_JOINED, .rank = 1, .slots = 2);
    EXPECT("");
    SEND(SCHED_RANK_LOST, .rank = 2);
    EXPECT("launch m0.0@0, launch m1.0@1, launch m2.0@0, launch m3.0@1");
    report(MAP(0, 0), 0.5);
    done(MAP(1, 0));
    EXPECT("accept m1.0@1, launch m4.0@1");
    assert_float_equal(sched_progress(sched, TASK_MAP), 0.3, 1e-6);
}

TEST(an_empty_job_succeeds)
{
    JOB(.ranks = 1);
    join_all(1);
    EXPECT("success");
}

TEST(committed_maps_never_run_again)
{
    JOB(.maps = 2, .ranks = 2);
    join_all(1);
    done(MAP(1, 0));
    SEND(SCHED_RANK_LOST, .rank = 1);
    done(MAP(0, 0));
    EXPECT("launch m0.0@0, launch m1.0@1, commit m1.0@1, commit m0.0@0, success");
}

TEST(reducers_start_at_home_and_are_stolen_from_the_back)
{
    JOB(.reducers = 6, .ranks = 2);
    join_all(1);
    EXPECT("launch r0.0@0, launch r3.0@1");
    done(REDUCER(0, 0));
    done(REDUCER(1, 0));
    EXPECT("commit r0.0@0, launch r1.0@0, commit r1.0@0, launch r2.0@0");
    done(REDUCER(2, 0));
    EXPECT("commit r2.0@0, launch r5.0@0");
}

TEST(a_retry_waits_for_another_rank_until_none_is_left)
{
    JOB(.maps = 2, .ranks = 2, .max_attempts = {3});
    join_all(1);
    failed(MAP(0, 0));
    EXPECT("launch m0.0@0, launch m1.0@1, fail m0.0@0");
    done(MAP(1, 0));
    EXPECT("commit m1.0@1, launch m0.1@1");
    failed(MAP(0, 1));
    EXPECT("fail m0.1@1, launch m0.2@0");
    failed(MAP(0, 2));
    EXPECT("fail m0.2@0, defeat m0.2@0");
}

TEST(maps_are_skipped_up_to_the_limit)
{
    JOB(.maps = 3, .reducers = 1, .ranks = 1, .max_skipped_maps = 1);
    join_all(3);
    forget_actions();
    SEND(SCHED_FAILED, .attempt = MAP(0, 0), .permanent = true);
    EXPECT("fail m0.0@0, skip m0.0@0");
    SEND(SCHED_FAILED, .attempt = MAP(1, 0), .permanent = true);
    EXPECT("fail m1.0@0, ended m2.0@0, defeat m1.0@0");
}

TEST(a_rank_is_banned_when_others_do_what_it_failed)
{
    JOB(.maps = 7, .ranks = 2);
    join_all(3);
    for (uint32_t map = 0; map <= 4; map += 2) {
        failed(MAP(map, 0));
        done(MAP(map + 1, 0));
    }
    done(MAP(0, 1));
    done(MAP(2, 1));
    assert_null(strstr(buffer_text(&actions), "ban"));
    forget_actions();
    done(MAP(4, 1));
    EXPECT("commit m4.1@1, ban 0");
    failed(MAP(6, 0));
    SEND(SCHED_RANK_LOST, .rank = 1);
    EXPECT("fail m6.0@0, launch m6.1@1, lost m6.1@1, launch m6.2@0");
}

TEST(a_rank_is_banned_for_a_streak_while_others_succeed)
{
    JOB(.maps = 20, .ranks = 4);
    join_all(1);
    failed(MAP(0, 0));
    for (uint32_t map = 4; map <= 7; map++)
        failed(MAP(map, 0));
    for (uint32_t map = 1; map <= 3; map++)
        done(MAP(map, 0));
    forget_actions();
    failed(MAP(8, 0));
    EXPECT("fail m8.0@0, ban 0");
}

TEST(a_job_that_fails_everywhere_bans_nobody)
{
    JOB(.maps = 20, .ranks = 2, .max_attempts = {2}, .max_skipped_maps = 20);
    join_all(10);
    for (uint32_t number = 0; number < 2; number++)
        for (uint32_t map = 0; map < 20; map++)
            failed(MAP(map, number));
    assert_non_null(strstr(buffer_text(&actions), "success"));
    assert_null(strstr(buffer_text(&actions), "ban"));
}

TEST(a_losing_attempt_cannot_commit)
{
    JOB(.reducers = 2, .ranks = 2, .speculate = {true, true});
    join_all(1);
    now = SECOND;
    report(REDUCER(1, 0), 1);
    done(REDUCER(0, 0));
    tick_at(2 * SECOND);
    EXPECT("launch r0.0@0, launch r1.0@1, commit r0.0@0");
    tick_at(4 * SECOND);
    EXPECT("backup r1.1@0");
    done(REDUCER(1, 1));
    done(REDUCER(1, 0));
    EXPECT("outrun r1.0@1, commit r1.1@0, success");
}

TEST(a_failed_backup_leaves_the_original_running)
{
    JOB(.maps = 2, .ranks = 2, .max_attempts = {1}, .speculate = {true});
    join_all(1);
    done(MAP(0, 0));
    forget_actions();
    tick_at(SECOND);
    failed(MAP(1, 1));
    tick_at(2 * SECOND);
    done(MAP(1, 0));
    EXPECT("backup m1.1@0, fail m1.1@0, commit m1.0@1, success");
}

TEST(the_slowest_are_backed_up_first_up_to_the_cap)
{
    JOB(.maps = 7, .ranks = 10, .speculate = {true});
    join_all(1);
    forget_actions();
    const double rates[] = {0.2, 0.2, 0.02, 0.01, 0.03, 0.2, 0.2};
    for (int second = 1; second <= 2; second++) {
        now = second * SECOND;
        for (uint32_t map = 0; map < COUNT_OF(rates); map++)
            report(MAP(map, 0), rates[map] * second);
    }
    tick_at(now);
    EXPECT("backup m3.1@7, backup m2.1@8");
}

TEST(a_lone_task_gets_no_backup)
{
    JOB(.maps = 1, .ranks = 2, .speculate = {true});
    join_all(1);
    tick_at(100 * SECOND);
    EXPECT("launch m0.0@0");
}

TEST(a_small_last_map_makes_no_stragglers_of_the_rest)
{
    JOB(.maps = 3, .ranks = 3, .speculate = {true});
    join_all(1);
    done(MAP(2, 0));
    forget_actions();
    for (now = 0; now < 10 * SECOND; now += SECOND / 10) {
        report(MAP(0, 0), 0);
        report(MAP(1, 0), 0);
        tick_at(now);
    }
    EXPECT("");
}

TEST(a_lost_map_counts_once_and_reducers_yield_to_it)
{
    JOB(.maps = 2, .reducers = 2, .ranks = 2, .max_attempts = {1, 1});
    reach_reducers();
    SEND(SCHED_RANK_LOST, .rank = 1);
    EXPECT("lost r1.0@1, forget m1@1, yield r0.0@0, launch m1.1@0");
    done(MAP(1, 0));
    EXPECT("");
    done(MAP(1, 1));
    done(MAP(1, 1));
    EXPECT("accept m1.1@0, launch r0.1@0");
}

TEST(a_lost_map_runs_again_only_when_needed)
{
    JOB(.maps = 2, .reducers = 2, .ranks = 2);
    reach_reducers();
    done(REDUCER(1, 0));
    report(REDUCER(0, 0), 0.1);
    SEND(SCHED_RANK_LOST, .rank = 1);
    EXPECT("commit r1.0@1, forget m1@1");
    failed(REDUCER(0, 0));
    EXPECT("fail r0.0@0, launch m1.1@0");
}

TEST(a_random_map_that_runs_again_redoes_the_reducers)
{
    JOB(.maps = 3, .reducers = 3, .ranks = 3);
    reach_reducers();
    done(REDUCER(0, 0));
    report(REDUCER(1, 0), 0.1);
    SEND(SCHED_RANK_LOST, .rank = 2);
    EXPECT("commit r0.0@0, lost r2.0@2, forget m2@2, launch m2.1@0");
    SEND(SCHED_DONE, .attempt = MAP(2, 1), .digests = &(uint64_t){OTHER_DIGEST});
    EXPECT("stale r1.0@1, redo, refetch, accept m2.1@0, launch r0.1@0, launch r1.1@1");
}

TEST(damaged_output_is_made_and_fetched_again)
{
    JOB(.maps = 3, .reducers = 3, .ranks = 3);
    reach_reducers();
    done(REDUCER(0, 0));
    SEND(SCHED_INPUT_DAMAGED, .attempt = REDUCER(1, 0), .damaged_map = 2);
    EXPECT("commit r0.0@0, fail r1.0@1, stale r2.0@2, forget m2@2, refetch, launch m2.1@0");
    done(MAP(2, 1));
    EXPECT("accept m2.1@0, launch r2.1@2, launch r1.1@0");
}

TEST(a_new_master_takes_only_the_offers_that_match)
{
    JOB(.maps = 4, .reducers = 2, .ranks = 1);
    SEND(SCHED_RECALL_MAP, .attempt = MAP(0, 0), .digests = &(uint64_t){DIGEST});
    SEND(SCHED_RECALL_MAP, .attempt = MAP(1, 0), .digests = &(uint64_t){DIGEST});
    SEND(SCHED_RECALL_SKIP, .attempt = MAP(2, 0));
    SEND(SCHED_RECALL_COMMIT, .attempt = REDUCER(0, 0));
    for (uint32_t map = 0; map < 4; map++)
        SEND(SCHED_MAP_OFFERED, .attempt = MAP(map, 0),
             .digests = &(uint64_t){map ? OTHER_DIGEST : DIGEST});
    join_all(1);
    EXPECT("accept m0@0, accept m3@0, launch m1.0@0");
    done(MAP(1, 0));
    EXPECT("accept m1.0@0, launch r1.0@0");
}

TEST(a_job_that_was_committed_runs_nothing)
{
    JOB(.maps = 4, .reducers = 1, .ranks = 2);
    SEND(SCHED_RECALL_COMMIT, .attempt = REDUCER(0, 0));
    join_all(1);
    EXPECT("success");
}

TEST(stray_events_and_the_loss_of_all_ranks_do_no_harm)
{
    JOB(.maps = 1, .reducers = 1, .ranks = 1, .speculate = {true, true});
    join_all(1);
    join_all(5);
    done(MAP(9, 0));
    done(REDUCER(0, 0));
    SEND(SCHED_RANK_LOST, .rank = 9);
    SEND(SCHED_RANK_LOST, .rank = 0);
    join_all(1);
    tick_at(SECOND);
    EXPECT("launch m0.0@0, lost m0.0@0");
}

TEST(maps_go_to_the_rank_then_the_node_then_the_rack)
{
    const struct sched_site sites[] = {{9, 1}, {8, 70}, {7, 70}, {7, 70}};
    JOB(.maps = 4, .ranks = 4, .sites = sites, .holders = (int[]){3, 3, 3, 3},
        .holders_per_map = 1);
    join_all(1);
    EXPECT("launch m0.0@3, launch m3.0@2, launch m2.0@1, launch m1.0@0");
}

TEST(a_map_makes_way_for_one_with_fewer_holders)
{
    JOB(.maps = 3, .ranks = 3, .holders = (int[]){0, 1, 1, 2, 0, SCHED_NO_HOLDER},
        .holders_per_map = 2);
    join_all(1);
    EXPECT("launch m2.0@0, launch m0.0@1, launch m1.0@2");
}

TEST(a_rank_waits_once_for_holders_and_not_for_lost_ones)
{
    JOB(.maps = 5, .ranks = 3, .holders = (int[]){0, 0, 0, 0, 2}, .holders_per_map = 1,
        .wait_for_holders = true);
    SEND(SCHED_RANK_LOST, .rank = 2);
    join_all(1);
    EXPECT("launch m0.0@0, launch m4.0@1");
    done(MAP(4, 0));
    tick_at(200 * MILLISECOND);
    EXPECT("commit m4.0@1");
    tick_at(250 * MILLISECOND);
    EXPECT("launch m3.0@1");
    done(MAP(3, 0));
    EXPECT("commit m3.0@1, launch m2.0@1");
}

TEST(a_retry_goes_to_another_holder)
{
    JOB(.maps = 1, .ranks = 4, .holders = (int[]){1, 3}, .holders_per_map = 2);
    join_all(1);
    failed(MAP(0, 0));
    EXPECT("launch m0.0@1, fail m0.0@1, launch m0.1@3");
}

TEST(a_map_without_input_is_blocked_while_the_others_run)
{
    JOB(.maps = 3, .ranks = 2);
    SEND(SCHED_INPUT_LOST, .attempt = MAP(0, 0));
    SEND(SCHED_INPUT_LOST, .attempt = MAP(0, 0));
    join_all(1);
    EXPECT("block m0, launch m1.0@0, launch m2.0@1");
    done(MAP(1, 0));
    done(MAP(2, 0));
    EXPECT("commit m1.0@0, commit m2.0@1");
    assert_true(sched_is_blocked(sched, 0));
    assert_float_equal(sched_progress(sched, TASK_MAP), 2.0 / 3, 1e-6);
    SEND(SCHED_INPUT_FOUND, .attempt = MAP(0, 0), .rank = SCHED_NO_HOLDER);
    EXPECT("launch m0.0@0");
    assert_false(sched_is_blocked(sched, 0));
}

TEST(lost_input_ends_only_the_attempts_that_have_no_copy)
{
    JOB(.maps = 2, .ranks = 2, .max_attempts = {1, 1});
    join_all(1);
    report(MAP(1, 0), 0.5);
    forget_actions();
    SEND(SCHED_INPUT_LOST, .attempt = MAP(0, 0));
    SEND(SCHED_INPUT_LOST, .attempt = MAP(1, 0));
    EXPECT("block m0, starved m0.0@0");
    SEND(SCHED_INPUT_LOST, .attempt = MAP(1, 0), .permanent = true);
    EXPECT("block m1, starved m1.0@1");
    done(MAP(1, 0));
    EXPECT("");
    SEND(SCHED_INPUT_FOUND, .attempt = MAP(1, 0), .rank = SCHED_NO_HOLDER);
    EXPECT("launch m1.1@0");
}

TEST(a_finished_map_misses_its_input_only_when_it_must_run_again)
{
    JOB(.maps = 2, .reducers = 2, .ranks = 2);
    reach_reducers();
    SEND(SCHED_INPUT_LOST, .attempt = MAP(1, 0));
    EXPECT("");
    assert_false(sched_is_blocked(sched, 1));
    SEND(SCHED_RANK_LOST, .rank = 1);
    EXPECT("lost r1.0@1, forget m1@1, block m1, yield r0.0@0");
    SEND(SCHED_INPUT_FOUND, .attempt = MAP(1, 0), .rank = 0);
    EXPECT("launch m1.1@0");
}

TEST(a_map_follows_its_input_to_another_rank)
{
    for (int holder = 0; holder < 3; holder++) {
        JOB(.maps = 1, .ranks = 3, .holders = (int[]){1}, .holders_per_map = 1);
        SEND(SCHED_INPUT_LOST, .attempt = MAP(0, 0));
        join_all(1);
        forget_actions();
        SEND(SCHED_INPUT_FOUND, .attempt = MAP(0, 0), .rank = holder);
        EXPECT(((const char *[]){"launch m0.0@0", "launch m0.0@1", "launch m0.0@2"}[holder]));
        destroy(NULL);
    }
}

TEST(a_part_is_redone_alone_from_the_maps_that_are_there)
{
    JOB(.maps = 2, .reducers = 2, .ranks = 2);
    reach_reducers();
    done(REDUCER(0, 0));
    EXPECT("commit r0.0@0");
    SEND(SCHED_REDO_PART, .attempt.task = 1);
    SEND(SCHED_REDO_PART, .attempt.task = 2);
    EXPECT("");
    SEND(SCHED_REDO_PART, .attempt.task = 0);
    EXPECT("launch r0.1@0");
    done(REDUCER(1, 0));
    EXPECT("commit r1.0@1");
    done(REDUCER(0, 1));
    EXPECT("commit r0.1@0, success");
}

TEST(a_recalled_part_of_a_map_only_job_is_redone_by_its_map)
{
    JOB(.maps = 2, .ranks = 2, .first_attempt = 5);
    SEND(SCHED_RECALL_COMMIT, .attempt = MAP(0, 0));
    join_all(1);
    EXPECT("launch m1.5@0");
    SEND(SCHED_REDO_PART, .attempt.task = 0);
    EXPECT("launch m0.5@1");
}

/* ---- Spans ---- */

static void span_done(struct attempt_id attempt, uint32_t splits)
{
    static const uint64_t digests[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    SEND(SCHED_DONE, .attempt = attempt, .splits = splits, .digests = digests + attempt.task);
}

TEST(an_idle_slot_gets_a_tail_only_once_its_rank_has_cut_it_off)
{
    JOB(.maps = 12, .reducers = 1, .ranks = 2, .span_time = 3 * SECOND);
    join_all(1);
    EXPECT("launch m0.0@0*6, launch m6.0@1*6");
    now = 600 * MILLISECOND;
    report(MAP(6, 0), 1.5);
    span_done(MAP(0, 0), 6);
    EXPECT("accept m0.0@0*6, cut m6.0@1*6");
    tick_at(now + 50 * MILLISECOND);
    EXPECT("");
    SEND(SCHED_WAS_CUT, .attempt = MAP(6, 0), .splits = 3, .begun = 2);
    EXPECT("shorten m6.0@1*3, launch m9.0@0*3");
    assert_float_equal(sched_progress(sched, TASK_MAP), 7.5 / 12, 1e-6);
}

TEST(a_failure_counts_against_one_split_which_then_runs_alone)
{
    JOB(.maps = 6, .reducers = 1, .ranks = 1, .span_time = 3 * SECOND);
    join_all(1);
    EXPECT("launch m0.0@0*6");
    SEND(SCHED_FAILED, .attempt = MAP(0, 0), .splits = 3);
    EXPECT("shorten m0.0@0*3, fail m0.0@0*3, launch m2.1@0");
    span_done(MAP(2, 1), 1);
    EXPECT("accept m2.1@0, launch m0.1@0*2");
    span_done(MAP(0, 1), 2);
    EXPECT("accept m0.1@0*2, launch m3.0@0*3");
}

TEST(lost_spans_run_again_within_their_ends)
{
    JOB(.maps = 8, .reducers = 1, .ranks = 2, .span_time = 3 * SECOND);
    SEND(SCHED_MAP_OFFERED, .rank = 1, .attempt = MAP(0, 0), .splits = 3);
    SEND(SCHED_MAP_OFFERED, .rank = 1, .attempt = MAP(2, 0), .splits = 2);
    SEND(SCHED_MAP_OFFERED, .rank = 1, .attempt = MAP(3, 0), .splits = 5);
    EXPECT("accept m0@1*3, accept m3@1*5");
    SEND(SCHED_RANK_LOST, .rank = 1);
    SEND(SCHED_RANK_JOINED, .rank = 0, .slots = 1);
    EXPECT("forget m0@1*3, forget m3@1*5, launch m0.0@0*3");
}

TEST(a_cut_takes_no_split_that_has_begun)
{
    span_word word;
    span_start(&word, 10);
    assert_true(span_claim(&word, 2));
    assert_int_equal(span_cut(&word, 1.5, 0.5).splits, 6);
    assert_int_equal(span_cut(&word, 1.5, 1).splits, 5);
    assert_true(span_claim(&word, 3));
    assert_int_equal(span_cut(&word, 0, 0).splits, 3);
    assert_int_equal(span_cut(&word, 0, 0).splits, 3);
    assert_false(span_claim(&word, 4));
    assert_int_equal(span_read(&word).begun, 3);
}

#define SCENARIO(name) cmocka_unit_test_teardown(name, destroy)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(maps_spread_in_order_once_all_ranks_are_known),
        SCENARIO(an_empty_job_succeeds),
        SCENARIO(committed_maps_never_run_again),
        SCENARIO(reducers_start_at_home_and_are_stolen_from_the_back),
        SCENARIO(a_retry_waits_for_another_rank_until_none_is_left),
        SCENARIO(maps_are_skipped_up_to_the_limit),
        SCENARIO(a_rank_is_banned_when_others_do_what_it_failed),
        SCENARIO(a_rank_is_banned_for_a_streak_while_others_succeed),
        SCENARIO(a_job_that_fails_everywhere_bans_nobody),
        SCENARIO(a_losing_attempt_cannot_commit),
        SCENARIO(a_failed_backup_leaves_the_original_running),
        SCENARIO(the_slowest_are_backed_up_first_up_to_the_cap),
        SCENARIO(a_lone_task_gets_no_backup),
        SCENARIO(a_small_last_map_makes_no_stragglers_of_the_rest),
        SCENARIO(a_lost_map_counts_once_and_reducers_yield_to_it),
        SCENARIO(a_lost_map_runs_again_only_when_needed),
        SCENARIO(a_random_map_that_runs_again_redoes_the_reducers),
        SCENARIO(damaged_output_is_made_and_fetched_again),
        SCENARIO(a_new_master_takes_only_the_offers_that_match),
        SCENARIO(a_job_that_was_committed_runs_nothing),
        SCENARIO(stray_events_and_the_loss_of_all_ranks_do_no_harm),
        SCENARIO(maps_go_to_the_rank_then_the_node_then_the_rack),
        SCENARIO(a_map_makes_way_for_one_with_fewer_holders),
        SCENARIO(a_rank_waits_once_for_holders_and_not_for_lost_ones),
        SCENARIO(a_retry_goes_to_another_holder),
        SCENARIO(a_map_without_input_is_blocked_while_the_others_run),
        SCENARIO(lost_input_ends_only_the_attempts_that_have_no_copy),
        SCENARIO(a_finished_map_misses_its_input_only_when_it_must_run_again),
        SCENARIO(a_map_follows_its_input_to_another_rank),
        SCENARIO(a_part_is_redone_alone_from_the_maps_that_are_there),
        SCENARIO(a_recalled_part_of_a_map_only_job_is_redone_by_its_map),
        SCENARIO(an_idle_slot_gets_a_tail_only_once_its_rank_has_cut_it_off),
        SCENARIO(a_failure_counts_against_one_split_which_then_runs_alone),
        SCENARIO(lost_spans_run_again_within_their_ends),
        SCENARIO(a_cut_takes_no_split_that_has_begun),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
