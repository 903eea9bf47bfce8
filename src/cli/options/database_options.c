#include "cli/options/database_options.h"

#include "base/hash.h"
#include "base/json_text.h"
#include "cli/options/job_command.h"
#include "cli/sql/options.h"
#include "commit/destination.h"
#include "database/job.h"
#include "database/names.h"
#include "database/url.h"
#include "sql/job.h"
#include "vfs/vfs.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* clang-format off */
#define SETS(parameter) .type = OPTION_TEXT, .meaning = (parameter)
#define REFUSED(name, why) {name, .type = OPTION_FLAG, .refusal = (why)}
/* clang-format on */
#define NOT_HERE "is not for a database's rows"

static const struct option connection_options[] = {
    {"--connections", "N", "the most at once, of which one coordinates the others",
     .type = OPTION_COUNT, .least = 2, .most = 10000, .preset = "8"},
    {"--password-file", "FILE", "its first line is PostgreSQL's password", .type = OPTION_TEXT},
    REFUSED("--record-lines", NOT_HERE),
    REFUSED("--sample", NOT_HERE),
    REFUSED("--output-by-key", NOT_HERE),
    REFUSED("--explain", NOT_HERE),
    REFUSED("--replay", NOT_HERE),
    {0},
};

static const struct option import_options[] = {
    {"--query", "SELECT", "import its rows, in place of a TABLE", SETS(IMPORT_QUERY)},
    {"--columns", "A,B", "only these, in this order", SETS(DATABASE_COLUMNS)},
    {"--where", "CONDITION", "only the rows that meet it, in the database's SQL",
     SETS(IMPORT_WHERE)},
    {"--as-text", "A,B", "import these columns as text, whatever their types",
     SETS(IMPORT_AS_TEXT)},
    {"--partition-by", "A,B", "write the rows to directories OUTPUT/A=VALUE/B=VALUE/",
     .type = OPTION_TEXT},
    {"--incremental", "COLUMN", "record its last value, for a later import to go on from",
     SETS(IMPORT_INCREMENTAL)},
    {"--after", "VALUE", "only the rows in which that column is greater", SETS(IMPORT_AFTER)},
    {"--after-import", "EARLIER", "the same, with the last value of that import's OUTPUT",
     SETS(IMPORT_AFTER_IMPORT)},
    REFUSED("--input-format", NOT_HERE),
    {0},
};

/* Options of any job that have fewer values or another default here. */
static const struct option import_formats[] = {
    {"--output-format", SQL_OUTPUT_FORMATS, "default: by OUTPUT's name, or parquet",
     .type = OPTION_TEXT, .meaning = PARAM_OUTPUT_FORMAT},
    {"--single-file", NULL, "make OUTPUT one file, whatever its name", .type = OPTION_FLAG},
    {0},
};

static const struct option export_formats[] = {
    {"--input-format", SQL_INPUT_FORMATS, "of files whose names do not tell", .type = OPTION_TEXT,
     .meaning = PARAM_INPUT_FORMAT},
    {0},
};

static const struct option export_options[] = {
    {"--replace", NULL, "remove the table's rows, in the transaction that adds the new ones",
     .type = OPTION_FLAG},
    {"--columns", "A,B", "only these of the input", SETS(DATABASE_COLUMNS)},
    {"--log", "DIR",
     "for the job's log, where all ranks reach it; default: under ~/.local/state/faro",
     .type = OPTION_TEXT},
    REFUSED("--overwrite", "is not for an export; --replace replaces the table's rows, and a run "
                           "without --resume starts afresh"),
    REFUSED("--output-format", NOT_HERE),
    REFUSED("--single-file", NOT_HERE),
    REFUSED("--compress", NOT_HERE),
    REFUSED("--reducers", NOT_HERE),
    REFUSED("--checkpoint", "is not for an export, which keeps its finished work in any case"),
    {0},
};

#define URL_HELP                                                                                   \
    "URL is postgresql://USER@HOST:PORT/DATABASE or sqlite:///PATH. A password may also be in\n"   \
    "PGPASSWORD or ~/.pgpass.\n"
#define STATUS_HELP "Exit status: 0 succeeded, 1 failed, 2 bad usage, 75 stopped.\n\n"

const struct syntax import_syntax = {
    .usage = "Usage: faro [-np N] import [options] URL TABLE OUTPUT\n"
             "       faro [-np N] import [options] URL --query SELECT OUTPUT\n"
             "\n"
             "Copies a table, as it was at one moment, into files. OUTPUT is one file if it is "
             "named like\n"
             "NAME.csv, and otherwise a directory of Parquet.\n" URL_HELP,
    .tables = OPTION_TABLES(import_options, import_formats, connection_options, JOB_OPTIONS),
    .notes = STATUS_HELP
    "Examples:\n"
    "  faro -np 4 import postgresql://ann@db/shop orders orders\n"
    "  faro import sqlite:///shop.db orders --incremental id --after-import monday tuesday\n",
};

const struct syntax export_syntax = {
    .usage =
        "Usage: faro [-np N] export [options] INPUT URL TABLE\n"
        "\n"
        "Adds the rows of files to a table, all or none, and makes the table if there is none. "
        "INPUT is\na file, a directory or a glob, as 'faro sql' reads them.\n" URL_HELP,
    .tables = OPTION_TABLES(export_options, export_formats, connection_options, JOB_OPTIONS),
    .notes = STATUS_HELP "Examples:\n"
                         "  faro -np 4 export totals postgresql://ann@db/shop reports.totals\n"
                         "  faro export --replace prices.csv sqlite:///shop.db prices\n",
};

/* ---- Passwords ---- */

static int set_variable(const char *name, const char *value, struct error *error)
{
    return setenv(name, value, true) ? error_no_memory(error) : 0;
}

/* Of every operand, since the URL may be in the wrong place. */
static int hide_secrets(const struct arguments *arguments, struct error *error)
{
    struct buffer secrets[URL_SECRETS] = {{0}};
    int status = 0;
    for (char **operand = arguments->operands.items; *operand; operand++)
        if (looks_like_database_url(*operand) && !starts_with(*operand, SQLITE_PREFIX) &&
            url_cut_secrets(*operand, secrets, error))
            status = -1;
    if (secrets->size && argument_is_given(arguments, "--password-file"))
        status = error_set(error, "the URL has a password, so leave out --password-file");
    for (size_t i = 0; i < URL_SECRETS; i++) {
        if (!status && (secrets[i].size || secrets[i].failed))
            status = secrets[i].failed
                         ? error_no_memory(error)
                         : set_variable(url_secrets[i].variable, secrets[i].data, error);
        buffer_free(&secrets[i]);
    }
    return status;
}

/* It may be a pipe. */
static int read_password(const char *path, struct error *error)
{
    FILE *file = fopen(path, "re");
    char line[4096] = "";
    bool failed = !file || (!fgets(line, sizeof line, file) && ferror(file));
    if (failed)
        error_system(error, "cannot read the password in %s", path);
    if (file)
        fclose(file);
    line[strcspn(line, "\r\n")] = '\0';
    const char *password =
        line + (starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    if (!failed && !*password)
        return error_set(error, "the first line of %s, which should be the password, is empty",
                         path);
    return failed ? -1 : set_variable(url_secrets->variable, password, error);
}

/* A server's ranks have other variables than the command has. */
static int take_variables(struct params *params, struct error *error)
{
    struct buffer name = {0};
    int status = 0;
    for (char **entry = environ; !status && *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (!equals || !(starts_with(*entry, "PG") || starts_with(*entry, "FARO_PG")))
            continue;
        buffer_truncate(&name, 0);
        buffer_printf(&name, PARAM_PRIVATE "%.*s", (int)(equals - *entry), *entry);
        status =
            name.failed ? error_no_memory(error) : params_set(params, name.data, equals + 1, error);
    }
    buffer_free(&name);
    return status;
}

/* ---- Import ---- */

static int set_partitions(struct params *params, const char *listed, struct error *error)
{
    struct database owner = {0};
    struct name_list names = split_names(&owner, listed, ',');
    json_t *list = json_array();
    for (size_t i = 0; i < names.count; i++)
        json_array_append_new(list, json_string(names.items[i]));
    int status = names.count && json_array_size(list) == names.count
                     ? params_set_json(params, SQL_PARTITION_BY, json_incref(list), error)
                     : error_set(error, "--partition-by takes columns, with commas between them");
    json_decref(list);
    database_close(&owner);
    return status;
}

static int check_import(const struct arguments *arguments, struct error *error)
{
    bool has_query = argument_is_given(arguments, "--query"),
         has_after = argument_is_given(arguments, "--after");
    bool has_earlier = argument_is_given(arguments, "--after-import");
    if (arguments->operands.count != (has_query ? 2 : 3))
        return error_set(error, has_query
                                    ? "with --query, import needs a URL and an OUTPUT, and no TABLE"
                                    : "import needs a URL, a TABLE and an OUTPUT");
    if (has_after && has_earlier)
        return error_set(error, "give --after or --after-import, but not both");
    if ((has_after || has_earlier) && !argument_is_given(arguments, "--incremental"))
        return error_set(error, "%s needs --incremental COLUMN",
                         has_after ? "--after" : "--after-import");
    if (argument_is_given(arguments, "--partition-by") &&
        argument_is_given(arguments, "--single-file"))
        return error_set(error,
                         "--partition-by makes many files, so it cannot go with --single-file");
    return 0;
}

static int finish_import(struct run_options *options, struct error *error)
{
    const struct arguments *arguments = options->arguments;
    struct params *params = &options->settings.request.params;
    const char *output = arguments->operands.items[arguments->operands.count - 1];
    const char *partitions = argument_text(arguments, "--partition-by");
    const char *format = argument_text(arguments, "--output-format");
    if (check_is_no_keyed_table(output, format, error) ||
        (!format && check_output_name(output, error)))
        return -1;
    struct named_output named = output_by_name(output);
    bool is_keyed = is_keyed_format(format);
    if (is_keyed && partitions)
        return error_set(error, KEYED_TABLE_HAS_NO_PARTITIONS);
    options->is_single_file =
        (named.is_file || has_foreign_ending(output, true)) && !partitions && !is_keyed;
    options->identity = hash_database_table(params, "");
    options->settings.request.job = IMPORT_JOB;
    /* Parquet's own intervals have no sign and no microseconds. */
    return (partitions && set_partitions(params, partitions, error)) ||
                   run_options_define_default(options, PARAM_OUTPUT_FORMAT, named.format, error) ||
                   run_options_define_default(options, PARAM_PARQUET_INTERVALS, "text", error) ||
                   run_options_finish(options, output, error)
               ? -1
               : 0;
}

/* ---- Export ---- */

/* The same command finds the same one again. The caller frees it. */
static char *choose_directory(const char *asked, uint64_t destination, struct error *error)
{
    const char *state = from_environment("XDG_STATE_HOME"), *home = from_environment("HOME");
    if (asked && vfs_scheme_of(asked) != VFS_LOCAL) {
        error_set(error, "--log takes a plain directory");
        return NULL;
    }
    if (asked)
        return vfs_absolute(asked, error);
    struct buffer path = {0};
    buffer_printf(&path, "%s%s/faro/export-%016" PRIx64,
                  state  ? state
                  : home ? home
                         : ".",
                  state ? "" : "/.local/state", destination);
    char *absolute = path.failed && error_no_memory(error) ? NULL : vfs_absolute(path.data, error);
    buffer_free(&path);
    return absolute;
}

static bool has_nothing_to_resume(const char *log)
{
    char *work = work_directory_of(log, &(struct error){0});
    if (work)
        vfs_refresh(work);
    bool has_nothing = work && access(work, F_OK) && !access(log, F_OK);
    free(work);
    return has_nothing;
}

/* A run that has succeeded takes the place of the last one, and any other is the same export as the
 * next. So --resume, if nothing is unfinished, means that last one. */
static int finish_export(struct run_options *options, struct error *error)
{
    const struct arguments *arguments = options->arguments;
    struct settings *settings = &options->settings;
    struct params *params = &settings->request.params;
    const char *input = *arguments->operands.items,
               *columns = argument_text(arguments, "--columns");
    bool replaces = argument_is_given(arguments, "--replace");
    char *absolute = vfs_absolute(input, error);
    uint64_t destination = absolute ? hash_database_table(params, absolute) : 0;
    char *directory =
        absolute ? choose_directory(argument_text(arguments, "--log"), destination, error) : NULL;
    struct short_text identity;
    snprintf(identity.text, sizeof identity.text, "%016" PRIx64,
             hash_chain(hash_chain_text(destination, columns ? columns : ""), replaces));
    settings->request.job = EXPORT_JOB;
    char *log = directory ? vfs_join(directory, EXPORT_LOG, error) : NULL;
    settings->overwrites =
        !(log && argument_is_given(arguments, "--resume") && has_nothing_to_resume(log));
    bool failed = !log ||
                  (!ARRAY_PUSH(&settings->request.inputs, input) && error_no_memory(error)) ||
                  params_set(params, EXPORT_DIRECTORY, directory, error) ||
                  params_set(params, EXPORT_IDENTITY, identity.text, error) ||
                  (replaces && params_set(params, EXPORT_REPLACES, "true", error)) ||
                  run_options_define(options, PARAM_OUTPUT_FORMAT, EXPORT_FORMAT, error) ||
                  run_options_finish(options, log, error);
    settings->output_as_typed = arguments->operands.items[2];
    free(absolute);
    free(directory);
    free(log);
    return failed ? -1 : 0;
}

/* ---- Both ---- */

static int check_operands(const struct arguments *arguments, size_t url, struct error *error)
{
    if (url ? arguments->operands.count != 3 &&
                  error_set(error, "export needs an INPUT, a URL and a TABLE")
            : check_import(arguments, error))
        return -1;
    for (size_t i = 0; i < arguments->operands.count; i++) {
        const char *operand = arguments->operands.items[i];
        if (i != url && looks_like_database_url(operand))
            return error_set(error,
                             url ? "the URL comes second, as in: faro export INPUT URL TABLE"
                                 : "the URL comes first, as in: faro import URL TABLE OUTPUT");
        if (!*operand)
            return error_set(error, "an argument is empty");
    }
    return 0;
}

static int check_definition(void *unused, const char *name, const char *value, struct error *error)
{
    (void)unused;
    if (starts_with(name, "database."))
        return error_set(error, "there is no parameter '%s'", name);
    return starts_with(name, "sql.") ? check_sql_parameter(name, value, error) : 0;
}

/* Not by its type, since -D can name it too. */
static int check_format(const struct params *params, const struct option *option,
                        struct error *error)
{
    const char *format = params_get(params, option->meaning);
    struct option choice = {option->name, option->value, .type = OPTION_CHOICE};
    return format ? option_parse(&choice, choice.name, format, &(uint64_t){0}, error) : 0;
}

static int take_option(struct run_options *options, const struct given_option *given,
                       struct error *error)
{
    const struct option *option = given->option;
    if (given->table == import_formats || given->table == export_formats)
        return run_options_set_flag(options, option->name, option->name, given->value, error);
    if (given->table != import_options && given->table != export_options)
        return run_options_take(options, given, error);
    return option->meaning
               ? params_set(&options->settings.request.params, option->meaning, given->value, error)
               : 0;
}

static int take_options(struct run_options *options, struct error *error)
{
    for (size_t i = 0; i < options->arguments->given.count; i++) {
        const struct given_option *given = &options->arguments->given.items[i];
        if (given->option->joins_value &&
            split_definition(given->value, check_definition, NULL, error))
            return -1;
        if (take_option(options, given, error))
            return -1;
    }
    return 0;
}

int database_options_read(struct run_options *options, const struct arguments *arguments,
                          bool reads_files, struct error *error)
{
    bool exports = arguments->syntax == &export_syntax;
    struct params *params = &options->settings.request.params;
    char *const *operands = arguments->operands.items;
    const char *password_file = argument_text(arguments, "--password-file");
    const struct option *format = exports ? export_formats : import_formats;
    struct buffer url = {0};
    options->arguments = arguments;
    bool failed =
        hide_secrets(arguments, error) || check_operands(arguments, exports, error) ||
        url_resolve(operands[exports], &url, error) || (url.failed && error_no_memory(error)) ||
        params_set(params, DATABASE_URL, url.data, error) || take_options(options, error) ||
        (arguments->operands.count == 3 &&
         params_set(params, DATABASE_TABLE, operands[1 + exports], error)) ||
        (password_file && reads_files && read_password(password_file, error)) ||
        (is_postgres_url(url.data) && take_variables(params, error)) ||
        check_format(&options->flags, format, error) ||
        check_format(&options->defines, format, error) ||
        run_options_define_default(options, SQL_TIME_ZONE, "UTC", error) ||
        (exports ? finish_export : finish_import)(options, error);
    options->settings.most_slots = argument_number(arguments, "--connections") - 1;
    /* A file has no server to spare. */
    if (!is_postgres_url(buffer_text(&url)) && !argument_is_given(arguments, "--connections"))
        options->settings.most_slots = 0;
    buffer_free(&url);
    return failed ? -1 : 0;
}
