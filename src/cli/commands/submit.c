#include "cli/commands.h"
#include "cli/python_job.h"
#include "python/job.h"
#include "streaming/config/properties.h"

#include <unistd.h>

static const struct option options[] = {
    SOCKET_OPTION,
    {"--queue", "NAME", "one of the server's --queues; or the job's -D " JOB_QUEUE,
     .type = OPTION_TEXT},
    {"--priority", "very_low|low|normal|high|very_high",
     "or the job's -D " JOB_PRIORITY "; default normal", .type = OPTION_TEXT},
    {"--detach", NULL, "print the job's number for 'faro job', and do not wait",
     .type = OPTION_FLAG},
    HELP_OPTION,
    {0},
};

static const struct syntax syntax = {
    .usage = "Usage: faro submit [options] run JOB ... | streaming ... | sql ... | sweep ...\n"
             "       faro submit [options] import ... | export ... | kv load ... | kv compact ...\n"
             "\n"
             "Runs a job on the ranks of 'faro serve', in this directory. It shows the job's "
             "progress, and\n"
             "returns its status. Ctrl-C stops the job.\n",
    .tables = OPTION_TABLES(options),
    .notes = "Example:\n"
             "  faro submit --priority high run wordcount books/ counts\n",
    .advice = "a job's options go after 'run', 'streaming', 'sql' or 'sweep'",
    .options_lead = true,
};

static const struct command *find_command(const char *name)
{
    static const struct command *const commands[] = {
        &run_command, &streaming_command, &sql_command,   &sweep_command,
        &kv_command,  &import_command,    &export_command};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (!strcmp(name, commands[i]->name))
            return commands[i];
    return NULL;
}

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    struct submit_options submit = {
        argument_text(arguments, "--socket"), argument_text(arguments, "--queue"),
        argument_text(arguments, "--priority"), argument_is_given(arguments, "--detach")};
    struct invocation submitting = *invocation;
    submitting.submission = &submit;
    char *const *words = arguments->operands.items;
    struct error error;
    if (invocation->placement.ranks)
        error_set(&error, "submit takes no -np: the server has the ranks");
    else if (*words && find_command(*words))
        return invoke(find_command(*words), &submitting, words + 1);
    else if (*words && !strcmp(*words, PYTHON_JOB) && (words[1] || !isatty(STDIN_FILENO)))
        return submit_python_job(&submitting, words[1]);
    else
        error_set(&error, "submit needs 'run JOB ...', 'streaming ...', 'sql ...' or 'sweep ...' "
                          "after its options");
    return refuse_usage_of(&submit_command, &error);
}

const struct command submit_command = {"submit", "run a job on a server", &syntax, .run = run};
