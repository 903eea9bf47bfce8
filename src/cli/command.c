#include "cli/command.h"

#include "base/hash.h"
#include "base/units.h"
#include "cli/help.h"
#include "cli/launcher.h"
#include "cli/options.h"
#include "cli/relay.h"
#include "cli/streaming_options.h"
#include "config.h"
#include "net/world.h"
#include "rank/rank.h"
#include "streaming/streaming.h"
#include "task/job_library.h"
#include "task/registry.h"
#include "vfs/vfs.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define MAX_RANKS 1000000

/* Every rank reads the same command line, and the first speaks for all. Frees the text. */
static int say_once(FILE *stream, struct buffer *text, int status)
{
    bool speaks = world_is_first_rank();
    if (speaks)
        fputs(buffer_text(text), stream);
    buffer_free(text);
    return speaks ? status : STATUS_SUCCEEDED;
}

static int refuse_usage(const struct error *error)
{
    struct buffer text = {0};
    buffer_printf(&text, "faro: %s\nTry 'faro --help'.\n", error->message);
    return say_once(stderr, &text, STATUS_USAGE);
}

static int terminal_columns(void)
{
    struct winsize size;
    const char *terminal = getenv("TERM");
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) || (terminal && !strcmp(terminal, "dumb")))
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

/* Takes -np and --hosts off the front of the arguments. */
static int parse_placement(char ***arguments, struct placement *placement, struct error *error)
{
    for (const char *flag;
         (flag = **arguments) && (!strcmp(flag, "-np") || !strcmp(flag, "--hosts"));
         *arguments += 2) {
        const char *value = (*arguments)[1];
        if (!value || !*value || *value == '-')
            return error_set(error, "%s needs a value", flag);
        if (!strcmp(flag, "--hosts"))
            placement->hosts = value;
        else if (!parse_count(value, &placement->ranks) || !placement->ranks ||
                 placement->ranks > MAX_RANKS)
            return error_set(error, "-np takes a number of ranks from 1 to %d, not '%s'", MAX_RANKS,
                             value);
    }
    if (placement->hosts && !placement->ranks)
        return error_set(error, "--hosts needs -np too");
    if (placement->ranks && world_is_launched())
        return error_set(error, "-np starts mpirun itself; under mpirun or srun, leave it out");
    return 0;
}

static int check_job_name(const char *job, struct error *error)
{
    if (is_job_file(job) || registry_find(job, 0))
        return 0;
    struct buffer names = {0};
    list_job_names(&names);
    error_set(error, "there is no job named '%s'; give a file ending in .c or .so, or one of: %s",
              job, buffer_text(&names));
    buffer_free(&names);
    return -1;
}

static uint64_t hash_of_this_program(void)
{
    struct buffer code = {0};
    struct error ignored;
    vfs_read_file("/proc/self/exe", &code, &ignored);
    uint64_t hash = hash_bytes(buffer_bytes(&code));
    buffer_free(&code);
    return hash;
}

struct invocation {
    struct placement placement;
    char **command; /* what a rank is to be given */
    bool is_users_program;
    bool relayed;
    struct launch launch;
};

static int run_job(const struct invocation *invocation, struct run_options *options)
{
    struct settings *settings = &options->settings;
    struct console console = {
        .settings = settings,
        .quiet = options->quiet,
        .json = options->json,
        .columns = invocation->relayed ? invocation->launch.columns : terminal_columns(),
    };
    console_init(&console);
    if (!invocation->relayed && !options->quiet)
        say_once(stderr, &options->warnings, 0);
    if (invocation->placement.ranks)
        return launch_ranks(invocation->placement, invocation->command, &console);

    if (invocation->is_users_program && !is_job_file(settings->request.job))
        settings->request.program = hash_of_this_program();
    if (!invocation->relayed)
        return rank_run(settings, &console.observer);
    settings->launch_id = invocation->launch.id;
    settings->launch_time = invocation->launch.time;
    settings->restarted = invocation->launch.restarts > 0;
    relay_console(&console);
    rank_run(settings, &console.observer);
    /* The launcher has the status already, and mpirun would only make a fuss. */
    return STATUS_SUCCEEDED;
}

static int run(const struct invocation *invocation, const char *job, char **arguments)
{
    struct run_options options = {0};
    struct error error;
    struct buffer help = {0};
    bool refused = run_options_parse(&options, job, arguments, &error);
    job = options.settings.request.job;
    int status;
    if ((job && check_job_name(job, &error)) || refused) {
        status = refuse_usage(&error);
    } else if (options.help || !job) {
        help_on_run(job, &help);
        status = options.help ? say_once(stdout, &help, STATUS_SUCCEEDED)
                              : say_once(stderr, &help, STATUS_USAGE);
    } else {
        status = run_job(invocation, &options);
    }
    run_options_free(&options);
    return status;
}

/* Hadoop Streaming's exit codes: 1 for bad usage too, and 5 for missing input or existing output.
 */
static int stream(const struct invocation *invocation, char **arguments)
{
    struct run_options options = {.settings.status_for_bad_paths = STATUS_STREAMING_PATHS};
    struct error error;
    struct buffer text = {0};
    int status;
    job_kind_register(&streaming_kind);
    if (streaming_options_parse(&options, arguments, &error)) {
        buffer_printf(&text, "faro: %s\nTry 'faro streaming --help'.\n", error.message);
        status = say_once(stderr, &text, STATUS_FAILED);
    } else if (options.help) {
        help_on_streaming(&text);
        status = say_once(stdout, &text, STATUS_SUCCEEDED);
    } else {
        status = run_job(invocation, &options);
    }
    run_options_free(&options);
    return status;
}

/* Otherwise the next file or socket would take a closed stream's number, and get its text. */
static void fill_closed_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return;
}

int run_command(char **arguments, bool is_users_program)
{
    fill_closed_standard_streams();
    struct invocation invocation = {.is_users_program = is_users_program};
    struct buffer text = {0};
    struct error error;
    invocation.relayed = relay_import(&invocation.launch);
    if (invocation.relayed)
        relay_unescape_arguments(arguments);
    if (parse_placement(&arguments, &invocation.placement, &error))
        return refuse_usage(&error);
    invocation.command = arguments;

    const char *command = *arguments ? *arguments : "";
    if (!strcmp(command, "--version")) {
        buffer_printf(&text, "faro " PACKAGE_VERSION "\n");
        return say_once(stdout, &text, STATUS_SUCCEEDED);
    }
    if (!strcmp(command, "run"))
        return run(&invocation, NULL, arguments + 1);
    if (!strcmp(command, "streaming") && !is_users_program)
        return stream(&invocation, arguments + 1);
    if (is_users_program && registry_count() == 1)
        return run(&invocation, registry_job(0)->name, arguments);
    if (!*arguments || !strcmp(command, "--help") || !strcmp(command, "-h") ||
        !strcmp(command, "help")) {
        help_on_program(&text);
        return *arguments ? say_once(stdout, &text, STATUS_SUCCEEDED)
                          : say_once(stderr, &text, STATUS_USAGE);
    }
    if (registry_find(command, 0) || is_job_file(command))
        error_set(&error, "unknown command '%s'; to run that job: faro run %s ...", command,
                  command);
    else if (*command == '-')
        error_set(&error, "unknown option %s; a job's options go after 'run'", command);
    else
        error_set(&error, "unknown command '%s'", command);
    return refuse_usage(&error);
}

int faro_main(int argc, char **argv)
{
    return run_command(argv + (argc > 0), true);
}
