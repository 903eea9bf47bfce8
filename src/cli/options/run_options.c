#include "cli/options/run_options.h"

#include "base/units.h"
#include "cli/invocation.h"
#include "codec/codec.h"
#include "executor/spawner.h"
#include "format/output.h"
#include "format/parameters.h"
#include "kv/parameters.h"
#include "shuffle/exchange.h"
#include "streaming/config/properties.h"
#include "vfs/vfs.h"
#include "worker/budget.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#define TASK_TIMEOUT "mapreduce.task.timeout"
#define FAN_IN "mapreduce.task.io.sort.factor"
#define MAP_ATTEMPTS "mapreduce.map.maxattempts"
#define REDUCE_ATTEMPTS "mapreduce.reduce.maxattempts"
#define MAP_SPECULATION "mapreduce.map.speculative"
#define REDUCE_SPECULATION "mapreduce.reduce.speculative"

/* The properties that a flag sets, which take the flag's type. */
/* clang-format off */
#define SETS(...) .meaning = (const char *const[]){__VA_ARGS__, NULL}
/* clang-format on */

const struct option request_options[] = {
    {"--reducers", "N", "0 is map-only; default: by the input's size, but 1 in Streaming",
     .type = OPTION_COUNT, .most = MAX_REDUCERS, SETS(PARAM_REDUCERS)},
    {"--split-size", "SIZE", "input for each map, such as 64M; default: by the input's size",
     .type = OPTION_SIZE, .least = 1, SETS(PARAM_SPLIT_MAX)},
    {"--input-format",
     "text|csv|tsv|parquet|jsonl|table|kv|hdf5|fastq|fasta|keyvalue|nline|whole|sequence|sequence-"
     "text|fixed|paths|rows",
     "default: the job's, or text", .type = OPTION_TEXT, SETS(PARAM_INPUT_FORMAT)},
    {"--record-lines", "N",
     "split text only between records of N lines; default: 1, or by a name such as .fastq",
     .type = OPTION_COUNT, .least = 1, .most = 1000000, SETS(PARAM_RECORD_LINES)},
    {"--sample", "N", "run on the first N records of the input", .type = OPTION_COUNT, .least = 1,
     .most = INT64_MAX / 4, SETS(PARAM_SAMPLE)},
    {"--output-format", "text|csv|tsv|parquet|jsonl|kv|hdf5|raw|sequence|mapfile|null",
     "default: the job's, or text", .type = OPTION_TEXT, SETS(PARAM_OUTPUT_FORMAT)},
    {"--output-by-key", NULL, "write each key's records to OUTPUT/KEY/", .type = OPTION_FLAG,
     SETS(PARAM_OUTPUT_BY_KEY)},
    {"--single-file", NULL,
     "make OUTPUT one file, in key order; a name such as NAME.csv or NAME.parquet sets its format",
     .type = OPTION_FLAG},
    {"--compress", "deflate|gzip|bzip2|snappy|lz4|zstd|lzo", "compress the output",
     .type = OPTION_TEXT, SETS(PARAM_COMPRESS_CODEC)},
    {"--explain", NULL, "print the data at each step, for a --sample or up to 64 KiB of input",
     .type = OPTION_FLAG, SETS(PARAM_EXPLAIN)},
    DEFINE_OPTION("a parameter of the job or of Faro, or a Hadoop property"),
    {PARAM_LAZY_OUTPUT, "true|false", "write no empty part files", .type = OPTION_SWITCH},
    {PARAM_PLAIN_PART_NAMES, .type = OPTION_SWITCH},
    {PARAM_REPLICATION, .type = OPTION_COUNT, .least = 1, .most = STORE_MAX_REPLICATION},
    {PARAM_STORE_BLOCK_SIZE, .type = OPTION_SIZE, .least = STORE_MIN_BLOCK_SIZE,
     .most = STORE_MAX_BLOCK_SIZE},
    {PARAM_OLD_STORE_BLOCK_SIZE, .type = OPTION_SIZE, .least = STORE_MIN_BLOCK_SIZE,
     .most = STORE_MAX_BLOCK_SIZE},
    {0},
};

const struct option rank_options[] = {
    {"--slots", "N", "tasks at once on each rank; default: its share of the cores",
     .type = OPTION_COUNT, .least = 1, .most = MAX_SLOTS},
    {"--memory", "SIZE", "budget of each rank; default: its share of the machine or job",
     .type = OPTION_SIZE, .least = 1, .most = 16384 * GIB},
    {"--scratch", "DIR", "where data goes past the budget; default: $TMPDIR or /tmp",
     .type = OPTION_TEXT},
    {"--web", "PORT", "show the work in a browser as it runs; 0 is any free port",
     .type = OPTION_COUNT, .most = UINT16_MAX},
    {0},
};

/* These cannot change the answer, so their properties stay out of the request. */
const struct option tuning_options[] = {
    {"--shuffle", EXCHANGE_NAMES, "the exchange", .type = OPTION_CHOICE, .preset = "pull"},
    SYNC_OPTION("off does not wait until the output is on disk"),
    {"--max-attempts", "N", "failures of one task that end the job", .type = OPTION_COUNT,
     .least = 1, .most = 1000, .preset = "4", SETS(MAP_ATTEMPTS, REDUCE_ATTEMPTS)},
    {"--task-timeout", "T", "fail an attempt that makes no progress; 0 is never",
     .type = OPTION_TIME, .most = YEAR_MS, .preset = "10m", SETS(TASK_TIMEOUT)},
    {"--speculation", "on|off", "back up slow tasks", .type = OPTION_SWITCH, .preset = "on",
     SETS(MAP_SPECULATION, REDUCE_SPECULATION)},
    {"--span", "T", "about the most work in one map task; 0 is one split each", .type = OPTION_TIME,
     .most = YEAR_MS, .preset = "3s"},
    {"--resume", "force", "carry on an unfinished OUTPUT; with force, though its code changed",
     .type = OPTION_CHOICE, .value_is_optional = true},
    {"--overwrite", NULL, "replace an earlier job's OUTPUT, once this one has succeeded",
     .type = OPTION_FLAG},
    {"--checkpoint", "DIR", "keep finished maps there, for --resume", .type = OPTION_TEXT},
    {"--inject", "SPEC", "cause a fault, such as kill,rank=1,at=map:50%", .type = OPTION_TEXT},
    {"--replay", "TASK", "run only one task, such as map:3, in this process, for a debugger",
     .type = OPTION_TEXT},
    {SKIPPED_PERCENT, .type = OPTION_COUNT, .most = 100},
    {FAN_IN, .type = OPTION_COUNT, .least = 2, .most = 1024},
    {JOB_QUEUE, .type = OPTION_TEXT},
    {JOB_PRIORITY, .type = OPTION_TEXT},
    {PARAM_RESERVED, .type = OPTION_SIZE},
    {0},
};

const struct option follow_options[] = {
    {"--follow", "once", "keep processing what is added to INPUT; with once, what is there by now",
     .type = OPTION_CHOICE, .value_is_optional = true},
    {"--finished-after", "T",
     "with --follow: a file unchanged for T is finished, so its last line needs no end",
     .type = OPTION_TIME, .most = YEAR_MS},
    {"--poll", "T", "with --follow: how often to look at INPUT", .type = OPTION_TIME, .least = 1,
     .most = YEAR_MS, .preset = "100ms"},
    {"--batch-size", "SIZE",
     "with --follow: the most input in one batch; default: by the job's rate", .type = OPTION_SIZE,
     .least = 1, .most = 16384 * GIB},
    {0},
};

const struct option console_options[] = {
    {"--json", NULL, "print the result as one JSON object, and no progress", .type = OPTION_FLAG},
    {"--quiet", NULL, "print only errors and warnings", .type = OPTION_FLAG},
    HELP_OPTION,
    MISPLACED_OPTION("-np"),
    MISPLACED_OPTION("--hosts"),
    MISPLACED_OPTION("--recovery"),
    {0},
};

bool is_python_script(const char *job)
{
    return ends_with(job, ".py");
}

const struct syntax run_syntax = {.tables = OPTION_TABLES(JOB_OPTIONS, follow_options),
                                  .ends_options = is_python_script};

static bool is(const char *name, const char *other)
{
    return name && other && !strcmp(name, other);
}

/* ---- Properties ---- */

struct property {
    const char *name;            /* the current one */
    const struct option *option; /* its declaration or its flag's, or NULL */
    bool is_tuning;
};

static struct property find_property(const char *name)
{
    static const struct option *const tables[] = {request_options, tuning_options,
                                                  format_parameters, kv_parameters};
    name = property_current_name(name);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const struct option *option = tables[i]; option->name; option++) {
            bool declares = *name != '-' && is(name, option->name);
            for (const char *const *set = option->meaning; set && *set; set++)
                declares |= is(name, *set);
            if (declares)
                return (struct property){name, option, tables[i] == tuning_options};
        }
    }
    return (struct property){.name = name};
}

/* Of a property that is known to have one. */
static const char *name_of_declaration(const char *name)
{
    const struct option *option = find_property(name).option;
    assert(option);
    return option->name;
}

/* A value is kept in one spelling, as Hadoop has it: a number in digits, a switch as true or false,
 * and a codec as its class. */
static int set_value(struct params *into, struct property property, const char *as_typed,
                     const char *text, struct error *error)
{
    struct option option = *property.option;
    char digits[24];
    uint64_t number;
    if (option.type == OPTION_FLAG)
        option.type = OPTION_SWITCH;
    if (option.type == OPTION_TIME && *as_typed != '-')
        option.type = OPTION_COUNT;
    if (option_parse(&option, as_typed, text, &number, error))
        return -1;
    if (ends_with(property.name, ".codec")) {
        /* One that is unknown is an error only if it is used. */
        const struct codec *codec = codec_find(text, error);
        text = codec ? codec->hadoop_class : text;
    } else if (option.type == OPTION_SWITCH) {
        text = number ? "true" : "false";
    } else if (option.type != OPTION_TEXT && option.type != OPTION_CHOICE) {
        snprintf(digits, sizeof digits, "%" PRIu64, number);
        text = digits;
    }
    return params_set(into, property.name, text, error);
}

int run_options_define(struct run_options *options, const char *name, const char *value,
                       struct error *error)
{
    struct property property = find_property(name);
    if (property.option)
        return set_value(&options->defines, property, name, value, error);
    return params_set(&options->defines, options->is_streaming ? property.name : name, value,
                      error);
}

int run_options_define_default(struct run_options *options, const char *name, const char *value,
                               struct error *error)
{
    const char *current = property_current_name(name);
    if (*name == '-' || params_get(&options->defines, current) ||
        params_get(&options->flags, current))
        return 0;
    return run_options_define(options, name, value, error);
}

static int define(void *options, const char *name, const char *value, struct error *error)
{
    return run_options_define(options, name, value, error);
}

/* ---- Flags ---- */

static int add_fault(struct settings *settings, const char *spec, struct error *error)
{
    struct fault fault;
    if (settings->faults.count == MAX_FAULTS)
        return error_set(error, "--inject can be given %d times at most", MAX_FAULTS);
    if (fault_parse(&fault, spec, error))
        return -1;
    return ARRAY_PUSH(&settings->faults, fault) ? 0 : error_no_memory(error);
}

static int set_flag(struct run_options *options, const struct option *flag, const char *as_typed,
                    const char *value, struct error *error)
{
    if (is(flag->name, "-D"))
        return split_definition(value, define, options, error);
    if (is(flag->name, "--inject"))
        return add_fault(&options->settings, value, error);
    if (is(flag->name, "--compress") &&
        params_set(&options->flags, PARAM_COMPRESS, is(value, "none") ? "false" : "true", error))
        return -1;
    for (const char *const *name = flag->meaning; name && *name; name++)
        if (flag->type == OPTION_FLAG
                ? run_options_define(options, *name, "true", error)
                : set_value(&options->flags, find_property(*name), as_typed, value, error))
            return -1;
    return 0;
}

int run_options_set_flag(struct run_options *options, const char *flag, const char *as_typed,
                         const char *value, struct error *error)
{
    return set_flag(options, option_find(request_options, flag), as_typed, value, error);
}

int run_options_take(struct run_options *options, const struct given_option *given,
                     struct error *error)
{
    options->settings.resumes_by_force |= is(given->option->name, "--resume") && *given->value;
    return set_flag(options, given->option, given->option->name, given->value, error);
}

int run_options_merge_flags(struct run_options *options, struct error *error)
{
    for (size_t i = 0; i < options->flags.list.count; i++) {
        const struct param *flag = &options->flags.list.items[i];
        const char *defined = params_get(&options->defines, flag->name);
        if (defined && !is(defined, flag->value))
            return error_set(error, "%s contradicts -D %s=%s",
                             is(flag->name, PARAM_COMPRESS) ? "--compress"
                                                            : name_of_declaration(flag->name),
                             flag->name, defined);
        if (params_set(&options->defines, flag->name, flag->value, error))
            return -1;
    }
    for (size_t i = 0; i < options->defines.list.count; i++) {
        const struct param *param = &options->defines.list.items[i];
        if (!find_property(param->name).is_tuning &&
            params_set(&options->settings.request.params, param->name, param->value, error))
            return -1;
    }
    return 0;
}

/* ---- Settings ---- */

/* The property's value, or else its flag's default, or else 0. */
static uint64_t tuned(const struct run_options *options, const char *name)
{
    const char *text = params_get(&options->defines, name), *flag = name_of_declaration(name);
    if (!text)
        return *flag == '-' ? argument_number(options->arguments, flag) : 0;
    return is(text, "true") ? 1 : strtoull(text, NULL, 10);
}

int run_options_read_ranks(struct run_options *options, struct error *error)
{
    struct settings *settings = &options->settings;
    const struct arguments *arguments = options->arguments;
    settings->slots = argument_number(arguments, "--slots");
    settings->memory = argument_number(arguments, "--memory");
    settings->scratch = argument_text(arguments, "--scratch");
    options->has_web = argument_is_given(arguments, "--web");
    options->web_port = (uint16_t)argument_number(arguments, "--web");
    return budget_check_option(settings->memory, settings->slots, error)
               ? -1
               : store_settings_read(settings, arguments, &options->defines, error);
}

int run_options_read_tuning(struct run_options *options, struct error *error)
{
    struct settings *settings = &options->settings;
    const struct arguments *arguments = options->arguments;
    settings->shuffle = argument_text(arguments, "--shuffle");
    settings->request.skips_sync = !argument_number(arguments, "--sync");
    settings->resume = argument_is_given(arguments, "--resume");
    settings->fan_in = tuned(options, FAN_IN);
    settings->speculate[TASK_MAP] = tuned(options, MAP_SPECULATION);
    settings->speculate[TASK_REDUCE] = tuned(options, REDUCE_SPECULATION);
    settings->max_attempts[TASK_MAP] = tuned(options, MAP_ATTEMPTS);
    settings->max_attempts[TASK_REDUCE] = tuned(options, REDUCE_ATTEMPTS);
    settings->max_skipped_percent = tuned(options, SKIPPED_PERCENT);
    settings->span_time = (int64_t)argument_number(arguments, "--span") * MILLISECOND;
    settings->task_timeout = (int64_t)tuned(options, TASK_TIMEOUT) * MILLISECOND;
    const char *checkpoint = argument_text(arguments, "--checkpoint");
    settings->checkpoint = options->checkpoint =
        checkpoint ? vfs_absolute(checkpoint, error) : NULL;
    return checkpoint && !options->checkpoint ? -1 : 0;
}

/* ---- Names that nobody declares ---- */

/* The families of formats check their own names where they are used. Elsewhere the job may have a
 * use for such a name, as it may for Hadoop's. */
static bool is_idle(const struct run_options *options, const char *name)
{
    static const char *const families[] = {"mapred", "yarn.",   "dfs.",   "io.",
                                           "fs.",    "hadoop.", "table.", "hdf5."};
    bool is_reserved = options->is_streaming && starts_with(name, "stream.");
    for (size_t i = 0; i < COUNT_OF(families); i++)
        is_reserved |= starts_with(name, families[i]);
    return is_reserved && !find_property(name).option && !option_find(table_parameters, name) &&
           !option_find(hdf5_parameters, name) &&
           !(options->is_streaming && property_is_streamings(name));
}

int run_options_check_names(struct run_options *options, struct error *error)
{
    struct buffer *warnings = &options->warnings;
    for (size_t i = 0; i < options->defines.list.count; i++) {
        const char *name = options->defines.list.items[i].name;
        if ((starts_with(name, "faro.") || starts_with(name, "kv.")) &&
            !find_property(name).option &&
            !(options->is_streaming && option_find(streaming_parameters, name))) {
            struct spelling spelling = {.typed = name};
            spelling_consider_table(&spelling, request_options);
            spelling_consider_table(&spelling, format_parameters);
            spelling_consider_table(&spelling, kv_parameters);
            return refuse_parameter(&spelling, error);
        }
        if (is_idle(options, name))
            buffer_printf(warnings, "%s%s",
                          warnings->size ? ", " : "faro: warning: Faro does not act on -D ", name);
    }
    if (warnings->size)
        buffer_printf(warnings, "\n");
    return 0;
}

void describe_engine_parameters(struct buffer *to)
{
    buffer_printf(to, "Parameters of any job, and of its tables and HDF5 files:\n");
    options_describe(format_parameters, to);
    options_describe(table_parameters, to);
    options_describe(hdf5_parameters, to);
    options_describe(kv_parameters, to);
    buffer_printf(to, "\n");
}

void run_options_free(struct run_options *options)
{
    job_request_free(&options->settings.request);
    ARRAY_FREE(&options->settings.faults);
    buffer_free(&options->warnings);
    buffer_free(&options->replay_command);
    params_free(&options->flags);
    params_free(&options->defines);
    free(options->output);
    free(options->destination);
    free(options->checkpoint);
    free(options->settings.store.directory);
}
