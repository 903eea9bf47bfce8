#include "cli/commands.h"
#include "cli/server_client.h"
#include "cli/serving.h"
#include "net/origin.h"
#include "vfs/vfs.h"

#include <unistd.h>

#define MAX_QUEUES_FILE MIB

static const struct option own_options[] = {
    SOCKET_OPTION,
    {"--scheduler", "fifo|capacity|fair", "how jobs share the slots", .type = OPTION_TEXT,
     .preset = "fifo"},
    {"--queues", "FILE", "a line for each queue: its name and its share", .type = OPTION_TEXT},
    {"--session", .type = OPTION_TEXT},
    HELP_OPTION,
    MISPLACED_OPTION("-np"),
    MISPLACED_OPTION("--hosts"),
    MISPLACED_OPTION("--recovery"),
    {0},
};

static const struct syntax syntax = {
    .usage = "Usage: faro [-np N] serve --socket PATH [options]\n"
             "\n"
             "Keeps the ranks up, and runs the jobs of 'faro submit' side by side. It prints a "
             "line with\n"
             "'ready' once it takes jobs. SIGTERM or Ctrl-C stops it.\n",
    .tables = OPTION_TABLES(own_options, rank_options, store_options),
    .notes = "Example:\n"
             "  export FARO_SOCKET=$PWD/faro.sock\n"
             "  faro -np 4 serve --scheduler fair &\n"
             "  until [ -S $FARO_SOCKET ]; do sleep 0.1; done\n"
             "  faro submit run wordcount books/ counts\n",
    .advice = "a job's options go to 'faro submit'",
};

struct serve_options {
    struct run_options ranks;
    const char *socket, *scheduler, *queues_file;
    struct session session;
    enum pool_policy policy;
    struct queues queues;
};

static int read_queues(struct serve_options *options, struct error *error)
{
    struct buffer text = {0};
    struct vfs_status file;
    const char *path = options->queues_file;
    queues_init_default(&options->queues);
    if (!path)
        return 0;
    if (!vfs_stat(path, &file, error) && file.size > MAX_QUEUES_FILE)
        return error_set(error, "%s is too large for a list of queues", path);
    int status = vfs_read_file(path, &text, error);
    if (!status && queues_parse(&options->queues, buffer_bytes(&text), error))
        status = error_prefix(error, "%s", path);
    buffer_free(&text);
    return status;
}

static int parse(struct serve_options *options, const struct arguments *arguments,
                 struct error *error)
{
    options->ranks.arguments = arguments;
    options->socket = argument_text(arguments, "--socket");
    options->scheduler = argument_text(arguments, "--scheduler");
    options->queues_file = argument_text(arguments, "--queues");
    if (arguments->operands.count)
        return error_set(error, "serve does not take '%s'; %s", *arguments->operands.items,
                         syntax.advice);
    if (!pool_parse_policy(options->scheduler, &options->policy))
        return error_set(error, "--scheduler takes fifo, capacity or fair, not '%s'",
                         options->scheduler);
    if (argument_is_given(arguments, "--session")) {
        session_find(&options->session, argument_text(arguments, "--session"));
        options->socket = options->session.socket.text;
    } else if (choose_socket(&options->socket, error)) {
        return -1;
    }
    return read_queues(options, error) ? -1 : run_options_read_ranks(&options->ranks, error);
}

/* A script that was killed could not tidy up. */
static void remove_if_abandoned(const struct session *session)
{
    int script = session_watch_script(session);
    if (session_script_has_ended(script))
        session_remove(session);
    if (script >= 0)
        close(script);
}

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    struct serve_options options = {0};
    struct error error;
    const struct session *session =
        argument_is_given(arguments, "--session") ? &options.session : NULL;
    if (session && !invocation->relayed && origin_find()->kind != ORIGIN_NONE) {
        fprintf(stderr, "faro: mpirun or srun has started several copies of the script, and each "
                        "would do all the work; have it start 'faro run SCRIPT' instead\n");
        return STATUS_FAILED;
    }
    int status =
        parse(&options, arguments, &error)
            ? refuse_usage_of(&serve_command, &error)
            : run_server(invocation, &options.ranks,
                         (struct serving){options.socket, options.scheduler, options.policy,
                                          &options.queues, .session = session});
    if (!invocation->relayed)
        remove_if_abandoned(&options.session);
    run_options_free(&options.ranks);
    return status;
}

const struct command serve_command = {
    "serve", "keep the ranks up, and run the jobs that are submitted", &syntax, .run = run};
