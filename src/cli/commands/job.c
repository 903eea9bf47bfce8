#include "base/json_text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/server_client.h"
#include "report/summary.h"

static const struct option options[] = {
    {"-list", NULL, "list the jobs", .type = OPTION_FLAG},
    {"-status", "ID", "show one", .type = OPTION_TEXT},
    {"-kill", "ID", "stop one", .type = OPTION_TEXT},
    {"--json", NULL, "print one JSON object", .type = OPTION_FLAG},
    SOCKET_OPTION,
    HELP_OPTION,
    {0},
};

static const struct syntax syntax = {
    .usage = "Usage: faro job [options] -list | -status ID | -kill ID\n"
             "\n"
             "Shows or kills the jobs of 'faro serve'.\n",
    .tables = OPTION_TABLES(options),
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

static int parse(const struct arguments *arguments, struct server_call *call, struct error *error)
{
    const char *shown = argument_text(arguments, "-status"),
               *killed = argument_text(arguments, "-kill");
    const char *id = shown ? shown : killed;
    bool lists = argument_is_given(arguments, "-list");
    /* Hadoop lists ended jobs only on request. */
    char *const *operand = arguments->operands.items;
    operand += lists && *operand && !strcmp(*operand, "all");
    uint64_t number = 0;
    if (*operand)
        return error_set(error, "job does not take '%s'", *operand);
    if (lists + !!shown + !!killed != 1)
        return error_set(error, "job takes one of -list, -status ID and -kill ID");
    if (id && (!parse_count(id, &number) || !number))
        return error_set(error, "'%s' is not a job's number; 'faro job -list' shows them", id);
    *call = (struct server_call){.socket_path = argument_text(arguments, "--socket"),
                                 .type = killed ? REQUEST_KILL : REQUEST_LIST};
    if (choose_socket(&call->socket_path, error))
        return -1;
    wire_put(&call->request, number);
    return 0;
}

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    struct server_call call;
    struct error error;
    if (invocation->placement.ranks
            ? error_set(&error, "job takes no -np: the server has the ranks")
            : parse(arguments, &call, &error))
        return refuse_usage_of(&job_command, &error);
    bool lists = argument_is_given(arguments, "-list");
    int status = call_server(&call);
    json_t *jobs = json_loads(buffer_text(&call.answer), 0, NULL);
    json_t *whole = lists ? json_pack("{sO}", "jobs", jobs) : json_incref(json_array_get(jobs, 0));
    if (!status && argument_is_given(arguments, "--json"))
        print_versioned(whole);
    else if (!status)
        print_table(jobs, !lists);
    json_decref(whole);
    json_decref(jobs);
    buffer_free(&call.answer);
    return status;
}

const struct command job_command = {"job", "list, watch or kill a server's jobs", &syntax,
                                    .run = run};
