#include "cli/commands/run.h"
#include "cli/options/database_options.h"
#include "database/job.h"
#include "net/world.h"

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    struct run_options options = {0};
    struct error error;
    int status = database_options_read(&options, arguments, !invocation->relayed, &error)
                     ? refuse_usage_of(&export_command, &error)
                     : run_job(invocation, &options);
    if (status == STATUS_FAILED && world_is_first_rank())
        export_tidy_up(&options.settings.request.params);
    run_options_free(&options);
    return status;
}

const struct command export_command = {"export",
                                       "add the rows of files to a table of PostgreSQL or SQLite",
                                       &export_syntax, .run = run};
