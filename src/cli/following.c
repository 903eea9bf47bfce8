#include "cli/following.h"

#include "base/clock.h"
#include "base/json_text.h"
#include "base/system/stop_signals.h"
#include "cli/job_events.h"
#include "cli/script.h"
#include "cli/store_access.h"
#include "follow/follower.h"
#include "history/events.h"
#include "report/event_console.h"
#include "report/summary.h"
#include "streaming/files/command_names.h"

/* How often the lag is told: on a terminal, in a log, and to the live pages. */
#define BAR_INTERVAL (200 * MILLISECOND)
#define LINE_INTERVAL (60 * SECOND)
#define NEWS_INTERVAL SECOND
#define PATIENCE_FOR_SIGNAL (5 * SECOND)
#define MOST_NOTES 100

struct client {
    struct follower_host host; /* first, so that it leads back here */
    const struct run_options *options;
    struct submit_options submit;
    bool has_own_ranks, was_restarted, is_once;
    struct console console;

    int64_t began, shown_at, told_at;
    json_t *lag;
    int64_t printed_batches, printed_waiting; /* as of the latest line */
    json_t *summary;                          /* of the latest job */
    json_t *counters;                         /* of all that this run has committed */
    json_t *notes;                            /* that have been said, as keys */
};

/* ---- Telling ---- */

/* Whole lines, or a bar. */
static void relay(struct client *client, const char *text)
{
    if (client->options->tells_events)
        console_tell_event(&client->console,
                           json_pack("{ss so}", "event", "said", "text", json_text(text)));
    else
        console_relay(&client->console, text);
}

static void say(struct follower_host *host, bool is_warning, const char *text)
{
    struct client *client = (struct client *)host;
    struct buffer lines = {0};
    append_lines(&lines, is_warning ? "faro: warning: " : "faro: ", "  ", text);
    if (is_warning || !(client->options->quiet || client->options->json))
        relay(client, buffer_text(&lines));
    buffer_free(&lines);
}

static void describe_lag(const json_t *lag, struct buffer *to)
{
    int64_t batches = number_field(lag, "batches");
    uint64_t waiting = (uint64_t)number_field(lag, "waiting_bytes");
    buffer_printf(to, "%s consumed in %s batch%s; ",
                  format_size((uint64_t)number_field(lag, "consumed_bytes")).text,
                  format_count(batches).text, batches == 1 ? "" : "es");
    if (waiting)
        buffer_printf(to, "%s waiting, for up to %s", format_size(waiting).text,
                      format_duration((int64_t)(real_field(lag, "waiting_seconds") * SECOND)).text);
    else
        buffer_printf(to, "nothing waits");
}

/* The caller owns it. */
static json_t *describe_run(const struct client *client, const char *status, const char *cause)
{
    return json_pack("{ss sf so* sO*}", "status", status, "seconds",
                     (double)(clock_now() - client->began) / SECOND, "error",
                     cause ? json_text(cause) : NULL, "following", client->lag);
}

/* For the live pages. It is no loss if the server does not hear. */
static void tell_server(struct client *client, const char *status)
{
    const struct settings *settings = &client->options->settings;
    struct console silent = {0};
    struct server_call call = {client->submit.socket, REQUEST_NOTE_FOLLOWER, .console = &silent,
                               .tries_once = true};
    json_t *news =
        json_pack("{so so ss sO}", "name", json_text(basename(settings->request.job)), "output",
                  json_text(settings->request.output), "status", status, "following", client->lag);
    console_init(&silent);
    json_append(&call.request, news);
    if (news && (!client->has_own_ranks || client->options->has_web))
        server_call(&call, &(struct error){0});
    client->told_at = clock_now();
    json_decref(news);
    buffer_free(&call.request);
    buffer_free(&call.answer);
}

static void print_lag(struct client *client)
{
    struct console *console = &client->console;
    struct buffer text = {0};
    if (client->options->json && client->options->tells_events) {
        console_tell_event(console, json_pack("{ss so}", "event", "lag", "summary",
                                              describe_run(client, "running", NULL)));
    } else if (client->options->json) {
        json_t *line = describe_run(client, "running", NULL);
        print_versioned(line);
        fflush(stdout);
        json_decref(line);
    } else {
        buffer_printf(&text, "%s", console->columns ? "" : "faro: ");
        describe_lag(client->lag, &text);
        if (console->columns)
            buffer_truncate(&text, MIN(text.size, (size_t)console->columns - 1));
        else
            buffer_printf(&text, "\n");
        relay(client, buffer_text(&text));
    }
    buffer_free(&text);
}

static bool is_time_to_print(const struct client *client)
{
    const struct run_options *options = client->options;
    int64_t since = clock_now() - client->shown_at;
    bool has_batch = number_field(client->lag, "batches") != client->printed_batches;
    bool has_news =
        has_batch || number_field(client->lag, "waiting_bytes") != client->printed_waiting;
    if (options->json)
        return !client->is_once && (has_batch || (has_news && since >= NEWS_INTERVAL));
    if (options->quiet)
        return false;
    if (client->console.columns)
        return has_batch || since >= BAR_INTERVAL;
    return has_news &&
           (since >= LINE_INTERVAL || (client->printed_batches < 0 && !client->is_once));
}

static void show(struct follower_host *host, json_t *lag)
{
    struct client *client = (struct client *)host;
    bool has_batch = number_field(lag, "batches") != number_field(client->lag, "batches");
    json_decref(client->lag);
    client->lag = json_incref(lag);
    if (is_time_to_print(client)) {
        print_lag(client);
        client->shown_at = clock_now();
        client->printed_batches = number_field(lag, "batches");
        client->printed_waiting = number_field(lag, "waiting_bytes");
    }
    if (has_batch || clock_now() - client->told_at >= NEWS_INTERVAL)
        tell_server(client, "running");
}

static void append_own_counters(json_t *counters, struct buffer *to)
{
    const char *group, *name;
    json_t *members, *value;
    json_object_foreach (counters, group, members) {
        json_object_foreach (members, name, value)
            if (!counter_group_is_built_in(group))
                buffer_printf(to, "\n%s: %s: %s", group, name,
                              format_count(json_integer_value(value)).text);
    }
}

static void report_ending(struct client *client, enum exit_status status, const char *cause)
{
    const struct run_options *options = client->options;
    const char *word = exit_status_name(status);
    struct buffer whole = {0}, text = {0}, lines = {0};
    if (status)
        append_with_whole_commands(&whole, cause, &options->settings.request);
    if (client->lag && status != STATUS_STOPPED)
        tell_server(client, word);
    json_t *result = describe_run(client, word, status ? buffer_text(&whole) : NULL);
    json_object_set(result, "counters", client->counters);
    if (options->json && !options->tells_events)
        print_versioned(result);
    if ((number_field(client->lag, "batches") || !status) && !options->quiet && !options->json) {
        describe_lag(client->lag, &text);
        append_own_counters(client->counters, &text);
        append_lines(&lines, "faro: ", "  ", buffer_text(&text));
    }
    /* A session's ranks tell of a stop themselves. */
    if (status && !options->tells_events && (status != STATUS_STOPPED || !client->has_own_ranks))
        append_lines(&lines, "faro: ", "  ", buffer_text(&whole));
    if (options->tells_events)
        console_tell_event(&client->console,
                           json_pack("{ss sO so si ss}", "event", "ended", "summary", result,
                                     "text", json_text(buffer_text(&lines)), "maps", 0, "task",
                                     ""));
    else
        console_relay(&client->console, buffer_text(&lines));
    json_decref(result);
    buffer_free(&whole);
    buffer_free(&text);
    buffer_free(&lines);
}

/* ---- Jobs ---- */

static enum exit_status run(struct follower_host *host, const struct settings *settings,
                            struct error *error)
{
    struct client *client = (struct client *)host;
    struct run_options options = *client->options;
    struct job_events events = {.shown = &client->console, .logs_progress = true};
    options.settings = *settings;
    /* Those of the ranks are not for the job. */
    options.arguments = &(struct arguments){0};
    client->console.notices = client->console.printed_bytes = 0;
    int status = job_events_run(&events, &client->submit, &options, error);
    /* Ranks that are stopped close their socket before they pass the signal on. */
    for (int64_t until = clock_now() + PATIENCE_FOR_SIGNAL;
         status < 0 && client->has_own_ranks && !stop_signals_seen() && clock_now() < until;)
        clock_sleep(10 * MILLISECOND);
    error->permanent = status && (!events.summary || !strcmp(error->message, KILLED_CAUSE));
    json_decref(client->summary);
    client->summary = json_incref(events.summary);
    job_events_free(&events);
    return status < 0 ? STATUS_FAILED : (enum exit_status)status;
}

static void count(struct follower_host *host)
{
    struct client *client = (struct client *)host;
    json_t *notes = json_object_get(client->summary, "notes"), *members, *value;
    const char *group, *name;
    json_object_foreach (json_object_get(client->summary, "counters"), group, members) {
        if (!json_object_get(client->counters, group))
            json_object_set_new(client->counters, group, json_object());
        json_t *sums = json_object_get(client->counters, group);
        json_object_foreach (members, name, value)
            json_object_set_new(sums, name,
                                json_integer(number_field(sums, name) + json_integer_value(value)));
    }
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const char *note = json_string_value(json_array_get(notes, i));
        if (!json_object_get(client->notes, note) && json_object_size(client->notes) < MOST_NOTES &&
            !json_object_set_new(client->notes, note, json_true()))
            say(host, true, note);
    }
    json_decref(client->summary);
    client->summary = NULL;
}

/* ---- The client ---- */

static bool uses_store(const struct job_request *request)
{
    bool uses = vfs_scheme_of(request->output) == VFS_STORE;
    for (size_t i = 0; i < request->inputs.count; i++)
        uses |= vfs_scheme_of(request->inputs.items[i]) == VFS_STORE;
    return uses;
}

static struct follow_request read_request(const struct client *client,
                                          const struct settings *settings)
{
    const struct arguments *arguments = client->options->arguments;
    return (struct follow_request){
        settings,
        .is_once = client->is_once,
        .forces = settings->resumes_by_force,
        .resumes = settings->resume || client->was_restarted,
        .spares_followed = client->options->spares_followed,
        .poll_interval = (int64_t)argument_number(arguments, "--poll") * MILLISECOND,
        .finished_after =
            argument_is_given(arguments, "--finished-after")
                ? (int64_t)argument_number(arguments, "--finished-after") * MILLISECOND
                : NEVER_FINISHED,
        .batch_size = argument_number(arguments, "--batch-size")};
}

static int run_client(struct client *client)
{
    struct settings settings = client->options->settings;
    struct follow_request request = read_request(client, &settings);
    struct external_client store = {.client.channel.fd = -1};
    struct error error;
    enum exit_status status = STATUS_FAILED;
    settings.restarted = client->was_restarted;
    client->began = client->shown_at = clock_now();
    client->counters = json_object();
    client->notes = json_object();
    console_init(&client->console);
    if (client->options->tells_events) {
        console_tell_events(&client->console);
        client->console.columns = client->options->columns_of_events;
    }
    stop_signals_catch();
    if (uses_store(&settings.request) &&
        enter_store_of_server(&store, client->submit.socket, settings.store.defaults, &error))
        error_set(&error, "a path is in the store, and the ranks have none; give them --store DIR, "
                          "or set FARO_STORE");
    else
        status = follow(&request, &client->host, &error);
    report_ending(client, status, error.message);
    leave_store_of_server(&store);
    json_decref(client->lag);
    json_decref(client->summary);
    json_decref(client->counters);
    json_decref(client->notes);
    fflush(NULL);
    return (int)status;
}

static int run_in_session(void *context, const char *socket, bool was_restarted)
{
    struct client *client = context;
    client->submit.socket = socket;
    client->was_restarted = was_restarted;
    client->has_own_ranks = true;
    return run_client(client);
}

int run_follower(const struct invocation *invocation, struct run_options *options)
{
    struct client client = {{run, count, show, say},
                            options,
                            .is_once = *argument_text(options->arguments, "--follow"),
                            .console = {.settings = &options->settings,
                                        .quiet = options->quiet,
                                        .json = options->json,
                                        .columns = invocation->relayed ? invocation->launch.columns
                                                                       : terminal_columns()},
                            .printed_batches = -1};
    struct error error;
    if (!invocation->submission)
        return serve_script(invocation, options,
                            &(struct script){run_in_session, &client, "follower"});
    client.submit = *invocation->submission;
    if ((client.submit.detach &&
         error_set(&error, "a follower runs in this process, and so cannot be detached; leave it "
                           "running with 'nohup faro submit ... &'")) ||
        refuse_options_of_ranks(options, &error) || choose_socket(&client.submit.socket, &error))
        return refuse_usage(&error);
    return run_client(&client);
}
