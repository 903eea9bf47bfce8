#include "report/summary.h"
#include "support.h"

#include "base/json_text.h"
#include "base/units.h"

static struct stage_times times;

static void note(double seconds, json_t *event)
{
    assert_true(stage_times_note(&times, event, (int64_t)(seconds * SECOND)));
    json_decref(event);
}

static void begin_step(int step, int maps, int reducers)
{
    if (!times.slots)
        note(0, json_pack("{ss si}", "event", "rank_joined", "slots", 16));
    note(0, json_pack("{ss si s{si} s{si}}", "event", "widths", "step", step, "map", "slots", maps,
                      "reduce", "slots", reducers));
}

static void attempt(double seconds, const char *event, int step, const char *kind)
{
    note(seconds, json_pack("{ss si ss}", "event", event, "step", step, "kind", kind));
}

static void run_stage(int step, const char *kind, double start, double end)
{
    attempt(start, "start", step, kind);
    attempt(end, "done", step, kind);
}

static void assert_advice(struct job_state *state, double seconds, const char *expected)
{
    struct job_ending ending = bare_ending(STATUS_SUCCEEDED, NULL);
    ending.state = state ? state : ending.state;
    ending.stage_times = &times;
    ending.elapsed = (int64_t)(seconds * SECOND);
    json_t *summary = summary_as_json(&ending), *advice = json_object_get(summary, "advice");
    assert_int_equal(json_array_size(advice), *expected != 0);
    assert_string_equal(text_field(json_array_get(advice, 0), "text"), expected);
    json_decref(summary);
    stage_times_free(&times);
    times = (struct stage_times){0};
}

static void only_the_narrow_stage_is_named(void **state)
{
    (void)state;
    begin_step(0, 16, 1);
    run_stage(0, "map", 0, 5);
    run_stage(0, "reduce", 5, 8);
    assert_advice(NULL, 8, "1 reducer left 15 of the 16 slots idle for 3.00 s");
}

static void a_small_loss_is_not_worth_a_word(void **state)
{
    (void)state;
    begin_step(0, 1, 1);
    run_stage(0, "map", 0, 1);
    assert_advice(NULL, 1, "");
    begin_step(0, 16, 1);
    run_stage(0, "reduce", 97, 100);
    assert_advice(NULL, 100, "");
}

static void short_steps_add_up(void **state)
{
    (void)state;
    for (int step = 1; step < 9; step++) {
        begin_step(step, 4, 16);
        run_stage(step, "map", step, step + (step == 3 ? 0.75 : 0.5));
    }
    assert_advice(NULL, 9,
                  "in step 3, input for only 4 maps left 12 of the 16 slots idle for 0.75 s");
}

static void steps_side_by_side_fill_the_slots(void **state)
{
    (void)state;
    begin_step(1, 8, 0);
    begin_step(2, 8, 0);
    attempt(0, "start", 1, "map");
    attempt(0, "start", 2, "map");
    attempt(9, "done", 1, "map");
    attempt(9, "done", 2, "map");
    assert_advice(NULL, 9, "");
}

static void a_large_partition_matters_once_it_is_a_slots_share(void **state)
{
    (void)state;
    static struct task_state reducers[128];
    struct job_state job = {.task_counts[TASK_REDUCE] = 128, .tasks[TASK_REDUCE] = reducers};
    for (size_t i = 0; i < COUNT_OF(reducers); i++)
        reducers[i].counters.values[REDUCE_SHUFFLE_BYTES] = (i == 5 ? 4 : 1) * (int64_t)MIB;
    times.slots = 16;
    assert_advice(&job, 9, "");
    times.slots = 64;
    assert_advice(&job, 9, "reducer 5 got 3% of the data (4 MiB); the average other got 1 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_narrow_stage_is_named),
        cmocka_unit_test(a_small_loss_is_not_worth_a_word),
        cmocka_unit_test(short_steps_add_up),
        cmocka_unit_test(steps_side_by_side_fill_the_slots),
        cmocka_unit_test(a_large_partition_matters_once_it_is_a_slots_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
