/* faro case: what the cases of a sweep gave. */
#include "cli/commands.h"
#include "cli/store_access.h"
#include "sweep/results.h"

static const struct option options[] = {
    {"--stderr", NULL, "print stderr, in place of stdout", .type = OPTION_FLAG},
    {"--file", "NAME", "print the file that the case left under that name", .type = OPTION_TEXT},
    {"--extract", "DIR", "write DIR/CASE/stdout, DIR/CASE/stderr and DIR/CASE/files/",
     .type = OPTION_TEXT},
    HELP_OPTION,
    {0},
};

static const struct syntax syntax = {
    .usage = "Usage: faro case [options] OUTPUT [CASE...]\n"
             "\n"
             "Prints the stdout of cases of 'faro sweep', one after another. A CASE is a number "
             "from\n"
             "OUTPUT/cases.csv, or a range such as 3-7. Without any, it takes all cases.\n",
    .tables = OPTION_TABLES(options, store_options, file_options),
    .notes = "Example:\n"
             "  faro case --extract some runs 17 20-22\n",
};

struct case_range {
    uint64_t first, last;
};

static bool parse_range(const char *text, struct case_range *range)
{
    char first[24];
    size_t size = strcspn(text, "-");
    snprintf(first, sizeof first, "%.*s", (int)size, text);
    return parse_count(first, &range->first) &&
           parse_count(text[size] ? text + size + 1 : first, &range->last) &&
           range->first <= range->last;
}

static int check_usage(const struct arguments *arguments, struct error *error)
{
    char *const *operands = arguments->operands.items;
    if (!*operands)
        return error_set(error, "case needs the output of a sweep");
    for (char *const *word = operands + 1; *word; word++)
        if (!parse_range(*word, &(struct case_range){0}))
            return error_set(error, "'%s' is no case's number, nor a range such as 3-7", *word);
    int actions = argument_is_given(arguments, "--stderr") +
                  argument_is_given(arguments, "--file") +
                  argument_is_given(arguments, "--extract");
    return actions > 1 ? error_set(error, "give only one of --stderr, --file and --extract") : 0;
}

static bool show_case(struct results *results, const struct case_result *which,
                      const struct arguments *arguments)
{
    const char *file = argument_text(arguments, "--file");
    const char *directory = argument_text(arguments, "--extract");
    enum entry_kind kind = file                                       ? ENTRY_FILE
                           : argument_is_given(arguments, "--stderr") ? ENTRY_STDERR
                                                                      : ENTRY_STDOUT;
    struct error error;
    if (!(directory ? results_extract(results, which, directory, &error)
                    : results_print(results, which, kind, file ? file : "", stdout, &error)))
        return true;
    fflush(stdout);
    fprintf(stderr, "faro: case %u: %s\n", which->number, error.message);
    return false;
}

/* `typed` is NULL for all cases. */
static bool show_cases(struct results *results, const char *typed,
                       const struct arguments *arguments)
{
    struct case_range range = {0, UINT64_MAX};
    if (typed)
        parse_range(typed, &range);
    uint64_t found = 0;
    bool succeeded = true;
    for (size_t i = 0; i < results->cases.count && !ferror(stdout); i++) {
        const struct case_result *each = &results->cases.items[i];
        if (each->number >= range.first && each->number <= range.last) {
            found++;
            succeeded &= show_case(results, each, arguments);
        }
    }
    if (ferror(stdout) ||
        (typed ? found && found - 1 == range.last - range.first : results->is_from_table))
        return succeeded;
    fflush(stdout);
    if (results->is_from_table)
        fprintf(stderr, "faro: %s has the cases 1-%zu, and not %s\n", results->output,
                results->cases.count, typed);
    else
        fprintf(stderr, "faro: the sweep in %s is unfinished, and has not recorded %s%s\n",
                results->output,
                !typed  ? "all cases"
                : found ? "all of "
                        : "case ",
                typed ? typed : "");
    return false;
}

static int show(void *context)
{
    const struct arguments *arguments = context;
    char *const *operands = arguments->operands.items;
    struct results results = {.output = *operands};
    struct error error;
    bool is_read = !launcher_view_check(*operands, &error) && !results_read(&results, &error);
    if (!is_read)
        fprintf(stderr, "faro: %s\n", error.message);
    bool succeeded = is_read && (operands[1] || show_cases(&results, NULL, arguments));
    for (char *const *word = operands + 1; is_read && *word; word++)
        succeeded &= show_cases(&results, *word, arguments);
    results_free(&results);
    if (fflush(stdout)) {
        perror("faro: cannot print the cases");
        succeeded = false;
    }
    return succeeded ? STATUS_SUCCEEDED : STATUS_FAILED;
}

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    struct file_request request = {0};
    struct error error;
    int status = file_request_read(&request, arguments, &error) || check_usage(arguments, &error)
                     ? refuse_usage_of(&case_command, &error)
                     : run_with_store(invocation, &request, show, (void *)arguments);
    file_request_free(&request);
    return status;
}

const struct command case_command = {"case", "print or extract what the cases of a sweep gave",
                                     &syntax, .run = run};
