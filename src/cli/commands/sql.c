#include "cli/commands.h"
#include "cli/commands/run.h"
#include "sql/job.h"

static const struct option own_options[] = {
    {"-o", "OUTPUT", "write the result there, as Parquet unless --output-format says otherwise",
     .type = OPTION_TEXT, .alias = "--output"},
    {0},
};

static const struct syntax syntax = {
    .usage = "Usage: faro sql [options] -o OUTPUT QUERY\n",
    .tables = OPTION_TABLES(own_options, JOB_OPTIONS),
};

static int read_options(struct run_options *options, const struct arguments *arguments,
                        struct error *error)
{
    options->arguments = arguments;
    options->settings.request.job = SQL_JOB;
    for (size_t i = 0; i < arguments->given.count; i++)
        if (run_options_take(options, &arguments->given.items[i], error))
            return -1;
    if (arguments->operands.count != 1 || !argument_is_given(arguments, "-o"))
        return error_set(error, "sql needs a query and -o OUTPUT");
    return run_options_define(options, SQL_QUERY, *arguments->operands.items, error) ||
                   run_options_define_default(options, PARAM_OUTPUT_FORMAT, "parquet", error) ||
                   run_options_finish(options, argument_text(arguments, "-o"), error)
               ? -1
               : 0;
}

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    struct run_options options = {0};
    struct error error;
    int status = read_options(&options, arguments, &error) ? refuse_usage_of(&sql_command, &error)
                                                           : run_job(invocation, &options);
    run_options_free(&options);
    return status;
}

const struct command sql_command = {"sql", "run SQL over files", &syntax, .run = run};
