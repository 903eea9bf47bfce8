#include "cli/commands/run.h"
#include "cli/options/sweep_options.h"

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    struct run_options options = {0};
    struct error error;
    int status = sweep_options_read(&options, arguments, invocation->words, &error)
                     ? refuse_usage_of(&sweep_command, &error)
                     : run_job(invocation, &options);
    run_options_free(&options);
    return status;
}

const struct command sweep_command = {
    "sweep", "run a command once for each line of a file of parameters", &sweep_syntax, .run = run};
