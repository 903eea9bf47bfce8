#include "cli/sql/execution.h"

#include "base/ascii.h"
#include "base/system/stop_signals.h"
#include "cli/sql/changes.h"
#include "cli/sql/jobs.h"
#include "cli/sql/printing.h"
#include "cli/sql/progress.h"
#include "duckdb/quoting.h"
#include "format/csv/table.h"
#include "format/output.h"
#include "kv/parameters.h"
#include "sql/catalogue/cursor.h"
#include "sql/catalogue/references.h"
#include "sql/job.h"
#include "sql/paths.h"
#include "vfs/vfs.h"

#include <ctype.h>

/* ---- Results ---- */

static enum print_style style_of(const struct sql_client *client, const struct statement *statement)
{
    const struct sql_request *request = client->request;
    const char *format =
        request->output ? NULL : argument_text(request->arguments, "--output-format");
    if (statement->kind == STATEMENT_EXPLAIN)
        return PRINT_LINES;
    if (format || !client->width)
        return format && !strcmp(format, "jsonl") ? PRINT_AS_IT_IS : PRINT_CSV;
    return token_is_among(cursor_at(statement->text).token,
                          WORDS("show", "describe", "desc", "summarize"))
               ? PRINT_WHOLE_TABLE
               : PRINT_TABLE;
}

static int print_query(struct sql_client *client, faro_bytes query, enum print_style style,
                       struct error *error)
{
    struct buffer output = {0};
    if (workspace_append_path(client, "result", &output, error))
        return -1;
    int status = client_run_job(client,
                                (struct job_order){JOB_FOR_CLIENT, query, output.data,
                                                   .words = style == PRINT_AS_IT_IS
                                                                ? WORDS("--output-format=jsonl")
                                                                : printing_words},
                                NULL, error);
    if (status && !client_keeps_work(client))
        client_discard_failed_job(output.data);
    if (!status && (status = print_result(output.data, style, client->width, error)) > 0) {
        client->was_stopped = stop_signals_seen();
        client->has_lost_reader = !client->was_stopped;
        error_set(error, "the output was closed, so the statements after this one have not run");
    }
    if (!client_keeps_work(client))
        vfs_remove_tree(output.data, &(struct error){0});
    buffer_free(&output);
    return status ? -1 : 0;
}

/* Python is told the types, since Parquet does not have them all. */
static int leave_for_python(struct sql_client *client, const struct statement *statement,
                            faro_bytes query, struct error *error)
{
    struct job_order order = {JOB_FOR_CLIENT, query, python_result(client),
                              .words = WORDS("--output-format=parquet", EXACT_INTERVALS)};
    order.described = &client->last_columns;
    return statement->kind != STATEMENT_EXPLAIN &&
                   client_describe(client, query, &client->last_columns, error)
               ? -1
               : client_run_job(client, order, NULL, error);
}

static int run_query(struct sql_client *client, const struct statement *statement, faro_bytes query,
                     bool is_last, struct error *error)
{
    struct buffer listing = {0};
    struct job_order order = {JOB_FOR_OUTPUT, .query = query};
    int status = 0;
    if (statement->kind == STATEMENT_SHOW_TABLES) {
        status =
            catalogue_append_listing(&client->catalogue, statement->shows_all, &listing, error);
        order.query = buffer_bytes(&listing);
    }
    if (!status)
        status = is_last && python_result(client)
                     ? leave_for_python(client, statement, order.query, error)
                 : is_last && client->request->output
                     ? client_run_job(client, order, NULL, error)
                     : print_query(client, order.query, style_of(client, statement), error);
    buffer_free(&listing);
    return status;
}

/* ---- COPY ---- */

static int take_key(const char *written, struct word_list *words, struct error *error)
{
    struct column_list names = {0};
    struct buffer list = {0};
    bool has_brackets = *written == '(' && ends_with(written, ")");
    buffer_append(&list, written + has_brackets, strlen(written) - 2 * (size_t)has_brackets);
    int status = has_brackets ? parse_column_names(buffer_text(&list), &names, error) : 0;
    for (size_t i = 0; i < names.list.count; i++) {
        buffer_truncate(&list, i ? list.size : 0);
        buffer_printf(&list, "%s", i ? "," : "");
        append_sql_name(&list, names.list.items[i].name);
    }
    word_list_printf(words, "-D" PARAM_KV_KEY "=%s", buffer_text(&list));
    if (!status && list.failed)
        status = error_no_memory(error);
    column_list_free(&names);
    buffer_free(&list);
    return status;
}

/* The option's name alone means true. */
static int read_switch(const struct param *option, bool *is_on, struct error *error)
{
    static const char *const yes[] = {"", "true", "t", "yes", "y", "on", "1"};
    static const char *const no[] = {"false", "f", "no", "n", "off", "0"};
    *is_on = is_one_of(faro_text(option->value), yes, COUNT_OF(yes));
    return *is_on || is_one_of(faro_text(option->value), no, COUNT_OF(no))
               ? 0
               : error_permanent(error, "COPY's option %s takes true or false, not '%s'",
                                 option->name, option->value);
}

static int take_copy_option(const struct param *option, struct word_list *words,
                            struct buffer *format, struct error *error)
{
    const char *name = option->name;
    char lower[16];
    snprintf(lower, sizeof lower, "%s", option->value);
    make_lower_case(lower);
    bool is_on = false;
    if (is_among(name, WORDS("header", "overwrite")) && read_switch(option, &is_on, error))
        return -1;
    if (!strcmp(name, "format"))
        buffer_printf(format, "%s", strcmp(lower, "json") ? lower : "jsonl");
    else if (!strcmp(name, "compression"))
        word_list_printf(words, "--compress=%s", strcmp(lower, "uncompressed") ? lower : "none");
    else if (!strcmp(name, "header"))
        word_list_printf(words, "-D" PARAM_TABLE_OUTPUT_HEADER "=%s", is_on ? "true" : "false");
    else if (!strcmp(name, "key"))
        return take_key(option->value, words, error);
    else if (!strcmp(name, "duplicates"))
        word_list_printf(words, "-D" PARAM_KV_DUPLICATES "=%s", lower);
    else if (strcmp(name, "overwrite") != 0)
        return error_permanent(error,
                               "COPY takes the options FORMAT, PARTITION_BY, COMPRESSION, HEADER, "
                               "OVERWRITE, KEY and DUPLICATES, and not %s",
                               name);
    else if (is_on)
        word_list_printf(words, "--overwrite");
    return 0;
}

/* As in DuckDB, it makes one file unless it is partitioned, and CSV unless the name says otherwise.
 */
static int run_copy(struct sql_client *client, const struct statement *statement, faro_bytes query,
                    bool only_checks, struct error *error)
{
    static const struct option formats = {"FORMAT", SQL_OUTPUT_FORMATS, .type = OPTION_CHOICE};
    const char *home = home_in_path(statement->name.data);
    struct word_list words = {0};
    struct buffer format = {0}, expanded = {0};
    buffer_printf(&expanded, "%s%s", home ? home : "", statement->name.data + (home != NULL));
    const char *path = buffer_text(&expanded);
    uint64_t number;
    int status = 0;
    for (size_t i = 0; !status && i < statement->options.list.count; i++)
        status = take_copy_option(&statement->options.list.items[i], &words, &format, error);
    bool is_keyed = is_keyed_format(format.data);
    if (!status && !is_keyed &&
        (params_get(&statement->options, "key") || params_get(&statement->options, "duplicates")))
        status = error_permanent(error, "KEY and DUPLICATES are for FORMAT kv");
    if (!status)
        status = check_is_no_keyed_table(path, format.data, error);
    if (!status && !format.size && has_foreign_ending(path, false))
        status =
            error_permanent(error,
                            "%s is not named like a file that Faro writes; end it in .parquet, "
                            ".csv, .tsv, .jsonl or .h5, or give a FORMAT",
                            path);
    if (!format.size && !output_format_of_file(basename(path)))
        buffer_printf(&format, "csv");
    if (!statement->partitioning.list.count && !ends_with(path, "/") && !is_keyed)
        word_list_printf(&words, "--single-file");
    bool fits = word_list_finish(&words) && !format.failed && !expanded.failed;
    struct job_order order = {JOB_FOR_COPY, query,
                              path,         (const char *const *)words.words.items,
                              format.data,  .partitioning = &statement->partitioning};
    bool failed =
        status || (!fits && error_no_memory(error)) ||
        (format.size && option_parse(&formats, formats.name, format.data, &number, error)) ||
        (only_checks ? client_check_output(client, order, error)
                     : client_run_job(client, order, NULL, error));
    buffer_free(&expanded);
    word_list_free(&words);
    buffer_free(&format);
    return failed ? -1 : 0;
}

/* ---- SET ---- */

static int set_parameter(struct params *settings, const char *name, const char *value,
                         struct error *error)
{
    params_remove(settings, name);
    return value ? params_set(settings, name, value, error) : 0;
}

/* Only DuckDB knows the time zones. */
static int run_set(struct sql_client *client, const struct statement *statement,
                   struct error *error)
{
    const char *name = parameter_of(statement);
    struct params before = {0};
    struct column_list columns = {0};
    bool failed =
        params_copy(&before, &client->settings, error) ||
        set_parameter(&client->settings, name, params_get(&statement->options, ""), error);
    if (!failed && !strcmp(name, SQL_TIME_ZONE) &&
        (failed = client_describe(client, faro_text("SELECT 1"), &columns, error)))
        set_parameter(&client->settings, name, params_get(&before, name), &(struct error){0});
    params_free(&before);
    column_list_free(&columns);
    return failed ? -1 : 0;
}

int pass_over_statement(struct sql_client *client, const struct statement *statement,
                        struct error *error)
{
    return statement->kind == STATEMENT_SET
               ? set_parameter(&client->settings, parameter_of(statement),
                               params_get(&statement->options, ""), error)
               : 0;
}

/* ---- Any ---- */

int check_output_of(struct sql_client *client, const struct statement *statement, bool is_last,
                    struct error *error)
{
    if (statement->kind == STATEMENT_COPY)
        return run_copy(client, statement, FARO_EMPTY, true, error);
    return is_last && client->request->output
               ? client_check_output(client,
                                     (struct job_order){JOB_FOR_OUTPUT, .query = FARO_EMPTY}, error)
               : 0;
}

int run_statement(struct sql_client *client, const struct statement *statement, bool is_last,
                  struct error *error)
{
    if ((client->was_stopped = stop_signals_seen()))
        return -1;
    if (statement->kind == STATEMENT_SET)
        return run_set(client, statement, error);
    struct buffer query = {0};
    append_query_of(statement, &query);
    bool makes_lasting_view =
        statement->kind == STATEMENT_CREATE && statement->is_view && !statement->is_temporary;
    bool is_keyed = statement_writes_keyed_table(client->request, statement);
    bool failed =
        (query.failed && error_no_memory(error)) ||
        (is_keyed && progress_note_keyed_change(client, NULL, error)) ||
        catalogue_begin(&client->catalogue, buffer_bytes(&query), !makes_lasting_view, error) ||
        (statement_has_result(statement)
             ? run_query(client, statement, buffer_bytes(&query), is_last, error)
         : statement->kind == STATEMENT_COPY
             ? run_copy(client, statement, buffer_bytes(&query), false, error)
             : run_change(client, statement, error)) ||
        (is_keyed && progress_note_keyed_change(client, statement, error));
    catalogue_end(&client->catalogue);
    buffer_free(&query);
    return failed ? -1 : 0;
}
