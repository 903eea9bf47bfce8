#include "cli/commands/run.h"
#include "cli/options/streaming_options.h"
#include "cli/server_client.h"

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    struct run_options options = {.settings.status_for_bad_paths = STATUS_STREAMING_PATHS};
    struct error error;
    struct word_list paths = {0};
    bool refused =
        (invocation->submission && submit_define_terms(invocation->submission, &options, &error)) ||
        streaming_options_read(&options, arguments, &paths, &error);
    int status =
        refused ? refuse_usage_of(&streaming_command, &error) : run_job(invocation, &options);
    run_options_free(&options);
    word_list_free(&paths);
    return status;
}

const struct command streaming_command = {
    "streaming", "run scripts as a job, with Hadoop Streaming's options", &streaming_syntax,
    .run = run, .usage_status = STATUS_FAILED};
