#include "cli/options/streaming_options.h"

#include "cli/invocation.h"
#include "cli/options/conf_file.h"
#include "cli/options/job_command.h"
#include "cli/options/streaming_paths.h"
#include "shell/shell.h"
#include "streaming/warnings.h"
#include "vfs/vfs.h"

#include <strings.h>
#include <unistd.h>

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"

struct parsing {
    struct run_options *options;
    struct word_list *paths;
    struct error *error;
    const char *flag, *output;
    bool is_map_only;         /* by -reducer NONE, which beats -numReduceTasks, as in Hadoop */
    struct params configured; /* by -conf, which all else overrides */
    struct params implied;    /* by the formats' classes, which even -conf overrides */
};

static int set(struct parsing *parsing, const char *name, const char *value)
{
    return run_options_define(parsing->options, name, value, parsing->error);
}

static int set_prefixed(struct parsing *parsing, const char *prefix, faro_bytes name,
                        const char *value)
{
    struct buffer whole = {0};
    buffer_printf(&whole, "%s%.*s", prefix, (int)name.size, name.data);
    const char *before = params_get(&parsing->options->defines, buffer_text(&whole));
    int status;
    if (whole.failed)
        status = error_no_memory(parsing->error);
    else if (before && strcmp(before, value) != 0 && strcmp(prefix, STREAM_ENVIRONMENT) != 0)
        status = error_set(parsing->error,
                           "%s and %s would both be shipped as %.*s; rename one with #NAME", before,
                           value, (int)name.size, name.data);
    else
        status = set(parsing, whole.data, value);
    buffer_free(&whole);
    return status;
}

/* ---- Paths ---- */

static int take_input(struct parsing *parsing, const char *path)
{
    return ARRAY_PUSH(&parsing->options->settings.request.inputs, path)
               ? 0
               : error_no_memory(parsing->error);
}

static int take_output(struct parsing *parsing, const char *path)
{
    if (parsing->output)
        return error_set(parsing->error, "-output is given twice");
    parsing->output = path;
    return 0;
}

/* PATH or PATH#NAME */
static int ship(struct parsing *parsing, const char *prefix, char *item)
{
    char *mark = access(item, F_OK) ? strrchr(item, '#') : NULL;
    if (mark)
        *mark = '\0';
    char *path = *item ? vfs_absolute(item, parsing->error) : NULL;
    if (!path)
        return *item ? -1 : error_set(parsing->error, "%s has an empty name", parsing->flag);
    const char *name = mark ? mark + 1 : strrchr(path, '/') + 1;
    int status = !*name || strchr(name, '/') || !strcmp(name, ".") || !strcmp(name, "..")
                     ? error_set(parsing->error, "%s cannot ship %s under the name '%s'",
                                 parsing->flag, item, name)
                     : set_prefixed(parsing, prefix, faro_text(name), path);
    free(path);
    return status;
}

static int ship_list(struct parsing *parsing, const char *prefix, const char *list)
{
    char *copy = strdup(list), *rest = copy;
    int status = copy ? 0 : error_no_memory(parsing->error);
    const char *separators = access(list, F_OK) ? "," : "";
    for (char *item; !status && (item = strsep(&rest, separators));)
        /* As in Hadoop, the list may end in a comma. */
        if (*item || rest || item == copy)
            status = ship(parsing, prefix, item);
    free(copy);
    return status;
}

static int take_files(struct parsing *parsing, const char *list)
{
    return ship_list(parsing, STREAM_FILE, list);
}

static int take_archives(struct parsing *parsing, const char *list)
{
    return ship_list(parsing, STREAM_ARCHIVE, list);
}

/* ---- Commands and classes ---- */

/* Such as com.example.WordMapper, which is unlike a script's name in its last part. */
static bool is_java_class(const char *text)
{
    static const char letters[] = LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$.";
    const char *dot = strrchr(text, '.');
    return dot && dot[1] >= 'A' && dot[1] <= 'Z' && strpbrk(dot, LOWER_CASE) &&
           !text[strspn(text, letters)] && access(text, F_OK);
}

static int refuse_class(struct parsing *parsing, const char *name, const char *offered)
{
    return error_set(parsing->error,
                     "%s %s: Faro runs no Java, and does not have that class; it takes %s",
                     parsing->flag, name, offered);
}

/* A command that is one file's whole path, as in "my dir/map.py", is kept as one word. */
static int set_command(struct parsing *parsing, const char *property, const char *command)
{
    if (!strpbrk(command, " '") || strchr(command, '"') || access(command, F_OK))
        return set(parsing, property, command);
    struct buffer quoted = {0};
    buffer_printf(&quoted, "\"%s\"", command);
    int status =
        quoted.failed ? error_no_memory(parsing->error) : set(parsing, property, quoted.data);
    buffer_free(&quoted);
    return status;
}

static int take_command(struct parsing *parsing, const char *property, const char *command,
                        const char *identity)
{
    if (is_hadoop_class(command, identity))
        return 0;
    if (!command[strspn(command, " '\"")])
        return error_set(parsing->error, "%s needs a command", parsing->flag);
    return is_java_class(command) ? refuse_class(parsing, command, "a command")
                                  : set_command(parsing, property, command);
}

static int take_mapper(struct parsing *parsing, const char *command)
{
    return take_command(parsing, STREAM_MAPPER, command, "IdentityMapper");
}

static int take_combiner(struct parsing *parsing, const char *command)
{
    /* Repeated lines travel once in any case, which is what that combiner is for. */
    if (!strcmp(command, AGGREGATE_REDUCER) || is_hadoop_class(command, "ValueAggregatorCombiner"))
        return 0;
    return take_command(parsing, STREAM_COMBINER, command, "IdentityReducer");
}

static int take_reducer(struct parsing *parsing, const char *command)
{
    parsing->is_map_only = !strcmp(command, "NONE");
    if (parsing->is_map_only)
        return 0;
    if (!strcasecmp(command, AGGREGATE_REDUCER) ||
        is_hadoop_class(command, "ValueAggregatorReducer"))
        command = AGGREGATE_REDUCER;
    return take_command(parsing, STREAM_REDUCER, command, "IdentityReducer");
}

static int take_partitioner(struct parsing *parsing, const char *name)
{
    if (is_hadoop_class(name, "KeyFieldBasedPartitioner") ||
        is_hadoop_class(name, "HashPartitioner"))
        return set(parsing, PARTITIONER_CLASS, name);
    if (is_java_class(name))
        return refuse_class(parsing, name,
                            "HashPartitioner, KeyFieldBasedPartitioner or a program");
    return take_command(parsing, STREAM_PARTITIONER, name, "HashPartitioner");
}

/* A format's class, and a property that comes with it unless it is given. */
struct format_class {
    const char *name, *format, *implied, *implied_value;
};

/* Only TextInputFormat itself keeps its keys from the mapper. */
static const struct format_class input_classes[] = {
    {"TextInputFormat", "text", NULL, NULL},
    {"KeyValueTextInputFormat", "keyvalue", NULL, NULL},
    {"NLineInputFormat", "nline", NULL, NULL},
    {"CombineTextInputFormat", "text", PARAM_COMBINE_INPUT, "true"},
    {"SequenceFileInputFormat", "sequence", NULL, NULL},
    {"SequenceFileAsTextInputFormat", "sequence-text", NULL, NULL},
    {"CombineSequenceFileInputFormat", "sequence", PARAM_COMBINE_INPUT, "true"},
    {"FixedLengthInputFormat", "fixed", NULL, NULL},
    {"WholeFileInputFormat", "whole", NULL, NULL},
    {"com.hadoop.mapred.DeprecatedLzoTextInputFormat", "text", NULL, NULL},
    {0},
};

/* The Multiple ones name files by key only in a subclass; as they are, they are merely lazy. */
static const struct format_class output_classes[] = {
    {"TextOutputFormat", "text", NULL, NULL},
    {"SequenceFileOutputFormat", "sequence", NULL, NULL},
    {"MapFileOutputFormat", "mapfile", NULL, NULL},
    {"NullOutputFormat", "null", NULL, NULL},
    {"MultipleTextOutputFormat", "text", PARAM_LAZY_OUTPUT, "true"},
    {"MultipleSequenceFileOutputFormat", "sequence", PARAM_LAZY_OUTPUT, "true"},
    {0},
};

static int take_format(struct parsing *parsing, const struct format_class *classes,
                       const char *flag, const char *name)
{
    struct buffer offered = {0};
    const struct format_class *found = classes;
    for (; found->name && !is_hadoop_class(name, found->name) && strcmp(name, found->name) != 0;
         found++)
        buffer_printf(&offered, "%s, ", found->name);
    buffer_printf(&offered, "or %s%s", flag,
                  classes == output_classes ? " and --output-by-key" : "");
    bool failed = (!found->name && refuse_class(parsing, name, buffer_text(&offered))) ||
                  run_options_set_flag(parsing->options, flag, parsing->flag, found->format,
                                       parsing->error) ||
                  (found->implied && params_set(&parsing->implied, found->implied,
                                                found->implied_value, parsing->error));
    buffer_free(&offered);
    return failed ? -1 : 0;
}

static int take_input_format(struct parsing *parsing, const char *name)
{
    if (take_format(parsing, input_classes, "--input-format", name))
        return -1;
    return is_hadoop_class(name, "TextInputFormat")
               ? 0
               : params_set(&parsing->implied, STREAM_IGNORE_KEY, "false", parsing->error);
}

static int take_output_format(struct parsing *parsing, const char *name)
{
    return take_format(parsing, output_classes, "--output-format", name);
}

/* ---- The rest ---- */

static int take_reducer_count(struct parsing *parsing, const char *count)
{
    return run_options_set_flag(parsing->options, "--reducers", parsing->flag, count,
                                parsing->error);
}

static int take_variable(struct parsing *parsing, const char *setting)
{
    size_t size = strcspn(setting, "=");
    if (!size || !setting[size])
        return error_set(parsing->error, "-cmdenv takes NAME=VALUE, not '%s'", setting);
    return set_prefixed(parsing, STREAM_ENVIRONMENT, bytes_of(setting, size), setting + size + 1);
}

static int take_property(struct parsing *parsing, const char *setting)
{
    return run_options_set_flag(parsing->options, "-D", parsing->flag, setting, parsing->error);
}

static int take_conf(struct parsing *parsing, const char *path)
{
    return read_conf_file(path, &parsing->configured, parsing->error);
}

static int take_io(struct parsing *parsing, const char *encoding)
{
    static const char *const pipes[] = {"stream.map.input", "stream.map.output",
                                        "stream.reduce.input", "stream.reduce.output"};
    for (size_t i = 0; i < COUNT_OF(pipes); i++)
        if (set(parsing, pipes[i], encoding))
            return -1;
    return 0;
}

static int take_file_system(struct parsing *parsing, const char *uri)
{
    return set(parsing, PARAM_DEFAULT_FS, uri);
}

static int take_job_tracker(struct parsing *parsing, const char *address)
{
    return strcmp(address, "local") != 0
               ? error_set(parsing->error,
                           "-jt %s: Faro reaches no Hadoop cluster; for several hosts, write "
                           "faro -np N --hosts LIST streaming ...",
                           address)
               : 0;
}

static int refuse_java(struct parsing *parsing, const char *value)
{
    return error_set(parsing->error, "%s %s: Faro runs no Java, so it cannot honour this option",
                     parsing->flag, value);
}

struct handler {
    int (*take)(struct parsing *parsing, const char *value);
};

/* clang-format off */
#define TAKEN_BY(take) .type = OPTION_TEXT, .meaning = &(const struct handler){take}
/* clang-format on */
#define SEVERAL_BY(take) TAKEN_BY(take), .takes_several = true
#define NO_DEBUGGER                                                                                \
    .refusal = "cannot be honoured: Faro runs no debug scripts; it shows a failed command's "      \
               "stderr, and --replay runs its task again"

static const struct option own_options[] = {
    /* The shell turns -input *.txt into several words. */
    {"-input", "PATH", "files, directories or globs", SEVERAL_BY(take_input)},
    {"-output", "DIR", "one that does not exist yet", TAKEN_BY(take_output)},
    {"-mapper", "CMD", "reads the input's lines", TAKEN_BY(take_mapper)},
    {"-combiner", "CMD", "shrinks a map's sorted output; it must keep records in their groups",
     TAKEN_BY(take_combiner)},
    {"-reducer", "CMD",
     "reads lines sorted by key; 'aggregate' sums and counts keys such as LongValueSum:name",
     TAKEN_BY(take_reducer)},
    {"-numReduceTasks", "N", "default 1; 0, or -reducer NONE, is map-only",
     TAKEN_BY(take_reducer_count)},
    {"-partitioner", "P", "KeyFieldBasedPartitioner, or a program that numbers each line",
     TAKEN_BY(take_partitioner)},
    {"-inputformat", "F", "a Hadoop class, such as NLineInputFormat or SequenceFileInputFormat",
     TAKEN_BY(take_input_format)},
    {"-outputformat", "F", "a Hadoop class, such as SequenceFileOutputFormat",
     TAKEN_BY(take_output_format)},
    {"-io", "text|rawbytes|typedbytes", "what the commands read and write", TAKEN_BY(take_io)},
    {"-files", "A,B#NAME", "ship files to each task's directory", TAKEN_BY(take_files)},
    {"-file", "FILE", "the same", SEVERAL_BY(take_files), .alias = "-cacheFile"},
    {"-archives", "A,B#NAME", "ship archives, and unpack them there", TAKEN_BY(take_archives)},
    {"-cmdenv", "NAME=VALUE", "set a variable for the commands", TAKEN_BY(take_variable)},
    {"-conf", "FILE.xml", "read properties from a Hadoop configuration file", TAKEN_BY(take_conf)},
    {"-fs", "URI", "faro:/// puts bare paths in the store", TAKEN_BY(take_file_system),
     .alias = "-dfs"},
    {"-lazyOutput", NULL, "write no empty part files", .type = OPTION_FLAG},
    {"--exact-lines", NULL, "add no tab to a line that has none", .type = OPTION_FLAG},

    {"-cacheArchive", SEVERAL_BY(take_archives)},
    {"-jobconf", SEVERAL_BY(take_property)},
    {"-additionalconfspec", TAKEN_BY(take_conf)},
    {"-jt", TAKEN_BY(take_job_tracker)},
    {"-libjars", TAKEN_BY(refuse_java)},
    {"-inputreader", TAKEN_BY(refuse_java)},
    {"-mapdebug", NO_DEBUGGER},
    {"-reducedebug", NO_DEBUGGER},
    {"-background", .refusal = "needs ranks that stay up: start faro serve, then write faro submit "
                               "--detach streaming ..."},
    {"-verbose", .type = OPTION_FLAG, .alias = "-v"},
    {"-debug", .type = OPTION_FLAG},
    {HELP, .type = OPTION_FLAG, .alias = "-info"},
    {0},
};

const struct syntax streaming_syntax = {
    .usage =
        "Usage: faro [-np N] streaming -input PATH... -output DIR -mapper CMD -reducer CMD "
        "[options]\n"
        "\n"
        "Runs commands that read and write lines, as Hadoop Streaming does. A line's key ends at "
        "its\n"
        "first tab. Without a mapper or a reducer, lines pass unchanged.\n"
        "\n"
        "  faro -np 4 streaming -input books/ -output counts -mapper map.py -reducer reduce.py\n",
    .tables = OPTION_TABLES(own_options, JOB_OPTIONS, follow_options),
    .notes =
        "Exit status: 0 succeeded, 1 failed or bad usage, 5 missing input or existing output,\n"
        "75 stopped and can be resumed.\n",
};

static int take_option(struct parsing *parsing, const struct given_option *given)
{
    if (given->table != own_options)
        return run_options_take(parsing->options, given, parsing->error);
    const struct handler *handler = given->option->meaning;
    parsing->flag = given->option->name;
    return handler                                   ? handler->take(parsing, given->value)
           : !strcmp(parsing->flag, "-lazyOutput")   ? set(parsing, PARAM_LAZY_OUTPUT, "true")
           : !strcmp(parsing->flag, "--exact-lines") ? set(parsing, STREAM_EXACT_LINES, "true")
                                                     : 0;
}

static int set_defaults(struct parsing *parsing, const struct params *defaults)
{
    for (size_t i = 0; i < defaults->list.count; i++) {
        const struct param *property = &defaults->list.items[i];
        if (run_options_define_default(parsing->options, property->name, property->value,
                                       parsing->error))
            return -1;
    }
    return 0;
}

/* Properties that say what an option says. A command that an option gave wins, as in Hadoop. */
static int take_properties_as_options(struct parsing *parsing)
{
    static const struct {
        const char *name, *overridden_by;
        int (*take)(struct parsing *parsing, const char *value);
    } properties[] = {
        {MAPPER_CLASS, STREAM_MAPPER, take_mapper},
        {COMBINER_CLASS, STREAM_COMBINER, take_combiner},
        {REDUCER_CLASS, STREAM_REDUCER, take_reducer},
        {GROUPING_CLASS, NULL, refuse_java},
        {CACHE_FILES, NULL, take_files},
        {CACHE_ARCHIVES, NULL, take_archives},
    };
    const struct params *defines = &parsing->options->defines;
    for (size_t i = 0; i < COUNT_OF(properties); i++) {
        const char *value = params_get(defines, parsing->flag = properties[i].name);
        const char *rival = properties[i].overridden_by;
        if (value && !(rival && params_get(defines, rival)) && properties[i].take(parsing, value))
            return -1;
    }
    return 0;
}

static int check_config(struct run_options *options, struct error *error)
{
    struct stream_config config;
    struct params *params = &options->settings.request.params;
    int status = stream_config_read(&config, params, error);
    if (!status)
        warn_of_pitfalls(&config, params, &options->warnings);
    /* A map without rows cannot know whether the other parts have a header. */
    if (!status && config.header_follows_rows && !params_get(params, PARAM_LAZY_OUTPUT))
        status = params_set(params, PARAM_LAZY_OUTPUT, "true", error);
    stream_config_free(&config);
    return status;
}

static int finish(struct parsing *parsing)
{
    struct run_options *options = parsing->options;
    struct error *error = parsing->error;
    if (!options->settings.request.inputs.count || !parsing->output)
        return error_set(error, "streaming needs -input and -output");
    if ((parsing->is_map_only &&
         run_options_set_flag(options, "--reducers", "-reducer NONE", "0", error)) ||
        set_defaults(parsing, &parsing->configured) || set_defaults(parsing, &parsing->implied) ||
        take_properties_as_options(parsing) ||
        resolve_bare_paths(params_get(&options->defines, PARAM_DEFAULT_FS),
                           &options->settings.request, &parsing->output, parsing->paths, error))
        return -1;
    char *directory = getcwd(NULL, 0);
    bool failed =
        (!directory && error_system(error, "cannot find the current directory")) ||
        set(parsing, STREAM_DIRECTORY, directory) || set(parsing, PARAM_PLAIN_PART_NAMES, "true") ||
        run_options_define_default(options, PARAM_COMBINE_INPUT, "false", error) ||
        run_options_finish(options, parsing->output, error) || check_config(options, error);
    free(directory);
    return failed ? -1 : 0;
}

int streaming_options_read(struct run_options *options, const struct arguments *arguments,
                           struct word_list *paths, struct error *error)
{
    struct parsing parsing = {.options = options, .paths = paths, .error = error};
    options->settings.request.job = STREAMING_JOB;
    options->is_streaming = true;
    options->arguments = arguments;
    if (arguments->operands.count)
        return error_set(error, "unexpected argument '%s'; a command with arguments needs quotes",
                         *arguments->operands.items);
    int status = 0;
    for (size_t i = 0; !status && i < arguments->given.count; i++)
        status = take_option(&parsing, &arguments->given.items[i]);
    if (!status)
        status = finish(&parsing);
    params_free(&parsing.configured);
    params_free(&parsing.implied);
    return status;
}
