#include "cli/commands/run.h"

#include "api/registry.h"
#include "base/system/process.h"
#include "cli/following.h"
#include "cli/help.h"
#include "cli/live_pages.h"
#include "cli/options/job_command.h"
#include "cli/options/replay_option.h"
#include "cli/pipes/inputs.h"
#include "cli/script.h"
#include "cli/server_client.h"
#include "format/output.h"
#include "net/world.h"
#include "plan/job_library.h"
#include "streaming/files/command_names.h"
#include "vfs/vfs.h"

int check_job_name(const char *job, struct error *error)
{
    if (is_job_file(job) || is_python_script(job) || registry_find(job, 0))
        return 0;
    if (ends_with(job, ".sh"))
        return error_set(
            error, "shell scripts run with: faro streaming -input IN -output OUT -mapper %s", job);
    if (ends_with(job, ".sql"))
        return error_set(error, "SQL runs with: faro sql -f %s", job);
    struct buffer names = {0};
    list_job_names(&names);
    error_set(
        error,
        "there is no job named '%s'; give a file ending in .py, .c, .cpp or .so, or one of: %s",
        job, buffer_text(&names));
    buffer_free(&names);
    return -1;
}

static int run_on_files(const struct invocation *invocation, struct run_options *options)
{
    struct settings *settings = &options->settings;
    compose_replay_command(invocation, options);
    struct console console = {.quiet = options->quiet,
                              .json = options->json,
                              .replay_command = options->replay_command.data};
    if (!invocation->relayed && !options->quiet)
        say_once(stderr, &options->warnings, 0);
    if (!options->is_streaming && is_python_script(settings->request.job))
        return run_script(invocation, options);
    if (argument_is_given(options->arguments, "--replay"))
        return run_replay(invocation, options);
    if (invocation->submission && !options->follows)
        return submit_job(invocation->submission, options);
    if (invocation->is_users_program && (!invocation->placement.ranks || options->follows) &&
        !is_job_file(settings->request.job))
        settings->request.program = hash_of_this_program();
    if (options->follows)
        return run_follower(invocation, options);
    struct secrets secrets = {0};
    struct program program = {.secrets = &secrets};
    struct error error;
    int status = gather_command_secrets(&secrets, &settings->request, &error)
                     ? refuse_usage(&error)
                     : run_with_web(invocation, options, site_of_job(&settings->request), &console,
                                    &program);
    secrets_free(&secrets);
    return status;
}

int run_job(const struct invocation *invocation, struct run_options *options)
{
    struct piped_inputs piped = {0};
    struct error error;
    int status = STATUS_FAILED;
    if ((options->follows && refuse_piped_inputs(&options->settings.request,
                                                 "--follow must be able to read again", &error)) ||
        piped_inputs_check(invocation, options, &error))
        status = refuse_usage(&error);
    else if (!leaves_input_to_preparer(options) &&
             piped_inputs_save(&piped, invocation, options, &error))
        fprintf(stderr, "faro: %s\n", error.message);
    else
        status = run_on_files(invocation, options);
    piped_inputs_remove(&piped);
    return status;
}

/* `job` may be NULL. */
static int explain(const char *job, bool was_asked)
{
    struct buffer help = {0};
    struct error error;
    if (!was_asked) {
        help_on_first_job(&help);
    } else if (!job || is_python_script(job)) {
        help_on_any_job(&help);
    } else if (world_is_first_rank() && help_on_job(job, &help, &error)) {
        buffer_printf(&help, "faro: %s\n", error.message);
        return say_once(stderr, &help, STATUS_FAILED);
    }
    return was_asked ? say_once(stdout, &help, STATUS_SUCCEEDED)
                     : say_once(stderr, &help, STATUS_USAGE);
}

/* Someone who writes totals.csv expects a file. */
static void note_directory_named_as_file(struct run_options *options)
{
    const struct settings *settings = &options->settings;
    const struct params *params = &settings->request.params;
    const char *name = basename(settings->output_as_typed);
    if ((output_format_of_file(name) || ends_with(name, ".txt")) && !options->follows &&
        !params_get(params, PARAM_SINGLE_FILE) && !params_get(params, PARAM_VERSIONED_OUTPUT))
        buffer_printf(&options->warnings,
                      "faro: %s will be a directory of parts; --single-file makes it one file\n",
                      settings->output_as_typed);
}

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    const char *job = invocation->job ? invocation->job : *arguments->operands.items;
    struct run_options options = {0};
    struct error error;
    if (job && check_job_name(job, &error))
        return refuse_usage_of(&run_command, &error);
    if (!job || argument_is_given(arguments, HELP))
        return explain(job, argument_is_given(arguments, HELP));
    bool is_refused = run_options_read(&options, invocation->job, arguments, &error);
    if (!is_refused)
        note_directory_named_as_file(&options);
    int status = is_refused ? refuse_usage_of(&run_command, &error) : run_job(invocation, &options);
    run_options_free(&options);
    return status;
}

const struct command run_command = {
    "run", "run a job: a built-in one, or a file ending in .py, .c, .cpp or .so", &run_syntax,
    .run = run};
