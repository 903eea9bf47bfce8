/* Fails the allocations of the controls in a simulation, one in each run. The simulation's rules
 * still hold: a control that has run out of memory does nothing more, its rank drops out, and the
 * job comes to the right answer without it, or when it is launched again.
 *
 * Most allocations repeat an earlier one's stack of calls, and those are failed only if
 * FARO_TEST_EVERY_ALLOCATION is set. FARO_TEST_SEED=N fails only the Nth, with a trace. */
#include "base/hash.h"
#include "simulation.h"
#include "wrapper.h"

#include <errno.h>
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

enum { MAX_ALLOCATIONS = 1 << 16, MAX_LIVE = 1 << 14, MAX_FRAMES = 7, MAX_REPORTED = 20 };

static struct {
    size_t count, failing;            /* the first is number 1 */
    uint64_t stacks[MAX_ALLOCATIONS]; /* from the run in which none fails */
    void *live[MAX_LIVE];             /* of those that a control has made */
    size_t live_count;
} allocations;

static char how_to_replay[64];

static bool may_allocate(void)
{
    if (!simulation_is_in_control())
        return true;
    if (++allocations.count == allocations.failing) {
        errno = ENOMEM;
        return false;
    }
    if (!allocations.failing && allocations.count < MAX_ALLOCATIONS) {
        void *frames[MAX_FRAMES];
        size_t depth = (size_t)backtrace(frames, MAX_FRAMES);
        allocations.stacks[allocations.count] =
            hash_bytes(bytes_of((const char *)frames, depth * sizeof *frames));
    }
    return true;
}

static void *note(void *memory)
{
    if (memory && simulation_is_in_control()) {
        if (allocations.live_count == MAX_LIVE)
            abort();
        allocations.live[allocations.live_count++] = memory;
    }
    return memory;
}

static void forget(const void *memory)
{
    for (size_t i = allocations.live_count; memory && i-- > 0;) {
        if (allocations.live[i] == memory) {
            allocations.live[i] = allocations.live[--allocations.live_count];
            return;
        }
    }
}

WRAPPER(void *, malloc, size_t size)
{
    return may_allocate() ? note(__real_malloc(size)) : NULL;
}

WRAPPER(void *, calloc, size_t count, size_t size)
{
    return may_allocate() ? note(__real_calloc(count, size)) : NULL;
}

WRAPPER(void *, reallocarray, void *memory, size_t count, size_t size)
{
    if (!may_allocate())
        return NULL;
    forget(memory);
    return note(__real_reallocarray(memory, count, size));
}

WRAPPER(void *, realloc, void *memory, size_t size)
{
    return __wrap_reallocarray(memory, 1, size);
}

WRAPPER(void, free, void *memory)
{
    forget(memory);
    __real_free(memory);
}

WRAPPER(char *, strdup, const char *text)
{
    return may_allocate() ? note(__real_strdup(text)) : NULL;
}

WRAPPER(int, vasprintf, char **text, const char *format, va_list arguments)
{
    int size = may_allocate() ? __real_vasprintf(text, format, arguments) : -1;
    note(size < 0 ? NULL : *text);
    return size;
}

WRAPPER(int, asprintf, char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = __wrap_vasprintf(text, format, arguments);
    va_end(arguments);
    return size;
}

/* What _FORTIFY_SOURCE makes of those two. */
WRAPPER(int, __vasprintf_chk, char **text, int level, const char *format, va_list arguments)
{
    (void)level;
    return __wrap_vasprintf(text, format, arguments);
}

WRAPPER(int, __asprintf_chk, char **text, int level, const char *format, ...)
{
    (void)level;
    va_list arguments;
    va_start(arguments, format);
    int size = __wrap_vasprintf(text, format, arguments);
    va_end(arguments);
    return size;
}

/* For an assertion of the product's. */
static void say_how_to_replay(int signal)
{
    (void)signal;
    if (write(STDERR_FILENO, how_to_replay, strlen(how_to_replay)) < 0)
        _exit(1);
}

static struct outcome run(const struct scenario *scenario, size_t failing, bool traces)
{
    allocations.count = allocations.live_count = 0;
    allocations.failing = failing;
    snprintf(how_to_replay, sizeof how_to_replay, "replay with FARO_TEST_SEED=%zu\n", failing);
    struct outcome outcome = simulate(scenario, traces);
    if (!*outcome.violation && allocations.live_count)
        strcpy(outcome.violation, "memory is leaked");
    /* A job with a random task may fail if it loses a rank in its last step. */
    if (!*outcome.violation && !outcome.jobs_succeeded && !scenario->jobs->random_count)
        strcpy(outcome.violation, "a job never succeeds");
    if (!*outcome.violation && scenario->is_revised && outcome_has_path(outcome, "stopped") &&
        !outcome_has_path(outcome, "earlier release"))
        strcpy(outcome.violation, "an earlier release's work is kept");
    if (*outcome.violation)
        print_error("%s; %s", outcome.violation, how_to_replay);
    return outcome;
}

static bool is_worth_failing(size_t number)
{
    size_t first = 1;
    while (allocations.stacks[first] != allocations.stacks[number])
        first++;
    return first == number || getenv("FARO_TEST_EVERY_ALLOCATION");
}

static void fail_each_allocation(struct scenario scenario, const char *const *expected_paths)
{
    const char *only = getenv("FARO_TEST_SEED");
    scenario.may_lack_memory = true;
    struct outcome outcome = run(&scenario, only ? strtoul(only, NULL, 10) : 0, only);
    assert_string_equal(outcome.violation, "");
    if (only)
        return;
    for (; *expected_paths; expected_paths++)
        if (!outcome_has_path(outcome, *expected_paths))
            fail_msg("the scenario no longer reaches: %s", *expected_paths);
    size_t count = allocations.count, failed = 0, dropped_out = 0, faults = 0;
    assert_in_range(count, 500, MAX_ALLOCATIONS - 1);
    for (size_t number = 1; number <= count && faults < MAX_REPORTED; number++) {
        if (!is_worth_failing(number))
            continue;
        outcome = run(&scenario, number, false);
        failed++;
        dropped_out += (size_t)outcome.ranks_out_of_memory;
        faults += *outcome.violation != '\0';
    }
    print_message("failed %zu of %zu allocations; %zu made a rank drop out\n", failed, count,
                  dropped_out);
    assert_int_equal(faults, 0);
    assert_true(dropped_out > failed / 2);
}

static void add_mishap(struct scenario *scenario, struct mishap mishap)
{
    scenario->mishaps[scenario->mishap_count++] = mishap;
}

/* A saved step and an unsaved one feed the output, and the master is lost before it. */
TEST(in_a_graph_with_a_failover)
{
    struct scenario scenario = calm_scenario(1, 3);
    struct model_job *job = scenario.jobs;
    job_add_edge(job, 1, EDGE_ONE_TO_ONE, 0, 2);
    job_add_edge(job, 2, EDGE_ONE_TO_ONE, 0, 2);
    job->steps[2].reducers = 2;
    job->steps[2].is_large = true;
    job_add_edge(job, OUTPUT_STEP, EDGE_ONE_TO_ONE, 2, 0);
    job_add_edge(job, OUTPUT_STEP, EDGE_BROADCAST, 1, 0);
    job_add_call(job, (struct driver_call){CALL_START, .step = 1});
    job_add_call(job, (struct driver_call){CALL_RUN, .step = 2});
    job_add_call(job, (struct driver_call){CALL_READ, .step = 1});
    job_add_call(job, (struct driver_call){CALL_RELEASE, .step = 1});
    job_add_call(job, (struct driver_call){CALL_THINK, .duration = SECOND});
    job->needs_finishing = job->joins_parts = true;
    scenario.sees_exits = true;
    add_mishap(&scenario, (struct mishap){MISHAP_CRASH, .at = SECOND});
    fail_each_allocation(scenario, (const char *[]){"takes over", "\"remake", "\"restore\"",
                                                    "partition that it offered", NULL});
}

TEST(in_a_job_that_fails_tasks_and_is_stopped_and_resumed)
{
    struct scenario scenario = calm_scenario(1, 2);
    struct model_job *job = scenario.jobs;
    job_add_edge(job, OUTPUT_STEP, EDGE_ONE_TO_ONE, 0, 3);
    job->steps[OUTPUT_STEP].reducers = 3;
    job->checkpoints = job->has_bad_task = job->may_skip = true;
    job->empty_parts = 1 << 1;
    scenario.sees_exits = scenario.removes_part = scenario.uses_collectives = true;
    add_mishap(&scenario, (struct mishap){MISHAP_SIGNAL, .at = 620 * MILLISECOND});
    fail_each_allocation(scenario,
                         (const char *[]){"\"skip", "stopped", "\"undo", "\"restored", NULL});
}

TEST(in_a_graph_whose_step_comes_out_differently)
{
    struct scenario scenario = calm_scenario(1, 2);
    struct model_job *job = scenario.jobs;
    job_add_edge(job, 1, EDGE_ONE_TO_ONE, 0, 2);
    job->steps[1].is_large = true;
    job->random_tasks[job->random_count++] = (struct model_task){1, TASK_MAP, 1};
    job_add_edge(job, OUTPUT_STEP, EDGE_ONE_TO_ONE, 1, 0);
    job_add_call(job, (struct driver_call){CALL_RUN, .step = 1});
    job_add_call(job, (struct driver_call){CALL_THINK, .duration = SECOND});
    job_add_call(job, (struct driver_call){CALL_READ, .step = 1});
    scenario.sees_exits = scenario.resumes_when_finished = true;
    add_mishap(&scenario, (struct mishap){MISHAP_CRASH, .rank = 1, .at = SECOND / 2});
    fail_each_allocation(scenario,
                         (const char *[]){"later steps run again", "finished already", NULL});
}

TEST(in_a_job_that_a_later_release_resumes)
{
    struct scenario scenario = calm_scenario(1, 1);
    job_add_edge(scenario.jobs, OUTPUT_STEP, EDGE_ONE_TO_ONE, 0, 3);
    scenario.is_revised = true;
    add_mishap(&scenario, (struct mishap){MISHAP_SIGNAL, .words = "part_size"});
    fail_each_allocation(scenario, (const char *[]){"stopped", "earlier release", NULL});
}

TEST(in_spans_that_are_cut_and_offered)
{
    struct scenario scenario = calm_scenario(1, 3);
    job_add_edge(scenario.jobs, OUTPUT_STEP, EDGE_ONE_TO_ONE, 0, MAX_TASKS);
    scenario.jobs->steps[OUTPUT_STEP].reducers = 1;
    scenario.jobs->checkpoints = scenario.sees_exits = true;
    scenario.span_time = 150 * MILLISECOND;
    add_mishap(&scenario, (struct mishap){MISHAP_CRASH, .words = "\"kind\":\"reduce\""});
    fail_each_allocation(scenario,
                         (const char *[]){"\"cut", "serves a span", "restores a span", NULL});
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_a_graph_with_a_failover),
        cmocka_unit_test(in_a_job_that_fails_tasks_and_is_stopped_and_resumed),
        cmocka_unit_test(in_a_graph_whose_step_comes_out_differently),
        cmocka_unit_test(in_a_job_that_a_later_release_resumes),
        cmocka_unit_test(in_spans_that_are_cut_and_offered),
    };
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    json_set_alloc_funcs(__wrap_malloc, __wrap_free);
    sigaction(SIGABRT,
              &(struct sigaction){.sa_handler = say_how_to_replay, .sa_flags = SA_RESETHAND}, NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
