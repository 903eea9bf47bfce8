/* faro kv load and compact, which are jobs. */
#include "kv/jobs.h"
#include "cli/commands/run.h"
#include "cli/kv/commands.h"
#include "cli/kv/turns.h"
#include "cli/options/job_command.h"
#include "format/input.h"
#include "keyed/table.h"
#include "kv/parameters.h"
#include "net/world.h"

#include <inttypes.h>

/* clang-format off */
#define REFUSED(name) {name, .type = OPTION_FLAG, .refusal = "is not for a keyed table"}
/* clang-format on */

/* Each sets the parameter that is its meaning. */
const struct option kv_load_options[] = {
    {"--key", "COLUMN", "load: the column whose values are the keys, or a list of several",
     .type = OPTION_TEXT, .meaning = PARAM_KV_KEY},
    {"--duplicates", KV_DUPLICATES_NAMES,
     "load: which of several rows of one key counts; default refuse", .type = OPTION_CHOICE,
     .meaning = PARAM_KV_DUPLICATES},
    {0},
};

const struct option kv_upkeep_options[] = {
    {"--keep", "N", "load, compact: how many versions to keep from now on; at first 10",
     .type = OPTION_COUNT, .least = 1, .most = KV_MOST_KEPT, .meaning = PARAM_KV_KEEP},
    {"--range-size", "SIZE", "load, compact: at which ranges split from now on; at first 64M",
     .type = OPTION_SIZE, .least = KV_LEAST_RANGE_SIZE, .most = KV_MOST_RANGE_SIZE,
     .meaning = PARAM_KV_RANGE_SIZE},
    {0},
};

static const struct option options_of_load[] = {
    {"--overwrite", NULL, "replace all of the table's rows and columns", .type = OPTION_FLAG},
    {"--input-format", "csv|tsv|parquet|jsonl|kv", "default: by the files' names, or csv",
     .type = OPTION_TEXT, .meaning = PARAM_INPUT_FORMAT},
    {0},
};

static const struct option options_of_compact[] = {REFUSED("--overwrite"),
                                                   REFUSED("--input-format"),
                                                   REFUSED("--reducers"),
                                                   REFUSED("--sample"),
                                                   {0}};

static const struct option options_of_both[] = {
    REFUSED("--output-format"), REFUSED("--single-file"),
    REFUSED("--output-by-key"), REFUSED("--compress"),
    REFUSED("--record-lines"),  REFUSED("--explain"),
    REFUSED("--replay"),        {0}};

static int take_options(struct run_options *options, struct error *error)
{
    for (size_t i = 0; i < options->arguments->given.count; i++) {
        const struct given_option *given = &options->arguments->given.items[i];
        bool is_own = given->table == kv_load_options || given->table == kv_upkeep_options ||
                      given->table == options_of_load;
        const char *parameter = given->table == kv_put_options ? PARAM_KV_KEY_TYPE
                                : is_own                       ? given->option->meaning
                                                               : NULL;
        if (parameter ? run_options_define(options, parameter, given->value, error)
                      : run_options_take(options, given, error))
            return -1;
    }
    return run_options_define(options, PARAM_OUTPUT_FORMAT, KV_FORMAT, error);
}

/* The store serves one command at a time, and a server one job for each output. */
static void take_turn_to_compact(struct turn *turn, const struct run_options *options)
{
    const char *table = *options->arguments->operands.items;
    if (vfs_scheme_of(table) == VFS_LOCAL && input_format_of_directory(table))
        turn_take(turn, options->settings.request.output, !options->settings.resume,
                  options->quiet
                      ? ""
                      : "faro: waiting for the same compaction, which is running already\n");
}

static int run_with_options(const struct command *command, const struct invocation *invocation,
                            const struct arguments *arguments,
                            int (*prepare)(struct run_options *options, struct error *error))
{
    struct run_options options = {.arguments = arguments};
    struct turn turn = {0};
    struct error error;
    bool is_foremost = !invocation->relayed && world_is_first_rank();
    int status;
    if (take_options(&options, &error) || prepare(&options, &error) ||
        run_options_finish(&options, *arguments->operands.items, &error)) {
        status = refuse_usage_of(command, &error);
    } else {
        if (command == &kv_compact_command && is_foremost && !invocation->submission)
            take_turn_to_compact(&turn, &options);
        status = run_job(invocation, &options);
    }
    /* In the store, which closes with the job's ranks, that waits for the next change. */
    if (!status && is_foremost && vfs_scheme_of(*arguments->operands.items) == VFS_LOCAL)
        kv_collect_garbage(*arguments->operands.items);
    turn_end(&turn);
    run_options_free(&options);
    return status;
}

/* ---- load ---- */

static int prepare_load(struct run_options *options, struct error *error)
{
    struct job_request *request = &options->settings.request;
    const char *key = params_get(&options->defines, PARAM_KV_KEY);
    const char *reducers = params_get(&options->flags, PARAM_REDUCERS);
    request->job = KV_LOAD_JOB;
    if (options->arguments->operands.count < 2)
        return error_set(error, "load needs a TABLE and one or more INPUTs");
    if (!key || !*key)
        return error_set(error, "load needs --key COLUMN, to know which column has the keys");
    if (reducers && !strcmp(reducers, "0"))
        return error_set(error, "load sorts the rows, and so cannot do with --reducers 0");
    for (char *const *input = options->arguments->operands.items + 1; *input; input++)
        if (!ARRAY_PUSH(&request->inputs, *input))
            return error_no_memory(error);
    return params_set(&request->params, KV_LOAD_MARK, "true", error);
}

static const struct syntax load_syntax = {
    .usage =
        "Usage: faro [-np N] kv load [options] TABLE --key COLUMN INPUT...\n"
        "\n"
        "Adds the rows of files of CSV, TSV, Parquet or JSON Lines to the table, as one new "
        "version.\n"
        "A row that is there already gets the columns that the input has, and keeps its others.\n",
    .tables = OPTION_TABLES(kv_load_options, kv_put_options, kv_upkeep_options, options_of_load,
                            options_of_both, JOB_OPTIONS),
};

static int run_load(const struct invocation *invocation, const struct arguments *arguments)
{
    return run_with_options(&kv_load_command, invocation, arguments, prepare_load);
}

const struct command kv_load_command = {"kv load", .syntax = &load_syntax, .run = run_load};

/* ---- compact ---- */

static int prepare_compaction(struct run_options *options, struct error *error)
{
    struct job_request *request = &options->settings.request;
    request->job = KV_COMPACT_JOB;
    if (options->arguments->operands.count != 1)
        return error_set(error, "compact takes one TABLE");
    /* Each would lose rows, or bring back earlier ones. */
    static const char *const refused[] = {PARAM_KV_VERSION, PARAM_SAMPLE, PARAM_REDUCERS,
                                          PARAM_INPUT_FORMAT, SKIPPED_PERCENT};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (params_get(&options->defines, refused[i]))
            return error_set(error, "compact takes no -D %s", refused[i]);
    if (!ARRAY_PUSH(&request->inputs, *options->arguments->operands.items))
        return error_no_memory(error);
    struct short_text least;
    snprintf(least.text, sizeof least.text, "%" PRIu64, KV_LEAST_NEW_RANGE);
    if (!params_get(&options->flags, PARAM_SPLIT_MAX) &&
        run_options_define_default(options, PARAM_SPLIT_MIN, least.text, error))
        return -1;
    return params_set(&request->params, PARAM_KV_READS_STORED, "true", error)
               ? -1
               : params_set(&request->params, PARAM_KV_WRITES_STORED, "true", error);
}

static const struct syntax compact_syntax = {
    .usage = "Usage: faro [-np N] kv compact [options] TABLE\n"
             "\n"
             "Merges all changes into the table's ranges, while others go on reading and writing.\n"
             "The files of earlier versions go once those are no longer kept.\n",
    .tables = OPTION_TABLES(kv_upkeep_options, options_of_compact, options_of_both, JOB_OPTIONS),
};

static int run_compact(const struct invocation *invocation, const struct arguments *arguments)
{
    return run_with_options(&kv_compact_command, invocation, arguments, prepare_compaction);
}

const struct command kv_compact_command = {"kv compact", .syntax = &compact_syntax,
                                           .run = run_compact};
