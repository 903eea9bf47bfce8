#include "cli/sql/options.h"

#include "base/hash.h"
#include "base/json_text.h"
#include "cli/invocation.h"
#include "cli/options/job_command.h"
#include "cli/options/job_output.h"
#include "codec/codec.h"
#include "format/output.h"
#include "format/parameters.h"
#include "kv/parameters.h"
#include "sql/job.h"
#include "sql/paths.h"
#include "sql/tables/table.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* clang-format off */
#define NOT_FOR_SQL(name, advice) {name, .type = OPTION_TEXT, .refusal = "is not for SQL; " advice}
/* clang-format on */

static const struct option own_options[] = {
    {"-f", "FILE", "run the statements in that file; - is the standard input", .type = OPTION_TEXT,
     .alias = "--file"},
    {"-o", "OUTPUT",
     "write the last query's result there: one file if it is named like NAME.csv, and otherwise a "
     "directory",
     .type = OPTION_TEXT, .alias = "--output"},
    {"--partition-by", "COLUMNS", "put its rows into directories such as OUTPUT/day=2024-05-01/",
     .type = OPTION_TEXT},
    {"--warehouse", "DIR",
     "where tables and views are kept; default: $FARO_WAREHOUSE, or "
     "faro-warehouse",
     .type = OPTION_TEXT},
    {"--python", .type = OPTION_TEXT},
    {"--python-session", .type = OPTION_TEXT},
    NOT_FOR_SQL("--sample", "write LIMIT or USING SAMPLE in the query"),
    NOT_FOR_SQL("--explain", "put EXPLAIN before the query"),
    NOT_FOR_SQL("--output-by-key", "--partition-by makes a directory for each value"),
    NOT_FOR_SQL("--record-lines", "a table's format says where its rows end"),
    {0},
};

/* Those of faro run's that mean something here, as they do here. */
static const struct option result_options[] = {
    {"--output-format", SQL_OUTPUT_FORMATS,
     "default: by OUTPUT's name, or parquet; without -o, print csv or jsonl", .type = OPTION_TEXT},
    {"--single-file", NULL, "make OUTPUT one file, whatever its name", .type = OPTION_FLAG},
    {"--compress", "deflate|gzip|bzip2|snappy|lz4|zstd|lzo", "compress what is written",
     .type = OPTION_TEXT},
    {"--input-format", SQL_INPUT_FORMATS, "of files whose names do not tell", .type = OPTION_TEXT},
    {"--reducers", "N", "tasks after each shuffle; default: by the size of its rows",
     .type = OPTION_COUNT, .least = 1, .most = MAX_REDUCERS},
    {"--split-size", "SIZE", "input for each task, such as 64M; default: by the table's size",
     .type = OPTION_SIZE, .least = 1},
    DEFINE_OPTION("a parameter from below, or a Hadoop property"),
    {0},
};

const struct syntax sql_syntax = {.tables = OPTION_TABLES(own_options, result_options, rank_options,
                                                          store_options, tuning_options,
                                                          console_options)};

static const char usage[] =
    "Usage: faro [-np N] sql [options] [QUERY]\n"
    "       faro [-np N] sql [options] -f FILE\n"
    "\n"
    "Runs SQL over files, in DuckDB's dialect and on all ranks. A result prints as a table on a\n"
    "terminal, and as CSV in a pipe. Semicolons separate statements. With no QUERY and no -f, it\n"
    "reads them from the standard input, or asks for them at a prompt.\n"
    "\n";

static const char examples[] =
    "\n"
    "Exit status: 0 succeeded, 1 failed, 2 bad usage, 75 stopped and can be resumed.\n"
    "\n"
    "Examples:\n"
    "  faro -np 4 sql \"SELECT region, count(*) FROM 'events/*.jsonl.gz' GROUP BY ALL\"\n"
    "  faro sql -o by_day --partition-by day \"FROM 'sales.csv'\"\n"
    "  faro sql \"CREATE TABLE sales AS FROM 'sales.csv'; DESCRIBE sales\"\n";

void describe_sql_command(struct buffer *to)
{
    buffer_printf(to, "%s", usage);
    syntax_describe_options(&sql_syntax, to);
    buffer_printf(to, "Parameters, which SET takes too:\n");
    options_describe(sql_parameters, to);
    options_describe(table_parameters, to);
    options_describe(hdf5_parameters, to);
    options_describe(kv_parameters, to);
    buffer_printf(to, "%s", examples);
}

int check_sql_parameter(const char *name, const char *value, struct error *error)
{
    const struct option *const tables[] = {sql_parameters, table_parameters, hdf5_parameters,
                                           kv_parameters};
    struct spelling spelling = {.typed = name};
    uint64_t number;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        const struct option *option = option_find(tables[i], name);
        if (option)
            return value ? option_parse(option, name, value, &number, error) : 0;
        spelling_consider_table(&spelling, tables[i]);
    }
    return refuse_parameter(&spelling, error);
}

/* ---- A job's ---- */

static bool is_about_output(const char *definition)
{
    static const char *const starts[] = {"mapreduce.output.", "mapred.output.",    "faro.output.",
                                         "table.output.",     PARAM_OUTPUT_NAMES,  SQL_PRINTS,
                                         PARAM_KV_KEY,        PARAM_KV_DUPLICATES, PARAM_KV_KEEP,
                                         PARAM_KV_RANGE_SIZE};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(definition, starts[i]))
            return true;
    return false;
}

static enum job_role least_role_for(const struct given_option *given)
{
    static const struct {
        const char *name;
        enum job_role role;
    } roles[] = {{"--compress", JOB_FOR_TABLE},       {"--overwrite", JOB_FOR_COPY},
                 {"--json", JOB_FOR_OUTPUT},          {"--single-file", JOB_FOR_OUTPUT},
                 {"--output-format", JOB_FOR_OUTPUT}, {"--resume", JOB_ALONE},
                 {"--checkpoint", JOB_ALONE},         {"--inject", JOB_ALONE}};
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (!strcmp(given->option->name, roles[i].name))
            return roles[i].role;
    if (given->table == rank_options || given->table == store_options)
        return JOB_WITH_RANKS;
    return given->option->joins_value && is_about_output(given->value) ? JOB_FOR_COPY
                                                                       : JOB_FOR_CLIENT;
}

void sql_job_inherit(struct sql_job *job, const struct arguments *command, enum job_role role)
{
    for (size_t i = 0; i < command->given.count; i++) {
        const struct given_option *given = &command->given.items[i];
        if (given->table != own_options && role >= least_role_for(given))
            word_list_printf(&job->words, "%s%s%s", given->option->name,
                             *given->value && !given->option->joins_value ? "=" : "", given->value);
    }
}

void sql_job_add_settings(struct sql_job *job, const struct params *settings, enum job_role role)
{
    for (size_t i = 0; i < settings->list.count; i++) {
        const struct param *setting = &settings->list.items[i];
        if (role >= JOB_FOR_COPY || !is_about_output(setting->name))
            word_list_printf(&job->words, "-D%s=%s", setting->name, setting->value);
    }
}

bool has_foreign_ending(const char *path, bool counts_text)
{
    static const char *const for_text[] = {".txt", ".text", ".dat", ".log", ".psv", ".tab", NULL};
    static const char *const others[] = {
        ".xlsx", ".xlsm", ".xls",   ".ods", ".xml",     ".html",   ".htm",     ".md",
        ".pdf",  ".yaml", ".yml",   ".sql", ".db",      ".sqlite", ".sqlite3", ".duckdb",
        ".orc",  ".avro", ".arrow", ".ipc", ".feather", ".pkl",    ".pickle",  ".npy",
        ".npz",  ".mat",  ".rds",   ".dta", ".sav",     ".zip",    ".tar",     ".tgz",
        ".7z",   ".xz",   ".hdf",   ".he5", ".nc4",     NULL};
    const char *name = basename(path);
    bool is_foreign = has_extension(name, others) ||
                      (counts_text && (has_extension(name, for_text) || codec_for_path(name)));
    return is_foreign && !output_format_of_file(name);
}

int check_output_name(const char *output, struct error *error)
{
    if (!has_foreign_ending(output, true))
        return 0;
    return error_set(error,
                     "%s is not named like a file that Faro writes; end it in .parquet, .csv, "
                     ".tsv, .jsonl or .h5, or in / for a directory, or give --output-format",
                     output);
}

struct named_output output_by_name(const char *output)
{
    size_t size = strlen(output);
    while (size > 1 && output[size - 1] == '/')
        size--;
    const char *slash = memrchr(output, '/', size), *start = slash ? slash + 1 : output;
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%.*s", (int)(output + size - start), start);
    const struct output_format *named = output_format_of_file(name);
    return (struct named_output){named ? named->name : "parquet", named && !output[size]};
}

bool is_keyed_format(const char *format)
{
    return format && !strcmp(format, KV_FORMAT);
}

/* The job would leave it alone too, but could not say what to do. */
int check_is_no_keyed_table(const char *output, const char *format, struct error *error)
{
    if (is_keyed_format(format) || vfs_scheme_of(output) != VFS_LOCAL || !is_keyed_table(output))
        return 0;
    return error_permanent(error,
                           "%s is a keyed table; to add a version to it, give --output-format kv, "
                           "or FORMAT kv in a COPY",
                           output);
}

void sql_job_choose_format(struct sql_job *job, const char *output, const char *format,
                           bool is_partitioned)
{
    struct named_output named = output_by_name(output);
    if ((named.is_file || has_foreign_ending(output, true)) && !is_partitioned &&
        !is_keyed_format(format))
        word_list_printf(&job->words, "--single-file");
    word_list_printf(&job->words, "--output-format=%s", format ? format : named.format);
}

int sql_job_partition(struct sql_job *job, const struct column_list *columns, struct error *error)
{
    if (!columns->list.count)
        return 0;
    json_t *names = json_array();
    bool fits = true;
    for (size_t i = 0; i < columns->list.count; i++)
        fits &= !json_array_append_new(names, json_text(columns->list.items[i].name));
    struct buffer text = {0};
    json_append(&text, names);
    word_list_printf(&job->words, "-D" SQL_PARTITION_BY "=%s", buffer_text(&text));
    fits &= !text.failed;
    buffer_free(&text);
    json_decref(names);
    return fits ? 0 : error_no_memory(error);
}

int sql_job_compose(struct sql_job *job, const char *output, struct error *error)
{
    if (!word_list_finish(&job->words))
        return error_no_memory(error);
    if (arguments_scan(&job->arguments, &run_syntax, job->words.words.items, error))
        return -1;
    job->options.arguments = &job->arguments;
    job->options.settings.request.job = SQL_JOB;
    for (size_t i = 0; i < job->arguments.given.count; i++)
        if (run_options_take(&job->options, &job->arguments.given.items[i], error))
            return -1;
    if (run_options_finish(&job->options, output, error))
        return -1;
    const struct params *params = &job->options.settings.request.params;
    return job_adds_version(params) && params_get(params, SQL_PARTITION_BY)
               ? error_set(error, KEYED_TABLE_HAS_NO_PARTITIONS)
               : 0;
}

int sql_job_for_output(struct sql_job *job, const struct arguments *command, struct error *error)
{
    static const struct option formats = {"--output-format", SQL_OUTPUT_FORMATS,
                                          .type = OPTION_CHOICE};
    const char *output = argument_text(command, "-o"),
               *format = argument_text(command, "--output-format"),
               *list = argument_text(command, "--partition-by");
    struct column_list columns = {0};
    uint64_t number;
    if (!strcmp(output, "-"))
        return error_set(error, "to print the result, leave out -o");
    if (list && argument_is_given(command, "--single-file"))
        return error_set(error, "--partition-by makes many files, and --single-file one");
    if (check_is_no_keyed_table(output, format, error) ||
        (!format && check_output_name(output, error)))
        return -1;
    sql_job_choose_format(job, output, format, list);
    bool failed = (list && parse_column_names(list, &columns, error) &&
                   error_prefix(error, "--partition-by")) ||
                  sql_job_partition(job, &columns, error);
    column_list_free(&columns);
    if (failed || sql_job_compose(job, output, error))
        return -1;
    return format && !params_is_on(&job->options.defines, SQL_PRINTS)
               ? option_parse(&formats, formats.name, format, &number, error)
               : 0;
}

/* The same text means other rows in another directory, or with another warehouse. */
static uint64_t identify_query(const struct sql_job *job, faro_bytes query,
                               const struct catalogue *catalogue)
{
    char *directory = getcwd(NULL, 0);
    uint64_t hash =
        hash_chain_text(hash_chain(job->identity, hash_bytes(query)), directory ? directory : "");
    free(directory);
    return hash_chain_text(hash, catalogue->lasting.directory);
}

int sql_job_set_query(struct sql_job *job, faro_bytes query, const struct catalogue *catalogue,
                      struct error *error)
{
    struct params *params = &job->options.settings.request.params;
    struct buffer text = {0};
    buffer_append(&text, query.data, query.size);
    bool failed =
        (text.failed && error_no_memory(error)) ||
        params_set(params, SQL_QUERY, buffer_text(&text), error) ||
        (json_object_size(catalogue->names) &&
         params_set_json(params, SQL_CATALOGUE, json_incref(catalogue->names), error)) ||
        place_job_output_by_identity(&job->options, identify_query(job, query, catalogue), error);
    buffer_free(&text);
    return failed ? -1 : 0;
}

void sql_job_free(struct sql_job *job)
{
    run_options_free(&job->options);
    arguments_free(&job->arguments);
    word_list_free(&job->words);
}
