#include <faro.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_TESTS 16
#define MAX_TEXT 1024

enum { LESS = 1, EQUAL = 2, GREATER = 4, CONTAINS = 8 };

struct test {
    const faro_columns *column;
    int passes; /* which outcomes of comparing the cell with the operand */
    char text[MAX_TEXT];
    const char *sought; /* that text, in the cells' letter case */
    bool is_quoted;
    faro_exact number; /* NaN if the operand is text */
};

struct filter {
    const faro_columns *kept;
    struct test tests[MAX_TESTS];
    int test_count;
};

/* Copies what stands before `end`, without the spaces around it. */
static const char *copy_trimmed(char to[MAX_TEXT], const char *from, const char *end)
{
    while (from < end && *from == ' ')
        from++;
    while (end > from && end[-1] == ' ')
        end--;
    snprintf(to, MAX_TEXT, "%.*s", (int)(end - from), from);
    return to;
}

/* These two return where they stopped, or NULL if the text makes no sense. */
static const char *parse_operator(struct test *test, const char *text)
{
    static const struct {
        const char *sign;
        int passes;
    } operators[] = {{"!=", LESS | GREATER},
                     {"<>", LESS | GREATER},
                     {"<=", LESS | EQUAL},
                     {">=", EQUAL | GREATER},
                     {"==", EQUAL},
                     {"=", EQUAL},
                     {"<", LESS},
                     {">", GREATER},
                     {"~", CONTAINS}};
    for (size_t i = 0; i < sizeof operators / sizeof *operators; i++) {
        test->passes = operators[i].passes;
        if (!strncmp(text, operators[i].sign, strlen(operators[i].sign)))
            return text + strlen(operators[i].sign);
    }
    return NULL;
}

static const char *parse_operand(struct test *test, const char *text)
{
    test->number.rounded = NAN;
    text += strspn(text, " ");
    test->is_quoted = *text == '\'' || *text == '"';
    if (test->is_quoted) {
        const char *end = strchr(text + 1, *text);
        if (end)
            snprintf(test->text, MAX_TEXT, "%.*s", (int)(end - text - 1), text + 1);
        return end ? end + 1 + strspn(end + 1, " ") : NULL;
    }
    /* Only one word may go without quotes, so that an "or" is not taken for text. */
    size_t size = strcspn(text, " !<>=~&|");
    faro_exact number;
    if (faro_parse_exact(copy_trimmed(test->text, text, text + size), &number) &&
        test->passes != CONTAINS)
        test->number = number;
    return text + size + strspn(text + size, " ");
}

static bool orders(const struct test *test)
{
    return !(test->passes & LESS) != !(test->passes & GREATER);
}

/* Where the user surely means a number, but would get the wrong rows. */
static const char *find_pitfall(const struct test *test)
{
    const char *text = test->text;
    if (test->is_quoted || test->passes == CONTAINS || !isnan(test->number.rounded))
        return NULL;
    if (!text[strspn(text, "+-.,0123456789$%")] &&
        ((strpbrk(text, ",$%") && strpbrk(text, "0123456789")) || (orders(test) && !*text)))
        return "is not a number such as 1200.5";
    char *end;
    if (fabs(strtod(text, &end)) > 1e31 && !*end && !text[strspn(text, "+-.0123456789eE")])
        return "is too large to be read as it is written";
    return NULL;
}

static int parse_tests(faro_task *task, struct filter *filter, const char *where)
{
    for (const char *at = where; filter->test_count < MAX_TESTS; at += strlen("and ")) {
        struct test *test = &filter->tests[filter->test_count++];
        char name[MAX_TEXT];
        const char *sign = at + strcspn(at, "!<>=~");
        copy_trimmed(name, at, sign);
        if (!(at = parse_operator(test, sign)) || !(at = parse_operand(test, at)))
            break;
        const char *pitfall = find_pitfall(test);
        if (pitfall)
            return faro_reject(task, "in -D where, '%s' %s; to compare text, put it in quotes",
                               test->text, pitfall);
        if (isnan(test->number.rounded)) {
            test->column = faro_find_keys(task, FARO_ALL_INPUTS, name);
            test->sought = faro_seek_key(task, test->column, test->text);
        } else {
            test->column = faro_find_columns(task, FARO_ALL_INPUTS, name);
        }
        if (test->column->count == 1 && !*at)
            return 0;
        if (test->column->count != 1 ||
            (strncmp(at, "and ", 4) != 0 && strncmp(at, "AND ", 4) != 0))
            break;
    }
    return faro_reject(task,
                       "cannot read '%s': -D where takes up to %d tests joined by 'and', such as "
                       "\"price >= 10 and city = 'New York'\"",
                       where, MAX_TESTS);
}

static int setup(faro_task *task)
{
    struct filter *filter = faro_state(task);
    const char *where = faro_get(task, "where"), *kept = faro_get(task, "columns");
    if ((!where && !kept) || (kept && !*kept))
        return faro_reject(task,
                           "say what to keep with -D where=TESTS, -D columns=COLUMNS or both");
    if (where && strlen(where) >= MAX_TEXT)
        return faro_reject(task, "-D where must be shorter than %d bytes", MAX_TEXT);
    filter->kept = faro_find_columns(task, FARO_ALL_INPUTS, kept);
    return (where && parse_tests(task, filter, where)) || faro_header(task, filter->kept->names);
}

static bool passes(faro_task *task, const struct test *test)
{
    faro_exact cell;
    if (!isnan(test->number.rounded)) {
        if (!faro_exact_numbers(task, test->column, &cell) || isnan(cell.rounded))
            return false;
        double excess = cell.rounded == test->number.rounded ? cell.rest - test->number.rest
                                                             : cell.rounded - test->number.rounded;
        return test->passes & (excess < 0 ? LESS : excess > 0 ? GREATER : EQUAL);
    }
    const char *text = faro_fields(task, test->column).data;
    if (test->passes == CONTAINS)
        return strstr(text, test->sought);
    /* As with numbers, an empty cell is neither before nor after a date or a name. */
    if (!*text && *test->sought && orders(test))
        return false;
    int order = strcmp(text, test->sought);
    return test->passes & (order < 0 ? LESS : order > 0 ? GREATER : EQUAL);
}

static int map(faro_task *task, faro_bytes offset, faro_bytes row)
{
    (void)offset, (void)row;
    const struct filter *filter = faro_state(task);
    /* Every test runs, so that a bad number is noticed whatever their order. */
    bool keep = true;
    for (int i = 0; i < filter->test_count; i++)
        keep &= passes(task, &filter->tests[i]);
    return keep ? faro_emit(task, faro_fields(task, filter->kept), FARO_EMPTY) : 0;
}

FARO_JOB(filter, .input_format = "csv", .output_format = "csv", .reads_columns_only = true,
         .state_size = sizeof(struct filter), .check = setup, .map_setup = setup, .map = map,
         .reducers = FARO_MAP_ONLY,
         .help = "keep some rows and columns of a table, in their order\n"
                 "The operators are = != < <= > >= and ~ (contains). A VALUE that is a number is\n"
                 "compared as one; put it in quotes to compare it as text.\n"
                 "  faro run filter -D where=\"price >= 10 and city = 'New York'\" sales.csv dear",
         .parameters = FARO_PARAMETERS({"where", "TESTS", NULL,
                                        "each COLUMN OPERATOR VALUE, joined by 'and'"},
                                       {"columns", "COLUMNS", NULL, "default: all"}));
