#include "cli/commands.h"
#include "cli/sql/running.h"

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    struct sql_request request = {0};
    struct buffer help = {0};
    struct error error;
    if (argument_is_given(arguments, HELP)) {
        describe_sql_command(&help);
        return say_once(stdout, &help, STATUS_SUCCEEDED);
    }
    int status = sql_request_read(&request, arguments, &error)
                     ? refuse_usage_of(&sql_command, &error)
                     : run_sql(invocation, &request);
    sql_request_free(&request);
    return status;
}

const struct command sql_command = {"sql", "run SQL over files, or ask for it at a prompt",
                                    &sql_syntax, .run = run};
