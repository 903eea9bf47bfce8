#include "cli/python_job.h"

#include "base/system/descriptor.h"
#include "base/system/word_list.h"
#include "cli/following.h"
#include "cli/invocation.h"
#include "cli/options/job_command.h"
#include "cli/options/replay_option.h"
#include "graph/runtime.h"
#include "net/forwarding.h"
#include "python/job.h"
#include "vfs/vfs.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#define ORPHAN_SIGNAL SIGUSR2
#define ORPHAN_SECONDS 2

static const struct option own_options[] = {
    {"--executor", "WORD", "the next word of the executors' command", .type = OPTION_TEXT},
    {"--work-number", "N", "of a job that writes a keyed table", .type = OPTION_COUNT},
    {"--lookups", "DIR", "where tasks note the versions that they look keys up in",
     .type = OPTION_TEXT},
    {"--fingerprint", "HASH", "of a follower's program", .type = OPTION_TEXT},
    {"--set", "NAME=VALUE", "a parameter of a follower's one step", .type = OPTION_TEXT},
    {"--spare-followed", NULL, "from --overwrite", .type = OPTION_FLAG},
    {"--columns", "N", "of the script's terminal", .type = OPTION_COUNT},
    {0},
};

static const struct syntax syntax = {.tables =
                                         OPTION_TABLES(own_options, JOB_OPTIONS, follow_options)};

static int describe_runtime(const struct arguments *arguments, struct buffer *runtime,
                            struct error *error)
{
    for (size_t i = 0; i < arguments->given.count; i++)
        if (arguments->given.items[i].option == own_options)
            runtime_add(runtime, RUNTIME_WORD, arguments->given.items[i].value);
    for (char **entry = environ; *entry; entry++)
        if (forwarding_suits_any_rank(*entry))
            runtime_add(runtime, RUNTIME_VARIABLE, *entry);
    return runtime->failed ? error_no_memory(error) : 0;
}

/* As the driver would for a step of its plan. The follower must know how the input is read. */
static int set_step(struct params *params, const struct arguments *arguments, struct error *error)
{
    for (size_t i = 0; i < arguments->given.count; i++) {
        const struct given_option *given = &arguments->given.items[i];
        if (!strcmp(given->option->name, "--set") && take_definition(params, given->value, error))
            return -1;
    }
    return params_set(params, PARAM_SLOW_CODE, "true", error)
               ? -1
               : params_set(params, PYTHON_FINGERPRINT, argument_text(arguments, "--fingerprint"),
                            error);
}

static int read_options(struct run_options *options, const struct arguments *arguments,
                        struct error *error)
{
    const char *lookups = argument_text(arguments, "--lookups");
    options->work_number = argument_number(arguments, "--work-number");
    options->spares_followed = argument_is_given(arguments, "--spare-followed");
    options->columns_of_events = (int)argument_number(arguments, "--columns");
    if (run_options_read(options, PYTHON_JOB, arguments, error) ||
        (argument_is_given(arguments, "--fingerprint") &&
         set_step(&options->settings.request.params, arguments, error)))
        return -1;
    return lookups ? params_set(&options->settings.request.params, PYTHON_LOOKUPS, lookups, error)
                   : 0;
}

static int read_words(struct word_list *words, const char *file, struct error *error)
{
    if (file && vfs_read_file(file, &words->text, error))
        return -1;
    if (!file && read_to_end(STDIN_FILENO, &words->text))
        return error_system(error, "cannot read the job");
    return word_list_finish(words) ? 0 : error_no_memory(error);
}

/* The job is of no use without its script. The ranks may have gone with that, so a successor to
 * their leader is not awaited for long. */
static void stop_job_and_leave(int signal_number)
{
    (void)signal_number;
    alarm(ORPHAN_SECONDS);
    kill(getpid(), SIGTERM);
}

void stop_job_with_parent(void)
{
    signal(ORPHAN_SIGNAL, stop_job_and_leave);
    prctl(PR_SET_PDEATHSIG, ORPHAN_SIGNAL);
}

int submit_python_job(const struct invocation *invocation, const char *file)
{
    struct word_list words = {0};
    struct arguments arguments = {0};
    struct run_options options = {.tells_events = true};
    struct buffer runtime = {0};
    struct error error;
    if (!file)
        stop_job_with_parent();
    bool failed = read_words(&words, file, &error) ||
                  arguments_scan(&arguments, &syntax, words.words.items, &error) ||
                  read_options(&options, &arguments, &error) ||
                  describe_runtime(&arguments, &runtime, &error);
    options.settings.request.runtime = buffer_bytes(&runtime);
    int status = failed            ? refuse_usage(&error)
                 : options.follows ? run_follower(invocation, &options)
                 : argument_is_given(&arguments, "--replay")
                     ? run_replay(invocation, &options)
                     : submit_job(invocation->submission, &options);
    buffer_free(&runtime);
    run_options_free(&options);
    arguments_free(&arguments);
    word_list_free(&words);
    return status;
}
