#include "cli/options/sweep_options.h"

#include "base/units.h"
#include "cli/options/job_command.h"
#include "format/parameters.h"
#include "sweep/config.h"
#include "vfs/vfs.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static const struct option own_options[] = {
    {"--resume", "force",
     "run only failed and unfinished cases; with force, though COMMAND changed",
     .type = OPTION_CHOICE, .value_is_optional = true},
    {"--overwrite", NULL, "start afresh, and replace an earlier OUTPUT once all cases succeed",
     .type = OPTION_FLAG},
    {"--retries", "N", "run a case that fails up to N times more", .type = OPTION_COUNT,
     .most = 1000, .preset = "0"},
    {"--timeout", "T", "kill a case that runs for longer, such as 30m; 0 is never",
     .type = OPTION_TIME, .most = YEAR_MS, .preset = "0"},
    {"--link", "PATH", "link this into each case's directory, though COMMAND does not name it",
     .type = OPTION_TEXT},
    {"--here", NULL, "run all cases in the current directory, and keep no files",
     .type = OPTION_FLAG},
    {"--input-format", "text|csv|tsv", "of PARAMS; default: by its extension",
     .type = OPTION_CHOICE},
    DEFINE_OPTION("an option for tables, such as table.header=false"),
    {"--run-id", "TEXT", "with --resume, leave out the cases that failed under the same id",
     .type = OPTION_TEXT},
    SYNC_OPTION("off does not wait until the output is on disk"),
    {"--inject", "SPEC", "cause a fault, such as kill,rank=1,at=map:50%", .type = OPTION_TEXT},
    {0},
};

/* Of other jobs. Attempts are for faults of hosts, which leave a case without a result. */
static const struct option fixed_options[] = {
    {"--speculation", .type = OPTION_SWITCH, .preset = "off",
     .refusal = "is not for a sweep, which never runs two copies of a case"},
    {"--max-attempts", .type = OPTION_COUNT, .preset = "4",
     .refusal = "is not for a sweep; --retries N tries a failed case again"},
    {"--task-timeout", .type = OPTION_TIME, .preset = "0",
     .refusal = "is not for a sweep; --timeout T limits the time of a case"},
    {"--checkpoint", .type = OPTION_TEXT,
     .refusal = "is not for a sweep, which records each case in its output"},
    {"--shuffle", .type = OPTION_TEXT, .preset = "pull",
     .refusal = "is not for a sweep, which shuffles nothing"},
    {"--span", .type = OPTION_TIME, .most = YEAR_MS, .preset = "3s"},
    {0},
};

const struct syntax sweep_syntax = {
    .usage =
        "Usage: faro sweep [options] PARAMS OUTPUT -- COMMAND ARG...\n"
        "\n"
        "Runs the command once for each case: a line of PARAMS, or a row of a CSV or TSV "
        "table. Each\n"
        "runs in a directory of its own. Its stdout, stderr and files are kept for 'faro "
        "case', and\n"
        "OUTPUT/" RECORDS_SUMMARY " lists all cases. One that fails does not stop the others.\n",
    .tables =
        OPTION_TABLES(own_options, rank_options, store_options, console_options, fixed_options),
    .notes = "Placeholders, which no shell reads:\n"
             "  {}        the whole line; it is added at the end if there is no placeholder\n"
             "  {1}       the line's first word, or the table's first column\n"
             "  {name}    the column of that name\n"
             "  {#}       the case's number, from 1\n"
             "  {{text}}  no placeholder, but {text} itself\n"
             "\n"
             "Example:\n"
             "  faro sweep grid.csv runs -- python3 model.py --rate {rate} --seed {seed}\n"
             "\n"
             "Exit status: 0 all cases succeeded, 1 some did not, 2 bad usage, 75 stopped.\n",
    .advice = "the command goes after --",
};

/* Without the --, an option of the command's could be taken for one of Faro's. */
static int check_operands(char *const *operands, char *const *words, struct error *error)
{
    size_t before = 0;
    for (; *words && !(before && !strcmp(*words, "--")); words++)
        before += *words == operands[before];
    if (!*words || !words[1])
        return error_set(error, "sweep needs PARAMS and OUTPUT, then --, and then a command");
    if (before != 2)
        return error_set(error, "sweep takes PARAMS and OUTPUT before --, but has %zu word%s there",
                         before, plural(before));
    return *operands[2] ? 0 : error_set(error, "the command's name is empty");
}

static int check_defines(const struct params *defines, struct error *error)
{
    for (size_t i = 0; i < defines->list.count; i++)
        if (!strchr(defines->list.items[i].name, '.'))
            return error_set(error, "a sweep has no parameter '%s'; put it into the command",
                             defines->list.items[i].name);
    return options_check_names(table_parameters, "table.", defines, error);
}

static int add_link(struct params *params, size_t index, const char *typed, struct error *error)
{
    if (access(typed, F_OK))
        return error_system(error, "cannot find %s, for --link", typed);
    char *path = vfs_absolute(typed, error);
    int status = path ? sweep_set_item(params, SWEEP_LINK, index, path, error) : -1;
    free(path);
    return status;
}

static int check_links(const struct params *params, struct error *error)
{
    struct sweep_config config;
    int status = sweep_config_read(&config, params, error);
    if (!status && config.runs_here && config.links.count)
        status = error_set(error, "--link is of no use with --here");
    for (size_t i = 0; !status && i < config.links.count; i++) {
        const char *name = basename(config.links.items[i]);
        if (!name[strspn(name, ".")])
            status = error_set(error, "--link needs a path that ends in a name; for all of the "
                                      "current directory, there is --here");
        for (size_t other = 0; !status && other < i; other++)
            if (!strcmp(name, basename(config.links.items[other])))
                status = error_set(error, "two paths of --link have the name %s", name);
    }
    sweep_config_free(&config);
    return status;
}

static int set_number(struct params *params, const char *name, uint64_t number, struct error *error)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, number);
    return params_set(params, name, text, error);
}

static int set_params(struct params *params, const struct arguments *arguments, struct error *error)
{
    char *const *operands = arguments->operands.items;
    const char *format = argument_text(arguments, "--input-format");
    const char *run_id = argument_text(arguments, "--run-id");
    char *directory = getcwd(NULL, 0);
    bool failed =
        (!directory && error_system(error, "cannot find the current directory")) ||
        params_set(params, SWEEP_DIRECTORY, directory, error) ||
        set_number(params, SWEEP_RETRIES, argument_number(arguments, "--retries"), error) ||
        set_number(params, SWEEP_TIMEOUT, argument_number(arguments, "--timeout"), error) ||
        (argument_is_given(arguments, "--here") && params_set(params, SWEEP_HERE, "true", error)) ||
        (format && params_set(params, PARAM_INPUT_FORMAT, format, error)) ||
        (run_id && params_set(params, SWEEP_RUN_ID, run_id, error));
    free(directory);
    for (size_t i = 0; !failed && operands[i + 2]; i++)
        failed = sweep_set_item(params, SWEEP_WORD, i, operands[i + 2], error);
    for (size_t i = 0, links = 0; !failed && i < arguments->given.count; i++)
        if (!strcmp(arguments->given.items[i].option->name, "--link"))
            failed = add_link(params, links++, arguments->given.items[i].value, error);
    return failed ? -1 : check_links(params, error);
}

int sweep_options_read(struct run_options *options, const struct arguments *arguments,
                       char *const *words, struct error *error)
{
    struct settings *settings = &options->settings;
    char *const *operands = arguments->operands.items;
    options->arguments = arguments;
    settings->request.job = SWEEP_JOB;
    if (check_operands(operands, words, error))
        return -1;
    for (size_t i = 0; i < arguments->given.count; i++)
        if (run_options_take(options, &arguments->given.items[i], error))
            return -1;
    if (!ARRAY_PUSH(&settings->request.inputs, operands[0]))
        return error_no_memory(error);
    if (check_defines(&options->defines, error) || run_options_finish(options, operands[1], error))
        return -1;
    struct job_request *request = &settings->request;
    const char *output = request->destination ? request->output : operands[1];
    return params_set(&request->params, SWEEP_OUTPUT, output, error)
               ? -1
               : set_params(&request->params, arguments, error);
}
