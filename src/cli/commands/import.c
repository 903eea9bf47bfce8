#include "cli/commands/run.h"
#include "cli/options/database_options.h"

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    struct run_options options = {0};
    struct error error;
    int status = database_options_read(&options, arguments, !invocation->relayed, &error)
                     ? refuse_usage_of(&import_command, &error)
                     : run_job(invocation, &options);
    run_options_free(&options);
    return status;
}

const struct command import_command = {"import", "copy a table of PostgreSQL or SQLite into files",
                                       &import_syntax, .run = run};
