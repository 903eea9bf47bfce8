#include "cli/commands.h"
#include "cli/commands/run.h"
#include "cli/server_client.h"
#include "cli/store_access.h"
#include "serve/server.h"
#include "vfs/vfs.h"

#define MAX_QUEUES_FILE MIB

static const struct option own_options[] = {
    SOCKET_OPTION,
    {"--scheduler", "fifo|capacity|fair", "how jobs share the slots", .type = OPTION_TEXT,
     .preset = "fifo"},
    {"--queues", "FILE", "a line for each queue: its name and its share", .type = OPTION_TEXT},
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
             "  faro submit run wordcount books/ counts\n",
    .advice = "a job's options go to 'faro submit'",
};

struct serve_options {
    struct run_options ranks;
    const char *socket, *scheduler, *queues_file;
    char *store_socket;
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
    bool failed = choose_socket(&options->socket, error) || read_queues(options, error) ||
                  run_options_read_ranks(&options->ranks, error);
    if (failed)
        return -1;
    struct store_settings *store = &options->ranks.settings.store;
    store->stays_open = store->may_be_made = true;
    store->socket_path = options->store_socket = store_socket_of_server(options->socket);
    return store->socket_path ? 0 : error_no_memory(error);
}

static int take_back_jobs(const struct invocation *invocation, struct program *server,
                          struct error *error)
{
    struct buffer ledger = {0};
    int status = relay_read_ledger(&invocation->launch, &ledger, error);
    if (!status && !server_restore(server, buffer_bytes(&ledger)))
        status = error_no_memory(error);
    buffer_free(&ledger);
    return status;
}

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    struct serve_options options = {0};
    struct console console = {0};
    struct error error;
    int status;
    struct program *server = NULL;
    if (parse(&options, arguments, &error) ||
        (!(server = server_create(options.socket, options.policy, &options.queues)) &&
         error_no_memory(&error)) ||
        take_back_jobs(invocation, server, &error))
        status = refuse_usage_of(&serve_command, &error);
    else
        status = run_with_web(invocation, &options.ranks,
                              (struct web_site){.socket = options.socket,
                                                .scheduler = options.scheduler,
                                                .queues = &options.queues},
                              &console, server);
    server_destroy(server);
    run_options_free(&options.ranks);
    free(options.store_socket);
    return status;
}

const struct command serve_command = {
    "serve", "keep the ranks up, and run the jobs that are submitted", &syntax, .run = run};
