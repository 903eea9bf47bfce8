#include "cli/sql/jobs.h"

#include "base/hash.h"
#include "base/json_text.h"
#include "base/system/stop_signals.h"
#include "cli/invocation.h"
#include "cli/job_events.h"
#include "cli/sql/rows.h"
#include "commit/commit.h"
#include "commit/destination.h"
#include "commit/versions/jobs.h"
#include "format/csv/table.h"
#include "history/event_log.h"
#include "keyed/table.h"
#include "kv/finish.h"
#include "report/summary.h"
#include "sql/catalogue/cursor.h"
#include "sql/job.h"
#include "sql/tables/kv/version.h"

#include <ctype.h>

const char *const printing_words[] = {"--output-format=raw", "-D" SQL_PRINTS "=true", NULL};

/* ---- Following a job ---- */

struct follower {
    struct job_events events;
    struct console shown;
    struct sql_client *client;
    const struct job_order *order;
};

static void tell_python(json_t *event)
{
    struct buffer line = {0};
    json_append(&line, event);
    fprintf(stderr, "%s\n", buffer_text(&line));
    buffer_free(&line);
}

void client_say(const struct sql_client *client, const char *text)
{
    json_t *event = python_result(client)
                        ? json_pack("{ss so}", "event", "warning", "text", json_text(text))
                        : NULL;
    if (event)
        tell_python(event);
    else
        print_to_user(text);
    json_decref(event);
}

/* Each fault is given to one job after another, until it has struck. */
static void note_fault(struct sql_client *client, const char *notice, bool has_failed_attempts)
{
    static const char start[] = "injecting ";
    const struct settings *settings = &client->request->job.options.settings;
    for (size_t i = 0; i < settings->faults.count; i++) {
        const struct fault *fault = &settings->faults.items[i];
        if ((has_failed_attempts && fault->action == FAULT_CRASH) ||
            (starts_with(notice, start) && !strcmp(notice + strlen(start), fault->spec)))
            client->struck_faults |= (uint64_t)1 << i;
    }
}

static bool intercept(void *client, json_t *event)
{
    note_fault(client, text_field(event, "text"), false);
    if (python_result(client))
        tell_python(event);
    return python_result(client);
}

static int64_t counter_of(const json_t *summary, const char *name)
{
    json_t *groups = json_object_get(summary, "counters"), *group;
    const char *group_name;
    json_object_foreach (groups, group_name, group)
        if (json_object_get(group, name))
            return number_field(group, name);
    return 0;
}

static void report_tallies(const struct sql_client *client, const json_t *summary)
{
    for (size_t i = 0; i < TABLE_TALLIES; i++) {
        const char *name = table_tally_names[i];
        long long count = counter_of(summary, name);
        struct error line;
        if (i == SKIPPED_BAD_ROWS)
            error_set(&line, "skipped %lld bad row%s", count, count == 1 ? "" : "s");
        else
            error_set(&line, "%c%s: %s", tolower(*name), name + 1, format_count(count).text);
        if (count)
            client_say(client, line.message);
    }
}

/* Only a job whose output the user has named gets a whole summary. */
static void report(const struct follower *follower)
{
    struct sql_client *client = follower->client;
    const struct run_options *options = &client->request->job.options;
    json_t *summary = follower->events.summary;
    json_t *notes = json_object_get(summary, "notes"),
           *skipped = json_object_get(summary, "skipped");
    if (follower->order->role >= JOB_FOR_COPY && !options->quiet && !options->json &&
        !python_result(client) && !client->request->is_prompt) {
        fputs(text_field(follower->events.ending, "text"), stderr);
        return;
    }
    for (size_t i = 0; i < json_array_size(skipped); i++) {
        struct error line;
        error_set(&line, "skipped %s, which failed %s",
                  text_field(json_array_get(skipped, i), "input"),
                  text_field(json_array_get(skipped, i), "cause"));
        client_say(client, line.message);
    }
    if (!follower->order->is_aside)
        report_tallies(client, summary);
    for (size_t i = 0; !follower->order->is_aside && i < json_array_size(notes); i++) {
        const char *note = json_string_value(json_array_get(notes, i));
        /* To Python it would be a warning. */
        if (!starts_with(note, KV_VERSION_REMARK) || !(options->quiet || python_result(client)))
            client_say(client, note);
    }
}

static int conclude(struct follower *follower, int status, int64_t *rows)
{
    struct sql_client *client = follower->client;
    json_t *summary = follower->events.summary;
    if (follower->shown.bar_shown)
        console_relay(&follower->shown, "");
    note_fault(client, "",
               counter_of(summary, "NUM_FAILED_MAPS") || counter_of(summary, "NUM_FAILED_REDUCES"));
    client->was_stopped = status == STATUS_STOPPED || (status && stop_signals_seen());
    if (summary && follower->order->role == JOB_FOR_OUTPUT && client->request->job.options.json) {
        print_versioned(summary);
        client->has_reported = true;
    }
    if (status)
        return -1;
    report(follower);
    int64_t reduced = counter_of(summary, "REDUCE_OUTPUT_RECORDS");
    if (rows)
        *rows = reduced || counter_of(summary, "REDUCE_INPUT_RECORDS")
                    ? reduced
                    : counter_of(summary, "MAP_OUTPUT_RECORDS");
    return 0;
}

/* ---- Composing it ---- */

static void add_own_words(const struct sql_client *client, const struct job_order *order,
                          bool resumes, struct word_list *words)
{
    const struct settings *settings = &client->request->job.options.settings;
    for (const char *const *word = order->words; word && *word; word++)
        word_list_add(words, faro_text(*word));
    for (size_t i = 0; !order->is_aside && !client->was_restarted && i < settings->faults.count;
         i++)
        if (!(client->struck_faults >> i & 1))
            word_list_printf(words, "--inject=%s", settings->faults.items[i].spec);
    if (client_tracks_statements(client))
        word_list_printf(words, "-D" SQL_SHARES_PARAMETERS "=true");
    if (resumes)
        word_list_printf(words, "--resume%s", settings->resumes_by_force ? "=force" : "");
    if (settings->checkpoint && !order->is_aside)
        word_list_printf(words, "--checkpoint=%s/checkpoints", client->workspace.directory.data);
    /* Nothing reads it after a crash of the machine. */
    if (order->role == JOB_FOR_CLIENT && (order->is_aside || !client_expects_resume(client)))
        word_list_printf(words, "--sync=off");
}

static int compose(struct sql_client *client, const struct job_order *order, bool resumes,
                   struct sql_job *job, struct error *error)
{
    const struct arguments *arguments = client->request->arguments;
    if (client->request->job.options.settings.checkpoint && workspace_make(client, error))
        return -1;
    sql_job_inherit(job, arguments, order->role);
    sql_job_add_settings(job, &client->settings, order->role);
    add_own_words(client, order, resumes, &job->words);
    if (order->role == JOB_FOR_COPY)
        sql_job_choose_format(job, order->output, order->format, order->partitioning->list.count);
    if (client_tracks_statements(client))
        job->identity =
            hash_chain(hash_words(client->run.id, (uint64_t)client->run.started), client->run.done);
    bool failed =
        (order->partitioning && sql_job_partition(job, order->partitioning, error)) ||
        (order->role == JOB_FOR_OUTPUT ? sql_job_for_output(job, arguments, error)
                                       : sql_job_compose(job, order->output, error)) ||
        sql_job_set_query(job, order->query, &client->catalogue, error) ||
        (order->described && params_set_json(&job->options.settings.request.params, SQL_DESCRIBED,
                                             column_list_to_json(order->described), error));
    return failed ? -1 : 0;
}

static void release_versions(const char *output, bool removes_output)
{
    struct replayed_log log = {0};
    struct error ignored;
    bool has_moment = !log_replay(&log, output, &ignored) && log.state.moment;
    if (removes_output)
        vfs_remove_tree(output, &ignored);
    if (has_moment)
        release_versions_of_query(log.state.moment);
    replayed_log_free(&log);
}

void client_discard_failed_job(const char *output)
{
    release_versions(output, true);
}

static int run_once(struct sql_client *client, const struct job_order *order, bool resumes,
                    int64_t *rows, struct error *error)
{
    const struct run_options *options = &client->request->job.options;
    struct sql_job job = {0};
    struct follower follower = {.shown = {.settings = &job.options.settings,
                                          .quiet = options->quiet,
                                          .json = options->json,
                                          .columns = client->error_width},
                                .client = client,
                                .order = order};
    console_init(&follower.shown);
    follower.events = (struct job_events){.shown = &follower.shown,
                                          .logs_progress = order->role != JOB_FOR_CLIENT,
                                          .intercept = intercept,
                                          .context = client};
    bool failed =
        (client->was_stopped = stop_signals_seen()) ||
        compose(client, order, resumes, &job, error) ||
        conclude(&follower, job_events_run(&follower.events, &client->submit, &job.options, error),
                 rows);
    job_events_free(&follower.events);
    if (!failed && order->role <= JOB_FOR_TABLE)
        release_versions(order->output, false);
    sql_job_free(&job);
    return failed ? -1 : 0;
}

static bool may_overwrite(const struct sql_client *client, const struct job_order *order)
{
    for (const char *const *word = order->words; word && *word; word++)
        if (!strcmp(*word, "--overwrite"))
            return true;
    return argument_is_given(client->request->arguments, "--overwrite");
}

enum earlier_job { NOT_FOR_KEYED_TABLE, HAS_ADDED_VERSION, HAS_FAILED, MAY_GO_ON };

/* What has become of this run's job for the statement at hand. */
static enum earlier_job find_earlier_job(struct sql_client *client, const struct job_order *order)
{
    struct sql_job job = {0};
    struct kv_table table = {0};
    struct buffer reason = {0};
    struct error error;
    const struct job_request *request = &job.options.settings.request;
    enum destination_state state;
    bool has_added;
    bool is_known =
        client_tracks_statements(client) && !compose(client, order, false, &job, &error) &&
        job_adds_version(&request->params) &&
        !kv_table_open_to_change(&table, params_get(&request->params, PARAM_VERSIONED_OUTPUT),
                                 &error) &&
        !find_whether_job_added(table.versions.manifest, request->output, &has_added, &error) &&
        !destination_inspect(request->output, request->output, &state, &reason, &error);
    kv_table_close(&table);
    buffer_free(&reason);
    sql_job_free(&job);
    return !is_known                     ? NOT_FOR_KEYED_TABLE
           : has_added                   ? HAS_ADDED_VERSION
           : state == DESTINATION_FAILED ? HAS_FAILED
                                         : MAY_GO_ON;
}

int client_run_job(struct sql_client *client, struct job_order order, int64_t *rows,
                   struct error *error)
{
    bool is_users = order.role >= JOB_FOR_COPY;
    bool resumes = is_users || order.output == python_result(client)
                       ? client->request->job.options.settings.resume || client->was_restarted
                       : client->run.is_resumed && client->run.done == client->run.resumes_at;
    enum earlier_job earlier =
        resumes && is_users ? find_earlier_job(client, &order) : NOT_FOR_KEYED_TABLE;
    /* It is to see what the user has mended since, also in a keyed table. */
    resumes &= earlier != HAS_FAILED;
    if (!run_once(client, &order, resumes, rows, error))
        return 0;
    if (!resumes || client->was_stopped || client->has_reported)
        return -1;
    /* Its input has changed, or it was half removed. */
    bool is_stale = starts_with(error->message, "cannot resume");
    if (is_stale && earlier == HAS_ADDED_VERSION)
        return 0;
    bool starts_afresh = is_users
                             ? is_stale && (earlier == MAY_GO_ON || may_overwrite(client, &order))
                             : (is_stale || starts_with(error->message, "output ")) &&
                                   !vfs_remove_tree(order.output, error);
    return starts_afresh ? run_once(client, &order, false, rows, error) : -1;
}

/* ---- Looking ahead ---- */

/* A job that replaces its output, or makes one file, works in a directory beside that. */
static int check_place(const struct settings *settings, struct error *error)
{
    const char *work = settings->request.output, *destination = settings->request.destination;
    struct buffer reason = {0};
    enum destination_state state, of_work = DESTINATION_ABSENT;
    enum output_state found = OUTPUT_ABSENT;
    bool failed =
        destination_inspect(destination ? destination : work, work, &state, &reason, error) ||
        (destination && !settings->overwrites && output_inspect(work, &found, error)) ||
        (found == OUTPUT_UNFINISHED && destination_inspect(work, work, &of_work, &reason, error));
    if (!failed && !destination_is_free(state, settings->overwrites))
        failed = error_permanent(error, "output %s already exists; %s%s", settings->output_as_typed,
                                 buffer_text(&reason),
                                 state != DESTINATION_FOREIGN ? "--overwrite replaces it"
                                 : settings->overwrites       ? ", so --overwrite leaves it alone"
                                                        : ", so remove it, or choose another");
    else if (!failed && of_work == DESTINATION_OUTPUT)
        failed = error_permanent(error,
                                 "%s holds an unfinished job for %s: --resume carries on, and "
                                 "--overwrite starts afresh",
                                 work, settings->output_as_typed);
    buffer_free(&reason);
    return failed ? -1 : 0;
}

static int check_keyed_place(const char *path, struct error *error)
{
    struct kv_table table = {0};
    int status = kv_table_open_to_change(&table, path, error);
    kv_table_close(&table);
    return status;
}

int client_check_output(struct sql_client *client, struct job_order order, struct error *error)
{
    struct sql_job job = {0};
    /* What a run finds of its own is for the job to judge. */
    bool resumes = client->request->job.options.settings.resume || client->was_restarted;
    bool failed = compose(client, &order, false, &job, error);
    const char *table = params_get(&job.options.settings.request.params, PARAM_VERSIONED_OUTPUT);
    if (!failed && !resumes)
        failed =
            table ? check_keyed_place(table, error) : check_place(&job.options.settings, error);
    sql_job_free(&job);
    return failed ? -1 : 0;
}

/* ---- Asking ---- */

int client_ask(struct sql_client *client, faro_bytes query, const char *const *words,
               int (*read)(struct result_reader *reader, void *context, struct error *error),
               void *context, struct error *error)
{
    struct buffer output = {0};
    struct result_reader reader = {0};
    bool failed =
        workspace_append_path(client, "answer", &output, error) ||
        client_run_job(
            client, (struct job_order){JOB_FOR_CLIENT, query, output.data, words, .is_aside = true},
            NULL, error) ||
        result_reader_open(&reader, output.data, error) || read(&reader, context, error);
    result_reader_close(&reader);
    if (output.size && !output.failed)
        vfs_remove_tree(output.data, &(struct error){0});
    buffer_free(&output);
    return failed ? -1 : 0;
}

static bool has_columns_by_its_rows(faro_bytes query, const json_t *names)
{
    const char *name;
    json_t *named;
    for (struct token token; next_token(&query, &token);)
        if (token_is_among(token, WORDS("pivot", "pivot_wider")))
            return true;
    json_object_foreach ((json_t *)names, name, named)
        if (has_columns_by_its_rows(faro_text(text_field(named, "query")), NULL))
            return true;
    return false;
}

static int read_heading(struct result_reader *reader, void *columns, struct error *error)
{
    struct column_list names = {0};
    int status = result_reader_next_row(reader, error) < 0;
    for (size_t i = 0; !status && i < reader->cells.count; i++)
        status = column_list_add(&names, result_reader_cell(reader, i).data, "", error);
    status = status || result_reader_next_row(reader, error) < 0;
    for (size_t i = 0; !status && i < MIN(names.list.count, reader->cells.count); i++)
        status = column_list_add(columns, names.list.items[i].name,
                                 result_reader_cell(reader, i).data, error);
    column_list_free(&names);
    return status ? -1 : 0;
}

static int read_description(struct result_reader *reader, void *columns, struct error *error)
{
    int status;
    for (size_t row = 0; (status = result_reader_next_row(reader, error)) > 0; row++)
        if (row >= 2 && column_list_add(columns, result_reader_cell(reader, 0).data,
                                        result_reader_cell(reader, 1).data, error))
            return -1;
    return status;
}

int client_describe(struct sql_client *client, faro_bytes query, struct column_list *columns,
                    struct error *error)
{
    struct buffer sql = {0};
    bool must_run = has_columns_by_its_rows(query, client->catalogue.names);
    buffer_printf(&sql, "%sFROM (%.*s)%s", must_run ? "" : "DESCRIBE ", (int)query.size, query.data,
                  must_run ? " LIMIT 0" : "");
    int status = sql.failed
                     ? error_no_memory(error)
                     : client_ask(client, buffer_bytes(&sql), printing_words,
                                  must_run ? read_heading : read_description, columns, error);
    buffer_free(&sql);
    return status;
}
