#include "base/units.h"
#include "cli/arguments.h"
#include "cli/run_command.h"
#include "cli/submit_command.h"
#include "history/json_text.h"
#include "report/summary.h"

static const char help[] =
    "Usage: faro job [--socket PATH] [--json] -list | -status ID | -kill ID\n"
    "\n"
    "Shows or kills the jobs of 'faro serve'. The socket's default is $FARO_SOCKET.\n";

struct job_options {
    const char *socket, *status, *kill;
    bool list, json, help;
    uint64_t id;
};

static void print_table(json_t *jobs, bool with_errors)
{
    struct buffer text = {0}, row = {0};
    buffer_printf(&text, "%5s  %-9s  %-10s  %-9s  %5s  %4s  %6s  %9s  %-12s  %s\n", "ID", "STATUS",
                  "QUEUE", "PRIORITY", "SLOTS", "MAP", "REDUCE", "TIME", "JOB", "OUTPUT");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);
        buffer_truncate(&row, 0);
        buffer_printf(&row, "%5.0f  %-9s  %-10s  %-9s  %5.0f  %3d%%  %5d%%  %9s  %-12s  %s",
                      real_field(job, "id"), text_field(job, "status"), text_field(job, "queue"),
                      text_field(job, "priority"), real_field(job, "slots"),
                      (int)(100 * real_field(job, "map")), (int)(100 * real_field(job, "reduce")),
                      format_duration((int64_t)(real_field(job, "seconds") * SECOND)).text,
                      text_field(job, "name"), text_field(job, "output"));
        append_lines(&text, "", "       ", buffer_text(&row));
        append_lines(&text, "       ", "", with_errors ? text_field(job, "error") : "");
    }
    fputs(buffer_text(&text), stdout);
    buffer_free(&text);
    buffer_free(&row);
}

static int parse(struct job_options *options, char *const *arguments, struct error *error)
{
    const struct text_option own[] = {{"--socket", &options->socket},
                                      {"-status", &options->status},
                                      {"-kill", &options->kill},
                                      {0}};
    for (char *const *next = arguments; *next; next++) {
        bool *flag = !strcmp(*next, "-list")    ? &options->list
                     : !strcmp(*next, "--json") ? &options->json
                     : asks_for_help(*next)     ? &options->help
                                                : NULL;
        /* Hadoop lists ended jobs only on request. */
        if (flag == &options->list && next[1] && !strcmp(next[1], "all"))
            next++;
        int taken = flag ? (*flag = true) : take_text_option(own, &next, error);
        if (taken <= 0)
            return taken ? -1 : error_set(error, "job does not take '%s'", *next);
    }
    const char *id = options->status ? options->status : options->kill;
    if (options->help)
        return 0;
    if (options->list + !!options->status + !!options->kill != 1)
        return error_set(error, "job takes one of -list, -status ID and -kill ID");
    if (id && (!parse_count(id, &options->id) || !options->id))
        return error_set(error, "'%s' is not a job's number; 'faro job -list' shows them", id);
    return choose_socket(&options->socket, error);
}

int job_command(const struct invocation *invocation, char **arguments)
{
    struct job_options options = {0};
    struct error error;
    if (invocation->placement.ranks
            ? error_set(&error, "job takes no -np: the server has the ranks")
            : parse(&options, arguments, &error))
        return refuse_usage(&error);
    if (options.help)
        return say_help(help);

    struct server_call call = {.socket_path = options.socket,
                               .type = options.kill ? REQUEST_KILL : REQUEST_LIST};
    wire_put(&call.request, options.id);
    int status = call_server(&call);
    json_t *jobs = json_loads(buffer_text(&call.answer), 0, NULL);
    json_t *whole =
        options.list ? json_pack("{sO}", "jobs", jobs) : json_incref(json_array_get(jobs, 0));
    if (!status && options.json)
        print_versioned(whole);
    else if (!status)
        print_table(jobs, !options.list);
    json_decref(whole);
    json_decref(jobs);
    buffer_free(&call.answer);
    return status;
}
