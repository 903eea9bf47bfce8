#include "cli/options.h"

#include "base/units.h"
#include "cli/store_access.h"
#include "codec/codec.h"
#include "executor/spawner.h"
#include "format/output.h"
#include "format/separators.h"
#include "shuffle/exchange.h"
#include "streaming/properties.h"
#include "vfs/vfs.h"
#include "worker/budget.h"

#include <inttypes.h>
#include <stdio.h>

#define TASK_TIMEOUT "mapreduce.task.timeout"
#define SKIPPED_PERCENT "mapreduce.map.failures.maxpercent"
#define FAN_IN "mapreduce.task.io.sort.factor"
#define MAP_ATTEMPTS "mapreduce.map.maxattempts"
#define REDUCE_ATTEMPTS "mapreduce.reduce.maxattempts"
#define MAP_SPECULATION "mapreduce.map.speculative"
#define REDUCE_SPECULATION "mapreduce.reduce.speculative"

/* Values are kept under the property's name or, without one, the flag's. Numbers are kept as plain
 * digits: sizes in bytes, and times in milliseconds, as Hadoop has them. */
struct option {
    const char *flag, *property;
    enum { TEXT, CODEC, SWITCH, COUNT, SIZE, TIME } type;
    uint64_t least, most;
    bool tuning; /* it cannot change the answer */
};

#define ANY INT64_MAX
#define YEAR_MS ((uint64_t)365 * 24 * 3600 * 1000)

static const struct option known[] = {
    {"--reducers", PARAM_REDUCERS, COUNT, 0, MAX_REDUCERS, false},
    {"--split-size", PARAM_SPLIT_MAX, SIZE, 1, ANY, false},
    {"--input-format", PARAM_INPUT_FORMAT, TEXT, 0, 0, false},
    {"--output-format", PARAM_OUTPUT_FORMAT, TEXT, 0, 0, false},
    {NULL, PARAM_SPLIT_MIN, SIZE, 0, ANY, false},
    {NULL, PARAM_MAPS, COUNT, 1, MAX_SPLITS, false},
    {NULL, PARAM_COMBINE_INPUT, SWITCH, 0, 0, false},
    {NULL, PARAM_RECURSIVE, SWITCH, 0, 0, false},
    {NULL, PARAM_SKIP_DIRECTORIES, SWITCH, 0, 0, false},
    {NULL, PARAM_SEPARATOR, TEXT, 0, 0, false},
    {NULL, PARAM_RECORD_LIMIT, SIZE, 16, MAX_RECORD_LIMIT, false},
    {NULL, PARAM_KEY_VALUE_SEPARATOR, TEXT, 0, 0, false},
    {NULL, PARAM_LINES_PER_MAP, COUNT, 1, ANY, false},
    {NULL, PARAM_OUTPUT_BY_KEY, SWITCH, 0, 0, false},
    {NULL, PARAM_LAZY_OUTPUT, SWITCH, 0, 0, false},
    {NULL, PARAM_PLAIN_PART_NAMES, SWITCH, 0, 0, false},
    {NULL, PARAM_EXPLAIN, SWITCH, 0, 0, false},
    {NULL, PARAM_KEY_CLASS, TEXT, 0, 0, false},
    {NULL, PARAM_VALUE_CLASS, TEXT, 0, 0, false},
    {NULL, PARAM_BLOCK_SIZE, SIZE, 1, 64 * MIB, false},
    {"--compress", PARAM_COMPRESS, SWITCH, 0, 0, false},
    {"--compress", PARAM_COMPRESS_CODEC, CODEC, 0, 0, false},
    {NULL, PARAM_COMPRESS_TYPE, TEXT, 0, 0, false},
    {NULL, PARAM_MAP_COMPRESS, SWITCH, 0, 0, false},
    {NULL, PARAM_MAP_COMPRESS_CODEC, CODEC, 0, 0, false},
    {NULL, PARAM_INPUT_CODEC, CODEC, 0, 0, false},
    {"--slots", NULL, COUNT, 1, MAX_SLOTS, true},
    {"--memory", NULL, SIZE, 1, 16384 * GIB, true},
    {"--scratch", NULL, TEXT, 0, 0, true},
    {"--web", NULL, COUNT, 0, UINT16_MAX, true},
    {"--shuffle", NULL, TEXT, 0, 0, true},
    {"--checkpoint", NULL, TEXT, 0, 0, true},
    {"--sync", NULL, SWITCH, 0, 0, true},
    {"--store", NULL, TEXT, 0, 0, true},
    {"--racks", NULL, TEXT, 0, 0, true},
    {"--topology", NULL, TEXT, 0, 0, true},
    {NULL, PARAM_RESERVED, SIZE, 0, ANY, true},
    {NULL, PARAM_REPLICATION, COUNT, 1, STORE_MAX_REPLICATION, false},
    {NULL, PARAM_STORE_BLOCK_SIZE, SIZE, STORE_MIN_BLOCK_SIZE, STORE_MAX_BLOCK_SIZE, false},
    {NULL, PARAM_OLD_STORE_BLOCK_SIZE, SIZE, STORE_MIN_BLOCK_SIZE, STORE_MAX_BLOCK_SIZE, false},
    {"--rank-timeout", NULL, TIME, 100, YEAR_MS, true},
    {"--task-timeout", TASK_TIMEOUT, TIME, 0, YEAR_MS, true},
    {"--max-attempts", MAP_ATTEMPTS, COUNT, 1, 1000, true},
    {"--max-attempts", REDUCE_ATTEMPTS, COUNT, 1, 1000, true},
    {"--speculation", MAP_SPECULATION, SWITCH, 0, 0, true},
    {"--speculation", REDUCE_SPECULATION, SWITCH, 0, 0, true},
    {NULL, SKIPPED_PERCENT, COUNT, 0, 100, true},
    {NULL, JOB_QUEUE, TEXT, 0, 0, true},
    {NULL, JOB_PRIORITY, TEXT, 0, 0, true},
    {NULL, FAN_IN, COUNT, 2, 1024, true},
};

static bool is(const char *name, const char *other)
{
    return name && other && !strcmp(name, other);
}

static const struct option *find_property(const char *name)
{
    for (const struct option *option = known; option < known + COUNT_OF(known); option++)
        if (is(property_current_name(name), option->property) ||
            (!option->property && is(name, option->flag)))
            return option;
    return NULL;
}

static bool parse_number(const struct option *option, bool is_flag, const char *text,
                         uint64_t *number)
{
    int64_t micros = 0;
    if (option->type == SIZE)
        return parse_size(text, number);
    if (option->type == COUNT || !is_flag)
        return parse_count(text, number);
    bool valid = parse_duration(text, &micros);
    *number = divide_up((uint64_t)micros, MILLISECOND);
    return valid;
}

static int refuse_value(const struct option *option, const char *name, const char *text,
                        struct error *error)
{
    if (option->type == SWITCH)
        return error_set(error, "%s takes on or off, not '%s'", name, text);
    if (option->type == SIZE && option->most == ANY)
        return error_set(error, "%s takes a size such as 64M, of at least %s, not '%s'", name,
                         format_size(option->least).text, text);
    if (option->type == SIZE)
        return error_set(error, "%s takes a size such as 64M, from %s to %s, not '%s'", name,
                         format_size(option->least).text, format_size(option->most).text, text);
    if (option->type == TIME && is(name, option->flag))
        return error_set(error,
                         "%s takes a time such as 500ms, 2s or 10m, from %" PRIu64 "ms, not '%s'",
                         name, option->least, text);
    return error_set(error, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                     name, option->least, option->most, text);
}

static int set_value(struct params *into, const struct option *option, const char *name,
                     const char *text, struct error *error)
{
    char digits[24];
    bool yes, is_flag = is(name, option->flag);
    uint64_t number;
    if (is_flag && !*text)
        return error_set(error, "%s needs a value", name);
    if (option->type == CODEC) {
        /* One that is unknown is an error only if it is used. */
        const struct codec *codec = codec_find(text, error);
        text = codec ? codec->hadoop_class : text;
    } else if (is_flag && is(option->property, PARAM_COMPRESS)) {
        text = is(text, "none") ? "false" : "true";
    } else if (option->type == SWITCH) {
        if (!parse_bool(text, &yes))
            return refuse_value(option, name, text, error);
        text = yes ? "true" : "false";
    } else if (option->type != TEXT) {
        if (!parse_number(option, is_flag, text, &number) || number < option->least ||
            number > option->most)
            return refuse_value(option, name, text, error);
        snprintf(digits, sizeof digits, "%" PRIu64, number);
        text = digits;
    }
    return params_set(into, option->property ? option->property : option->flag, text, error);
}

int run_options_define(struct run_options *options, const char *name, const char *value,
                       struct error *error)
{
    const struct option *option = find_property(name);
    if (option)
        return set_value(&options->defines, option, name, value, error);
    return params_set(&options->defines, options->is_streaming ? property_current_name(name) : name,
                      value, error);
}

int run_options_define_default(struct run_options *options, const char *name, const char *value,
                               struct error *error)
{
    const char *current =
        find_property(name) ? find_property(name)->property : property_current_name(name);
    if (!current || params_get(&options->defines, current) || params_get(&options->flags, current))
        return 0;
    return run_options_define(options, name, value, error);
}

static int define(struct run_options *options, const char *definition, struct error *error)
{
    const char *equals = strchr(definition, '=');
    if (!equals || equals == definition || *definition == '-')
        return error_set(error, "-D takes name=value, not '%s'", definition);
    char *name = strndup(definition, (size_t)(equals - definition));
    if (!name)
        return error_no_memory(error);
    int status = run_options_define(options, name, equals + 1, error);
    free(name);
    return status;
}

static int add_fault(struct settings *settings, const char *spec, struct error *error)
{
    struct fault fault;
    if (settings->faults.count == MAX_FAULTS)
        return error_set(error, "--inject can be given %d times at most", MAX_FAULTS);
    if (fault_parse(&fault, spec, error))
        return -1;
    return ARRAY_PUSH(&settings->faults, fault) ? 0 : error_no_memory(error);
}

static bool takes_value(const char *flag)
{
    bool found = is(flag, "-D") || is(flag, "--inject");
    for (const struct option *option = known; option < known + COUNT_OF(known); option++)
        found |= is(flag, option->flag);
    return found;
}

int run_options_set_flag(struct run_options *options, const char *flag, const char *as_typed,
                         const char *value, struct error *error)
{
    if (is(flag, "-D"))
        return define(options, value, error);
    if (is(flag, "--inject"))
        return add_fault(&options->settings, value, error);
    for (const struct option *option = known; option < known + COUNT_OF(known); option++)
        if (is(flag, option->flag) && set_value(&options->flags, option, as_typed, value, error))
            return -1;
    return 0;
}

static bool *find_switch(struct run_options *options, const char *flag)
{
    return is(flag, "--json")                     ? &options->json
           : is(flag, "--quiet")                  ? &options->quiet
           : is(flag, "--resume")                 ? &options->settings.resume
           : is(flag, "--allow-stale")            ? &options->settings.store.allows_stale
           : is(flag, "--help") || is(flag, "-h") ? &options->help
                                                  : NULL;
}

int run_options_take(struct run_options *options, char *const **next, struct error *error)
{
    const char *argument = **next;
    if (find_switch(options, argument)) {
        *find_switch(options, argument) = true;
        return 0;
    }
    if (is(argument, "--resume=force")) {
        options->settings.resume = options->settings.resumes_by_force = true;
        return 0;
    }
    if (is(argument, "--output-by-key"))
        return run_options_define(options, PARAM_OUTPUT_BY_KEY, "true", error);
    if (is(argument, "--explain"))
        return run_options_define(options, PARAM_EXPLAIN, "true", error);
    if (starts_with(argument, "-D") && argument[2])
        return define(options, argument + 2, error);
    char flag[64];
    size_t size = strcspn(argument, "=");
    snprintf(flag, sizeof flag, "%.*s", (int)size, argument);
    if (is(flag, "-np") || is(flag, "--hosts"))
        return error_set(error, "%s goes before the command, as in: faro -np 4 run ...", flag);
    if (find_switch(options, flag))
        return error_set(error, "%s takes no value%s", flag,
                         is(flag, "--resume") ? " other than force" : "");
    if (!takes_value(flag))
        return error_set(error, "unknown option %s", flag);
    const char *value = argument[size] ? argument + size + 1 : *++*next;
    if (!value || (!argument[size] && starts_with(value, "--")))
        return error_set(error, "%s needs a value", flag);
    return run_options_set_flag(options, flag, flag, value, error);
}

/* Afterwards the defines hold every value, and the request those that can change the answer. */
static int merge_flags(struct run_options *options, struct error *error)
{
    for (size_t i = 0; i < options->flags.list.count; i++) {
        const struct param *flag = &options->flags.list.items[i];
        const char *defined = params_get(&options->defines, flag->name);
        if (defined && !is(defined, flag->value))
            return error_set(error, "%s contradicts -D %s=%s", find_property(flag->name)->flag,
                             flag->name, defined);
        if (params_set(&options->defines, flag->name, flag->value, error))
            return -1;
    }
    for (size_t i = 0; i < options->defines.list.count; i++) {
        const struct param *param = &options->defines.list.items[i];
        const struct option *option = find_property(param->name);
        if ((!option || !option->tuning) &&
            params_set(&options->settings.request.params, param->name, param->value, error))
            return -1;
    }
    return 0;
}

static uint64_t number_or(const struct params *values, const char *name, uint64_t fallback)
{
    const char *digits = params_get(values, name);
    return digits ? strtoull(digits, NULL, 10) : fallback;
}

static int read_tuning(struct run_options *options, struct error *error)
{
    struct settings *settings = &options->settings;
    const struct params *values = &options->defines;
    settings->slots = number_or(values, "--slots", 0);
    settings->memory = number_or(values, "--memory", 0);
    options->has_web = params_get(values, "--web");
    options->web_port = (uint16_t)number_or(values, "--web", 0);
    settings->scratch = params_get(values, "--scratch");
    settings->shuffle = params_get(values, "--shuffle") ? params_get(values, "--shuffle") : "pull";
    settings->request.skips_sync = is(params_get(values, "--sync"), "false");
    settings->fan_in = number_or(values, FAN_IN, 0);
    settings->speculate[TASK_MAP] = !is(params_get(values, MAP_SPECULATION), "false");
    settings->speculate[TASK_REDUCE] = !is(params_get(values, REDUCE_SPECULATION), "false");
    settings->max_attempts[TASK_MAP] = number_or(values, MAP_ATTEMPTS, 4);
    settings->max_attempts[TASK_REDUCE] = number_or(values, REDUCE_ATTEMPTS, 4);
    settings->max_skipped_percent = number_or(values, SKIPPED_PERCENT, 0);
    settings->task_timeout = (int64_t)number_or(values, TASK_TIMEOUT, 600000) * MILLISECOND;
    settings->rank_timeout = (int64_t)number_or(values, "--rank-timeout", 10000) * MILLISECOND;

    uint64_t least = budget_minimum(settings->slots);
    if (settings->memory && settings->memory < least)
        return error_set(error, "--memory must be at least %" PRIu64 "M%s", divide_up(least, MIB),
                         settings->slots > 1 ? " for that many --slots" : "");
    if (!exchange_strategy_find(settings->shuffle))
        return error_set(error, "--shuffle takes " EXCHANGE_NAMES ", not '%s'", settings->shuffle);
    const char *input = params_get(values, PARAM_INPUT_FORMAT);
    const char *output = params_get(values, PARAM_OUTPUT_FORMAT);
    const struct codec *codec;
    if (codec_for_output(values, &codec, error) || codec_for_map_output(values, &codec, error) ||
        (input && !input_format_find(input, error)) ||
        (output && !output_format_find(output, error)))
        return -1;
    struct store_flags flags = {params_get(values, "--store"), params_get(values, "--racks"),
                                params_get(values, "--topology")};
    if (store_settings_read(settings, flags, values, error))
        return -1;
    const char *checkpoint = params_get(values, "--checkpoint");
    settings->checkpoint = options->checkpoint =
        checkpoint ? vfs_absolute(checkpoint, error) : NULL;
    return checkpoint && !options->checkpoint ? -1 : 0;
}

static void warn_of_idle_properties(struct run_options *options)
{
    static const char *const hadoops[] = {"mapred", "yarn.", "dfs.", "io.", "fs.", "hadoop."};
    struct buffer *warnings = &options->warnings;
    for (size_t i = 0; i < options->defines.list.count; i++) {
        const char *name = options->defines.list.items[i].name;
        bool is_reserved = starts_with(name, options->is_streaming ? "stream." : "faro.");
        for (size_t family = 0; family < COUNT_OF(hadoops); family++)
            is_reserved |= starts_with(name, hadoops[family]);
        if (is_reserved && !find_property(name) &&
            !(options->is_streaming && property_is_streamings(name)))
            buffer_printf(warnings, "%s%s",
                          warnings->size ? ", " : "faro: warning: Faro does not act on -D ", name);
    }
    if (warnings->size)
        buffer_printf(warnings, "\n");
}

int run_options_finish(struct run_options *options, const char *output, struct error *error)
{
    if (!*output)
        return error_set(error, "the output directory's name is empty");
    if (options->json && params_is_on(&options->defines, PARAM_EXPLAIN))
        return error_set(error, "--explain and --json both print to stdout; give one of them");
    warn_of_idle_properties(options);
    warn_of_separators(&options->defines, &options->warnings);
    options->settings.output_as_typed = output;
    options->settings.request.output = options->output = vfs_absolute(output, error);
    return !options->output || merge_flags(options, error) || read_tuning(options, error) ? -1 : 0;
}

int run_options_parse(struct run_options *options, const char *job, char *const *arguments,
                      struct error *error)
{
    struct job_request *request = &options->settings.request;
    request->job = job;
    bool operands_only = false;
    for (char *const *next = arguments; *next; next++) {
        if (!operands_only && is(*next, "--")) {
            operands_only = true;
        } else if (!operands_only && **next == '-' && (*next)[1]) {
            if (run_options_take(options, &next, error))
                return -1;
        } else if (!request->job) {
            request->job = *next;
        } else if (!ARRAY_PUSH(&request->inputs, *next)) {
            return error_no_memory(error);
        }
    }
    if (options->help || !request->job)
        return 0;
    if (request->inputs.count < 2)
        return error_set(error, "%s needs an input and an output directory", request->job);
    return run_options_finish(options, request->inputs.items[--request->inputs.count], error);
}

void run_options_free(struct run_options *options)
{
    job_request_free(&options->settings.request);
    ARRAY_FREE(&options->settings.faults);
    buffer_free(&options->warnings);
    params_free(&options->flags);
    params_free(&options->defines);
    free(options->output);
    free(options->checkpoint);
    free(options->settings.store.directory);
}
