#include "cli/server_client.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/json_text.h"
#include "cli/invocation.h"
#include "cli/options/file_options.h"
#include "commit/versions/versions.h"
#include "report/summary.h"
#include "serve/submission.h"
#include "streaming/config/properties.h"

#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

int choose_socket(const char **socket, struct error *error)
{
    *socket = *socket ? *socket : getenv("FARO_SOCKET");
    if (*socket && **socket)
        return 0;
    return error_set(error, "a server ('faro serve') and its clients meet at a socket; "
                            "give --socket PATH, or set FARO_SOCKET");
}

int call_server(struct server_call *call)
{
    struct console console = {.columns = terminal_columns()};
    struct error error;
    console_init(&console);
    call->console = &console;
    int status = server_call(call, &error);
    if (status < 0) {
        struct buffer text = {0};
        append_lines(&text, "faro: ", "  ", error.message);
        console_relay(&console, buffer_text(&text));
        buffer_free(&text);
    }
    call->console = NULL;
    buffer_free(&call->request);
    return status < 0 ? STATUS_FAILED : status;
}

/* The server describes a job that was detached. */
static void print_detached(const char *answer, bool as_json)
{
    json_t *jobs = json_loads(answer, 0, NULL), *job = json_array_get(jobs, 0);
    if (as_json)
        print_versioned(job);
    else
        printf("%lld\n", (long long)number_field(job, "id"));
    json_decref(jobs);
}

int submit_define_terms(const struct submit_options *submit, struct run_options *options,
                        struct error *error)
{
    return (submit->queue && run_options_define(options, JOB_QUEUE, submit->queue, error)) ||
                   (submit->priority &&
                    run_options_define(options, JOB_PRIORITY, submit->priority, error))
               ? -1
               : 0;
}

static int choose_queue(struct submission *submission, const char *by_flag, const char *by_property,
                        struct error *error)
{
    submission->queue = by_flag ? by_flag : by_property ? by_property : "";
    return by_property && strcasecmp(submission->queue, by_property) != 0
               ? error_set(error, "--queue contradicts -D %s=%s", JOB_QUEUE, by_property)
               : 0;
}

/* Hadoop also has DEFAULT, or 0, and the numbers from 1 for the very low. */
static bool parse_priority(const char *text, enum pool_priority *priority)
{
    uint64_t number = 0;
    if (strcasecmp(text, "default") != 0 && !parse_count(text, &number))
        return pool_parse_priority(text, priority);
    *priority =
        number ? POOL_VERY_LOW + (int)MIN(number - 1, POOL_VERY_HIGH - POOL_VERY_LOW) : POOL_NORMAL;
    return true;
}

static int choose_priority(struct submission *submission, const char *by_flag,
                           const char *by_property, struct error *error)
{
    static const char refusal[] = "%s takes very_low, low, normal, high or very_high, not '%s'";
    enum pool_priority defined = POOL_NORMAL;
    if (by_flag && !pool_parse_priority(by_flag, &submission->priority))
        return error_set(error, refusal, "--priority", by_flag);
    if (by_property && !parse_priority(by_property, &defined))
        return error_set(error, refusal, JOB_PRIORITY, by_property);
    if (by_flag && by_property && defined != submission->priority)
        return error_set(error, "--priority contradicts -D %s=%s", JOB_PRIORITY, by_property);
    if (!by_flag)
        submission->priority = defined;
    return 0;
}

int refuse_options_of_ranks(const struct run_options *options, struct error *error)
{
    for (size_t i = 0; i < options->arguments->given.count; i++) {
        const struct given_option *given = &options->arguments->given.items[i];
        if (given->table == rank_options || given->table == store_options)
            return error_set(error, "%s is for all of a server's jobs; give it to 'faro serve'",
                             given->option->name);
    }
    return 0;
}

static int describe(struct submission *submission, const struct submit_options *submit,
                    const struct run_options *options, struct error *error)
{
    submission->token = unique_number() | 1;
    submission->umask = umask(0);
    umask(submission->umask);
    submission->quiet = options->quiet;
    submission->json = options->json;
    submission->tells_events = options->tells_events;
    submission->replay_command = buffer_text(&options->replay_command);
    submission->columns = terminal_columns();
    submission->settings = options->settings;
    if (refuse_options_of_ranks(options, error) ||
        choose_queue(submission, submit->queue, params_get(&options->defines, JOB_QUEUE), error) ||
        choose_priority(submission, submit->priority, params_get(&options->defines, JOB_PRIORITY),
                        error))
        return -1;
    return submission->directory ? 0 : error_system(error, "cannot find the current directory");
}

static int prepare_call(struct server_call *call, const struct submit_options *submit,
                        const struct run_options *options, struct error *error)
{
    char *directory = getcwd(NULL, 0);
    struct submission submission = {.directory = directory};
    *call = (struct server_call){.socket_path = submit->socket, .type = REQUEST_SUBMIT};
    bool refused =
        describe(&submission, submit, options, error) || choose_socket(&call->socket_path, error);
    if (!refused) {
        wire_put(&call->request, submit->detach);
        submission_encode(&submission, &call->request);
    }
    free(directory);
    return refused ? -1 : 0;
}

int follow_job(const struct submit_options *submit, const struct run_options *options,
               struct console *console, struct error *error)
{
    struct server_call call;
    if (prepare_call(&call, submit, options, error))
        return -1;
    call.console = console;
    int status = server_call(&call, error);
    buffer_free(&call.request);
    buffer_free(&call.answer);
    return status;
}

int submit_job(const struct submit_options *submit, const struct run_options *options)
{
    struct server_call call;
    struct error error;
    int status =
        prepare_call(&call, submit, options, &error) ? refuse_usage(&error) : call_server(&call);
    if (submit->detach && !status)
        print_detached(buffer_text(&call.answer), options->json);
    else
        fputs(buffer_text(&call.answer), stdout);
    buffer_free(&call.answer);
    return status;
}
