#include "cli/options/run_options.h"

#include "base/units.h"
#include "cli/options/job_command.h"
#include "support.h"

static struct error error;
static struct arguments arguments;
static struct run_options options;

static int forget_options(void **state)
{
    (void)state;
    run_options_free(&options);
    arguments_free(&arguments);
    options = (struct run_options){0};
    return 0;
}

/* The line is split at spaces. The options last until the next call. */
static int parse(const char *line)
{
    static char text[400];
    char *words[40] = {0}, *rest = text;
    forget_options(NULL);
    memcpy(text, line, strlen(line) + 1);
    for (char **word = words; rest; word++)
        *word = strsep(&rest, " ");
    return arguments_scan(&arguments, &run_syntax, words, &error)
               ? -1
               : run_options_read(&options, NULL, &arguments, &error);
}

static const char *param(const char *name)
{
    return params_get(&options.settings.request.params, name);
}

static void operands_and_defaults(void **state)
{
    (void)state;
    const struct settings *settings = &options.settings;
    assert_succeeds(parse("job a --json - -- --quiet /out/"));
    assert_string_equal(settings->request.job, "job");
    assert_int_equal(settings->request.inputs.count, 3);
    assert_string_equal(settings->request.inputs.items[2], "--quiet");
    assert_string_equal(settings->request.output, "/out");
    assert_true(options.json && !options.quiet && !settings->resume);
    assert_string_equal(settings->shuffle, "pull");
    assert_int_equal(settings->max_attempts[TASK_MAP], 4);
    assert_int_equal(settings->task_timeout, 600 * SECOND);
    assert_true(settings->speculate[TASK_MAP] && settings->speculate[TASK_REDUCE]);
}

static void every_spelling_gives_the_same_request(void **state)
{
    (void)state;
    static const char *const lines[] = {
        "job --split-size 1K in out",
        "--split-size=1024 job in out",
        "job in out -Dmapred.max.split.size=1024",
        "job -D mapreduce.input.fileinputformat.split.maxsize=1K --split-size 1024 in out",
        "job --split-size 5 --split-size 1KiB in out",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        assert_succeeds(parse(lines[i]));
        assert_int_equal(options.settings.request.params.list.count, 1);
        assert_string_equal(param(PARAM_SPLIT_MAX), "1024");
    }
}

static void tuning_stays_out_of_the_request(void **state)
{
    (void)state;
    const struct settings *settings = &options.settings;
    assert_succeeds(parse("job --slots 2 --memory 1.5G --scratch=--odd --shuffle alltoall "
                          "--max-attempts 2 --rank-timeout 500ms -Dmapred.task.timeout=1500 "
                          "-Dmapreduce.reduce.speculative=false -Dio.sort.factor=3 in out"));
    assert_int_equal(settings->request.params.list.count, 0);
    assert_int_equal(settings->slots, 2);
    assert_int_equal(settings->memory, 1536 * MIB);
    assert_string_equal(settings->scratch, "--odd");
    assert_string_equal(settings->shuffle, "alltoall");
    assert_int_equal(settings->max_attempts[TASK_REDUCE], 2);
    assert_int_equal(settings->rank_timeout, 500 * MILLISECOND);
    assert_int_equal(settings->task_timeout, 1500 * MILLISECOND);
    assert_true(settings->speculate[TASK_MAP] && !settings->speculate[TASK_REDUCE]);
    assert_int_equal(settings->fan_in, 3);
}

static void only_properties_that_do_nothing_are_warned_of(void **state)
{
    (void)state;
    assert_succeeds(parse("job -D mine=a=b -Dempty= -Dmapred.reduce.tasks=1 in out"));
    assert_string_equal(param("mine"), "a=b");
    assert_string_equal(param("empty"), "");
    assert_int_equal(options.warnings.size, 0);
    assert_succeeds(parse("job -Dmapreduce.map.java.opts=-Xmx1g in out"));
    assert_contains(buffer_text(&options.warnings), "mapreduce.map.java.opts");
}

static void mistakes_are_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"job in", "needs an input and an output"},
        {"job in ", "name is empty"},
        {"job in out --slots", "--slots needs a value"},
        {"job in out --checkpoint --resume", "--checkpoint needs a value"},
        {"job in out --scratch=", "--scratch needs a value"},
        {"job in out --json=yes", "--json takes no value"},
        {"job in out --slots 0", "not '0'"},
        {"job in out --reducers 18446744073709551617", "--reducers takes a whole number"},
        {"job in out --split-size 0", "--split-size takes a size"},
        {"job in out --speculation maybe", "on or off"},
        {"job in out --memory 32M --slots 2", "for that many --slots"},
        {"job in out --max-attempts 2 -Dmapreduce.reduce.maxattempts=3", "contradicts"},
        {"job in out -Dmapreduce.task.timeout=2s", "whole number"},
        {"job in out -D =1", "name=value"},
        {"job in out -D--slots=1", "name=value"},
        {"job in out --resume=yes", "--resume takes force"},
        {"job in out -Dfaro.input.combin=false", "did you mean faro.input.combine?"},
        {"job in out -Dfaro.stream.directory=/", "no parameter faro.stream.directory"},
        {"job in s3://bucket/out", "s3"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(parse(cases[i][0]), -1);
        assert_contains(error.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operands_and_defaults),
        cmocka_unit_test(every_spelling_gives_the_same_request),
        cmocka_unit_test(tuning_stays_out_of_the_request),
        cmocka_unit_test(only_properties_that_do_nothing_are_warned_of),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, forget_options);
}
