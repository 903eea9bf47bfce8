#include "options/arguments.h"

#include "support.h"

static const struct option options[] = {
    {"--size", "SIZE", "of a block", .type = OPTION_SIZE, .least = 1, .preset = "2K"},
    {"--wait", "T", "before giving up", .type = OPTION_TIME},
    {"--side", "left|right|both", "which", .type = OPTION_CHOICE},
    {"--resume", "force", "go on", .type = OPTION_CHOICE, .value_is_optional = true},
    {"--racks", "N", "how many", .type = OPTION_COUNT, .most = 9},
    {"-racks", NULL, "list them", .type = OPTION_FLAG, .alias = "-locations"},
    {"-input", "PATH", "files", .type = OPTION_TEXT, .takes_several = true},
    {"-D", "name=value", "a parameter", .type = OPTION_TEXT, .joins_value = true},
    {"-fs", .type = OPTION_TEXT, .only_leads = true},
    {"-jar", .refusal = "needs Java"},
    {0},
};

static const struct syntax strict = {"Usage: x\n", OPTION_TABLES(options), .advice = "see above"};
static const struct syntax passing = {.tables = OPTION_TABLES(options), .passes_unknown = true};
static const struct syntax leading = {.tables = OPTION_TABLES(options), .options_lead = true};

static struct arguments arguments;
static struct buffer shown;
static struct error error;

static int forget(void **state)
{
    (void)state;
    arguments_free(&arguments);
    buffer_free(&shown);
    return 0;
}

/* Gives the error, or else each option with its value, a slash, and the operands. */
static const char *scan(const struct syntax *syntax, const char *line)
{
    static char text[200];
    char *words[20] = {0}, *rest = text;
    forget(NULL);
    memcpy(text, line, strlen(line) + 1);
    for (char **word = words; rest; word++)
        *word = strsep(&rest, " ");
    if (arguments_scan(&arguments, syntax, words, &error))
        return error.message;
    for (size_t i = 0; i < arguments.given.count; i++)
        buffer_printf(&shown, "%s(%s) ", arguments.given.items[i].option->name,
                      arguments.given.items[i].value);
    buffer_printf(&shown, "/");
    for (char **operand = arguments.operands.items; *operand; operand++)
        buffer_printf(&shown, " %s", *operand);
    return buffer_text(&shown);
}

static void words_are_sorted_into_options_and_operands(void **state)
{
    (void)state;
    assert_string_equal(scan(&strict, "a --size 1 - --size=2 -- --size"),
                        "--size(1) --size(2) / a - --size");
    assert_string_equal(scan(&strict, "--input a b -Dx=1 -D y=2 c"),
                        "-input(a) -input(b) -D(x=1) -D(y=2) / c");
    assert_string_equal(scan(&strict, "--racks 2 -racks -locations"),
                        "--racks(2) -racks() -racks() /");
    assert_string_equal(scan(&strict, "--resume force --resume=force"),
                        "--resume() --resume(force) / force");
    assert_string_equal(scan(&passing, "-fs a -ls -fs b -racks -- -racks"),
                        "-fs(a) -racks() / -ls -fs b -- -racks");
    assert_string_equal(scan(&leading, "-racks run -racks"), "-racks() / run -racks");
}

static void the_last_value_counts_or_else_the_default(void **state)
{
    (void)state;
    scan(&strict, "--wait 1s --wait 2m --side both");
    assert_int_equal(argument_number(&arguments, "--wait"), 120000);
    assert_int_equal(argument_number(&arguments, "--side"), 2);
    assert_int_equal(argument_number(&arguments, "--size"), 2048);
    assert_false(argument_is_given(&arguments, "--size"));
    assert_null(argument_text(&arguments, "--racks"));
}

static void mistakes_are_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"--szie=1", "unknown option --szie; did you mean --size?"},
        {"-resume", "unknown option -resume; did you mean --resume?"},
        {"--colour", "unknown option --colour; see above"},
        {"--size", "--size needs a value"},
        {"--size= 1", "--size needs a value"},
        {"--size --wait", "--size needs a value"},
        {"-input -racks", "-input needs a value"},
        {"-racks=2", "-racks takes no value"},
        {"--racks 10", "--racks takes a whole number from 0 to 9, not '10'"},
        {"--side lef", "--side takes left, right or both, not 'lef'"},
        {"-jar x", "-jar needs Java"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(scan(&strict, cases[i][0]), cases[i][1]);
}

static void help_comes_from_the_declarations(void **state)
{
    forget(state);
    syntax_describe(&strict, &shown);
    assert_string_equal(buffer_text(&shown),
                        "Usage: x\n\nOptions:\n"
                        "  --size SIZE             of a block; default 2K\n"
                        "  --wait T                before giving up\n"
                        "  --side left|right|both  which\n"
                        "  --resume[=force]        go on\n"
                        "  --racks N               how many\n"
                        "  -racks                  list them; also -locations\n"
                        "  -input PATH...          files\n"
                        "  -D name=value           a parameter\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_are_sorted_into_options_and_operands),
        cmocka_unit_test(the_last_value_counts_or_else_the_default),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(help_comes_from_the_declarations),
    };
    return cmocka_run_group_tests(tests, NULL, forget);
}
