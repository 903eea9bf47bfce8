#include "cli/sql/running.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/json_text.h"
#include "base/system/stop_signals.h"
#include "cli/commands/run.h"
#include "cli/python_job.h"
#include "cli/script.h"
#include "cli/sql/execution.h"
#include "cli/sql/jobs.h"
#include "cli/sql/printing.h"
#include "cli/sql/progress.h"
#include "cli/sql/prompt.h"
#include "cli/sql/syntax.h"
#include "cli/store_access.h"
#include "commit/versions/versions.h"
#include "net/world.h"
#include "report/summary.h"
#include "sql/job.h"
#include "sql/tokens.h"
#include "vfs/vfs.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

/* If the first rank is on another host than the launcher, the client runs there. This tells it the
 * run's id, the terminal's width and, if they are short enough, the statements. */
#define LAUNCHER_VARIABLE "FARO_SQL"
#define LONGEST_HANDED_ON (64 * KIB)

static int fail(const struct error *error)
{
    struct buffer text = {0};
    append_lines(&text, "faro: ", "  ", error->message);
    return say_once(stderr, &text, STATUS_FAILED);
}

static int refuse(const struct error *error)
{
    return refuse_usage_of(&(struct command){.name = SQL_JOB}, error);
}

/* Returns an exit status. */
static int load(struct sql_request *request)
{
    struct error error;
    if (!request->is_prompt && !request->statements.count && sql_request_load(request, &error))
        return fail(&error);
    return sql_request_check(request, &error) ? refuse(&error) : 0;
}

/* ---- One job ---- */

/* Where each rank reads the command line for itself, that must tell all. */
static bool runs_as_one_job(const struct invocation *invocation, const struct sql_request *request)
{
    return sql_request_is_one_job(request) && vfs_scheme_of(request->warehouse) != VFS_STORE &&
           (!request->file || invocation->submission ||
            (!invocation->placement.ranks && !world_is_launched()));
}

static int set_first_line(const struct sql_request *request, struct sql_job *job,
                          struct error *error)
{
    faro_bytes query = request->statements.items->query;
    char line[24];
    snprintf(line, sizeof line, "%zu", 1 + count_line_ends(request->text.data, query.data));
    return count_line_ends(request->text.data, query.data + query.size)
               ? params_set(&job->options.settings.request.params, SQL_FIRST_LINE, line, error)
               : 0;
}

static int run_one_job(const struct invocation *invocation, const struct sql_request *request,
                       struct catalogue *catalogue, struct sql_job *job)
{
    struct buffer query = {0};
    struct error error;
    append_query_of(request->statements.items, &query);
    /* One process is enough to keep the tables' files. */
    catalogue->holds_nothing = invocation->relayed || !world_is_first_rank();
    int status = (query.failed && error_no_memory(&error)) ||
                         catalogue_begin(catalogue, buffer_bytes(&query), true, &error) ||
                         sql_job_set_query(job, buffer_bytes(&query), catalogue, &error) ||
                         set_first_line(request, job, &error)
                     ? fail(&error)
                     : run_job(invocation, &job->options);
    catalogue_end(catalogue);
    buffer_free(&query);
    return status;
}

static int run_without_client(const struct invocation *invocation, struct sql_request *request)
{
    struct catalogue catalogue = {0};
    struct error error;
    int status = catalogue_open(&catalogue, request->warehouse, &error)
                     ? fail(&error)
                     : run_one_job(invocation, request, &catalogue, &request->job);
    catalogue_close(&catalogue);
    return status;
}

static int submit_one_job(struct sql_client *client)
{
    struct sql_job job = {0};
    struct error error;
    sql_job_inherit(&job, client->request->arguments, JOB_ALONE);
    if (client->was_restarted && !client->request->job.options.settings.resume)
        word_list_printf(&job.words, "--resume");
    int status = sql_job_for_output(&job, client->request->arguments, &error) ? fail(&error) : 0;
    job.options.settings.faults.count *= !client->was_restarted;
    buffer_truncate(&job.options.warnings, 0);
    if (!status)
        status = run_one_job(&(struct invocation){.submission = &client->submit}, client->request,
                             &client->catalogue, &job);
    sql_job_free(&job);
    return status;
}

/* ---- A client ---- */

/* A mistake that shows only halfway would leave the user with half a script done. */
static int check_statements(struct sql_client *client, struct error *error)
{
    const struct sql_request *request = client->request;
    const struct statement *statements = request->statements.items;
    size_t count = request->statements.count, first = client->run.resumes_at;
    const char *place;
    if (count - first < 2)
        return 0;
    for (size_t i = first; i < count; i++)
        if (check_output_of(client, &statements[i], i + 1 == count, error))
            return statements[i].kind == STATEMENT_COPY
                       ? sql_request_place_error(request, statements[i].line, error)
                       : -1;
    if (!check_syntax(client, statements + first, count - first, &place, error))
        return 0;
    return place ? sql_request_show_mistake(request, place, error) : -1;
}

static int explain_failure(struct sql_client *client, const struct statement *statement,
                           struct error *error)
{
    const struct sql_request *request = client->request;
    const char *place = find_syntax_error(client, statement, error);
    if (place)
        sql_request_show_mistake(request, place, error);
    else if (request->statements.count > 1)
        sql_request_place_error(request, statement->line, error);
    struct error cause = *error;
    if (client->run.has_changed_warehouse && !python_result(client))
        error_set(error,
                  "%s\nearlier statements have changed %s; --resume leaves out "
                  "those that are done",
                  cause.message, request_writes_keyed_table(request) ? "tables" : "the warehouse");
    return -1;
}

static int run_statements(struct sql_client *client, struct error *error)
{
    const struct sql_request *request = client->request;
    size_t count = request->statements.count;
    if (check_statements(client, error) || progress_start(client, error))
        return -1;
    for (size_t i = 0; i < count; i++) {
        const struct statement *statement = &request->statements.items[i];
        bool is_last = i + 1 == count;
        if (i < client->run.resumes_at ? pass_over_statement(client, statement, error)
                                       : run_statement(client, statement, is_last, error))
            return client->was_stopped                  ? -1
                   : is_last && client->has_lost_reader ? 0
                                                        : explain_failure(client, statement, error);
        progress_advance(client, statement);
    }
    return 0;
}

/* As the event console would, for all the statements together. */
static void tell_python_of_ending(const struct sql_client *client, json_t *summary)
{
    const struct sql_request *request = client->request;
    json_t *settings = json_object();
    for (size_t i = 0; i < client->settings.list.count; i++)
        json_object_set_new(settings, client->settings.list.items[i].name,
                            json_text(client->settings.list.items[i].value));
    json_t *event = json_pack("{ss sO ss si ss}", "event", "ended", "summary", summary, "text", "",
                              "maps", 0, "task", "");
    json_object_set_new(
        summary, "sql",
        json_pack("{so so sb sb}", "settings", settings, "columns",
                  column_list_to_json(&client->last_columns), "has_result",
                  statement_has_result(&request->statements.items[request->statements.count - 1]),
                  "has_changed_warehouse", client->run.has_changed_warehouse));
    json_dumpf(event, stderr, JSON_COMPACT);
    fputs("\n", stderr);
    json_decref(event);
}

static void report_ending(const struct sql_client *client, int status, const char *cause,
                          int64_t elapsed)
{
    json_t *summary =
        json_pack("{ss sf so* s{}}", "status", exit_status_name(status), "seconds",
                  (double)elapsed / SECOND, "error", status ? json_text(cause) : NULL, "counters");
    if (python_result(client))
        tell_python_of_ending(client, summary);
    else if (client->request->job.options.json && !client->has_reported)
        print_versioned(summary);
    /* A session's ranks tell of a stop themselves. */
    if (status && !python_result(client) && (status != STATUS_STOPPED || !client->has_own_ranks))
        client_say(client, cause);
    json_decref(summary);
}

static int adopt_pythons(struct sql_client *client, struct error *error)
{
    const char *result = python_result(client), *slash = strrchr(result, '/');
    const char *given = argument_text(client->request->arguments, "--python-session");
    json_t *session = json_loads(given ? given : "{}", 0, NULL), *value;
    json_t *settings = json_object_get(session, "settings");
    char *directory = strndup(result, slash ? (size_t)(slash - result) : 0);
    int status = session && directory ? workspace_adopt(client, directory, error)
                                      : error_set(error, "the request is malformed");
    const char *name;
    json_object_foreach (settings, name, value)
        if (!status && json_is_string(value))
            status = params_set(&client->settings, name, json_string_value(value), error);
    client->catalogue.given = json_incref(json_object_get(session, "views"));
    json_decref(session);
    free(directory);
    return status;
}

static int run_script_or_prompt(struct sql_client *client)
{
    int64_t began = clock_now();
    struct error error;
    int status = STATUS_FAILED;
    if ((python_result(client) && adopt_pythons(client, &error)) ||
        progress_begin(client, &error)) {
        report_ending(client, status, error.message, 0);
        return status;
    }
    if (client->request->is_prompt) {
        status = run_prompt(client);
    } else {
        status = !run_statements(client, &error) ? STATUS_SUCCEEDED
                 : client->was_stopped           ? STATUS_STOPPED
                                                 : STATUS_FAILED;
        report_ending(client, status, client->was_stopped ? "stopped by a signal" : error.message,
                      clock_now() - began);
    }
    progress_end(client, !status);
    return status;
}

static bool script_writes_to_store(const struct sql_request *request)
{
    bool writes = request->output && vfs_scheme_of(request->output) == VFS_STORE;
    for (size_t i = 0; i < request->statements.count; i++)
        writes |= request->statements.items[i].kind == STATEMENT_COPY &&
                  vfs_scheme_of(request->statements.items[i].name.data) == VFS_STORE;
    return writes && request->statements.count > 1;
}

static int reach_store(const struct sql_client *client, struct external_client *store,
                       struct error *error)
{
    const struct sql_request *request = client->request;
    bool has_warehouse = vfs_scheme_of(request->warehouse) == VFS_STORE;
    if (!has_warehouse && !script_writes_to_store(request))
        return 0;
    return enter_store_of_server(store, client->submit.socket,
                                 request->job.options.settings.store.defaults, error)
               ? error_set(error,
                           "%s%s is in the store, and the ranks have none; give them --store DIR, "
                           "or set FARO_STORE",
                           has_warehouse ? "the warehouse " : "an output",
                           has_warehouse ? request->warehouse : "")
               : 0;
}

static int run_client(struct sql_client *client)
{
    struct sql_request *request = client->request;
    struct external_client store = {.client.channel.fd = -1};
    struct error error;
    int status = load(request);
    if (status)
        return status;
    stop_signals_catch();
    if (reach_store(client, &store, &error) ||
        catalogue_open(&client->catalogue, request->warehouse, &error))
        status = fail(&error);
    else if (sql_request_is_one_job(request))
        status = submit_one_job(client);
    else
        status = run_script_or_prompt(client);
    catalogue_close(&client->catalogue);
    params_free(&client->settings);
    column_list_free(&client->last_columns);
    buffer_free(&client->workspace.directory);
    leave_store_of_server(&store);
    return status;
}

static int run_on_server(const struct invocation *invocation, struct sql_client *client)
{
    struct sql_request *request = client->request;
    struct error error;
    client->submit = *invocation->submission;
    if ((client->submit.detach && !sql_request_is_one_job(request) &&
         error_set(&error, "only one query with -o OUTPUT can be detached, since this process "
                           "runs the statements; try 'nohup faro submit sql ... &'")) ||
        refuse_options_of_ranks(&request->job.options, &error) ||
        choose_socket(&client->submit.socket, &error))
        return refuse(&error);
    if (python_result(client))
        stop_job_with_parent();
    return run_client(client);
}

/* ---- A session ---- */

static void mask_interrupts(int how)
{
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(how, &interrupt, NULL);
}

static int run_in_session(void *context, const char *socket, bool was_restarted)
{
    struct sql_client *client = context;
    struct sql_request *request = client->request;
    client->submit.socket = socket;
    client->was_restarted = was_restarted;
    client->has_own_ranks = true;
    mask_interrupts(SIG_UNBLOCK);
    int status = STATUS_USAGE;
    if (client->is_far && !request->has_text && !strcmp(request->file, "-"))
        fputs("faro: the first rank is on another host, where neither the prompt nor so much piped "
              "input can reach it; use -f FILE, or run Faro on that host, as in srun --pty bash\n",
              stderr);
    else
        status = run_client(client);
    fflush(NULL);
    return status;
}

static void tell_far_client(const struct sql_client *client)
{
    const struct sql_request *request = client->request;
    struct buffer text = {0};
    buffer_printf(&text, "%" PRIu64 ",%zu,%s", client->run.id, client->width,
                  request->file && request->text.size <= LONGEST_HANDED_ON
                      ? buffer_text(&request->text)
                      : "");
    if (!text.failed)
        setenv(LAUNCHER_VARIABLE, text.data, true);
    buffer_free(&text);
}

static void hear_from_launcher(const struct invocation *invocation, struct sql_client *client)
{
    struct sql_request *request = client->request;
    char *told = getenv(LAUNCHER_VARIABLE);
    client->is_far = true;
    client->error_width = invocation->launch.columns;
    if (!told)
        return;
    client->run.id = strtoull(told, &told, 10);
    client->width = strtoull(told + (*told == ','), &told, 10);
    if (*told && told[1]) {
        request->has_text = true;
        buffer_printf(&request->text, "%s", told + 1);
    }
    unsetenv(LAUNCHER_VARIABLE);
}

static int run_as_session(const struct invocation *invocation, struct sql_client *client)
{
    struct run_options *options = &client->request->job.options;
    if (invocation->relayed)
        hear_from_launcher(invocation, client);
    else if (invocation->placement.ranks && !mpirun_stays_on_this_host(invocation->placement))
        tell_far_client(client);
    else
        client->is_on_one_host = !world_is_launched();
    /* At the prompt, Ctrl-C is for the client alone. */
    if (client->request->is_prompt)
        mask_interrupts(SIG_BLOCK);
    return serve_script(invocation, options, &(struct script){run_in_session, client, "script"});
}

int run_sql(const struct invocation *invocation, struct sql_request *request)
{
    struct sql_client client = {request, .width = width_of_stdout(),
                                .error_width = terminal_columns(), .run.id = unique_number()};
    /* A rank that left for a mistake of its own would keep the others waiting, so there the client
     * finds it. A query in the command line is the same for all. */
    bool is_one_of_many = !invocation->submission && (invocation->relayed || world_is_launched());
    struct error error;
    /* mpirun gives its ranks a terminal, wherever its own output goes. */
    if (world_is_launched() && !request->is_prompt)
        client.width = 0;
    if (is_one_of_many && request->has_text &&
        (sql_request_load(request, &error) || sql_request_check(request, &error)))
        return fail(&error);
    int status = is_one_of_many ? 0 : load(request);
    if (status)
        return status;
    if (runs_as_one_job(invocation, request))
        return run_without_client(invocation, request);
    if (argument_is_given(request->arguments, "--replay")) {
        error_set(&error, "--replay runs in one process, and without the store's warehouse");
        return refuse(&error);
    }
    if (!invocation->relayed && !request->job.options.quiet)
        say_once(stderr, &request->job.options.warnings, 0);
    return invocation->submission ? run_on_server(invocation, &client)
                                  : run_as_session(invocation, &client);
}
