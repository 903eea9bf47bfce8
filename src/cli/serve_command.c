#include "cli/arguments.h"
#include "cli/run_command.h"
#include "cli/store_access.h"
#include "cli/submit_command.h"
#include "serve/server.h"
#include "streaming/streaming.h"
#include "vfs/vfs.h"

#define MAX_QUEUES_FILE MIB

static const char help[] =
    "Usage: faro [-np N] serve --socket PATH [options]\n"
    "\n"
    "Keeps the ranks up, and runs the jobs of 'faro submit' side by side. It prints a line with\n"
    "'ready' once it takes jobs. SIGTERM or Ctrl-C stops it.\n"
    "\n"
    "  --socket PATH     where it listens; default: $FARO_SOCKET\n"
    "  --scheduler NAME  fifo (the default), capacity or fair\n"
    "  --queues FILE     a line for each queue: its name and its share\n"
    "  --web PORT        show the queues, the jobs and the store in a browser\n"
    "  --slots N, --memory SIZE, --scratch DIR, --rank-timeout T,\n"
    "  --store DIR, --allow-stale, --racks N, --topology FILE     as for 'faro run', for all jobs\n"
    "\n"
    "Example:\n"
    "  export FARO_SOCKET=$PWD/faro.sock\n"
    "  faro -np 4 serve --scheduler fair &\n"
    "  faro submit run wordcount books/ counts\n";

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

static int parse(struct serve_options *options, char *const *arguments, struct error *error)
{
    const struct text_option own[] = {{"--socket", &options->socket},
                                      {"--scheduler", &options->scheduler},
                                      {"--queues", &options->queues_file},
                                      {0}};
    for (char *const *next = arguments; *next; next++) {
        int taken = take_text_option(own, &next, error);
        if (!taken && !is_rank_option(*next) && !asks_for_help(*next))
            return error_set(error, "serve does not take '%s'; a job's options go to 'faro submit'",
                             *next);
        if (taken < 0 || (!taken && run_options_take(&options->ranks, &next, error)))
            return -1;
    }
    if (options->ranks.help)
        return 0;
    if (options->scheduler && !pool_parse_policy(options->scheduler, &options->policy))
        return error_set(error, "--scheduler takes fifo, capacity or fair, not '%s'",
                         options->scheduler);
    bool failed = choose_socket(&options->socket, error) || read_queues(options, error) ||
                  run_options_finish(&options->ranks, "/", error);
    if (failed)
        return -1;
    struct store_settings *store = &options->ranks.settings.store;
    store->stays_open = store->may_be_made = true;
    store->socket_path = options->store_socket = store_socket_of_server(options->socket);
    return store->socket_path ? 0 : error_no_memory(error);
}

int serve_command(const struct invocation *invocation, char **arguments)
{
    static struct serve_options options;
    struct console console = {0};
    struct error error;
    int status;
    job_kind_register(&streaming_kind);
    if (parse(&options, arguments, &error))
        status = refuse_usage(&error);
    else if (options.ranks.help)
        status = say_help(help);
    else
        status = run_with_web(
            invocation, &options.ranks,
            (struct web_site){.socket = options.socket,
                              .scheduler = options.scheduler ? options.scheduler : "fifo",
                              .queues = &options.queues},
            &console, server_program(options.socket, options.policy, &options.queues));
    run_options_free(&options.ranks);
    free(options.store_socket);
    return status;
}
