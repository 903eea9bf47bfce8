#include "cli/command.h"

#include "api/registry.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "cli/options/run_options.h"
#include "config.h"
#include "net/forwarding.h"
#include "net/guest.h"
#include "net/origin.h"
#include "plan/job_library.h"

#include <fcntl.h>
#include <unistd.h>

#define COMMAND_ADDRESS(name) &name##_command,

static const struct command *const commands[] = {COMMANDS(COMMAND_ADDRESS)};

static const struct option options[] = {
    {"-np", "N", "start N ranks through mpirun; without it, one rank uses every core",
     .type = OPTION_COUNT, .least = 1, .most = 1000000},
    {"--hosts", "LIST", "the hosts for those ranks, as mpirun's --host takes them",
     .type = OPTION_TEXT},
    {"--recovery", "auto|in-place|restart",
     "after losing a rank, go on without it, which takes TCP, or start all again; auto restarts "
     "only on a fabric such as InfiniBand",
     .type = OPTION_CHOICE, .preset = "auto"},
    {"--version", NULL, "print the version", .type = OPTION_FLAG},
    {0},
};

static const struct syntax syntax = {
    .usage = "Usage: faro [-np N] [--hosts LIST] COMMAND ...\n",
    .tables = OPTION_TABLES(options),
    .notes = "Commands (faro COMMAND --help says more):\n",
    .options_lead = true,
    .passes_unknown = true,
};

static size_t count_commands(const struct invocation *invocation)
{
    return invocation->is_users_program ? 1 : COUNT_OF(commands);
}

static void describe_program(const struct invocation *invocation, struct buffer *to)
{
    syntax_describe(&syntax, to);
    for (size_t i = 0; i < count_commands(invocation); i++)
        buffer_printf(to, "  %-14s%s\n", commands[i]->name, commands[i]->summary);
    buffer_printf(to, "\n");
    if (*invocation->words)
        help_on_any_job(to);
    else
        buffer_printf(to, "To begin, try: faro run wordcount README.md counts\n");
}

static int read_placement(const struct arguments *arguments, struct placement *placement,
                          struct error *error)
{
    *placement =
        (struct placement){argument_number(arguments, "-np"), argument_text(arguments, "--hosts"),
                           .recovery = argument_number(arguments, "--recovery")};
    const char *command = *arguments->operands.items;
    if (placement->recovery && !placement->ranks && !(command && !strcmp(command, "sbatch")))
        return error_set(error, "--recovery needs -np too");
    if (placement->hosts && *placement->hosts == '-')
        return error_set(error, "--hosts needs a value");
    if (placement->hosts && !placement->ranks)
        return error_set(error, "--hosts needs -np too");
    if (placement->ranks && origin_find()->kind == ORIGIN_SRUN_WITHOUT_PMIX)
        return error_set(error, "srun started separate copies, and each would start its own ranks; "
                                "run 'faro -np N ...' without srun");
    if (placement->ranks && origin_find()->kind != ORIGIN_NONE)
        return error_set(error, "-np starts mpirun itself; under mpirun or srun, leave it out");
    return 0;
}

/* Otherwise the next file or socket would take a closed stream's number, and get its text. */
static void fill_closed_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return;
}

/* False unless `faro -np` started this very process as a rank. */
static bool hear_from_launcher(struct launch *launch)
{
    if (origin_find()->inherits)
        unsetenv(RELAY_VARIABLE);
    else
        forwarding_unpack();
    return relay_import(launch);
}

static int dispatch(struct invocation *invocation)
{
    const char *command = *invocation->words ? *invocation->words : "";
    struct spelling spelling = {.typed = command};
    struct buffer text = {0};
    struct error error;
    const char *topic = strcmp(command, "help") ? NULL : invocation->words[1];
    for (size_t i = 0; i < count_commands(invocation); i++) {
        if (!strcmp(command, commands[i]->name))
            return invoke(commands[i], invocation, invocation->words + 1);
        if (topic && !strcmp(topic, commands[i]->name))
            return invoke(commands[i], invocation, (char *const[]){"--help", NULL});
        spelling_consider(&spelling, commands[i]->name);
    }
    if (invocation->is_users_program && registry_main_job(0)) {
        invocation->job = registry_main_job(0)->name;
        return invoke(&run_command, invocation, invocation->words);
    }
    if (!*invocation->words || !strcmp(command, "--help") || !strcmp(command, "-h") ||
        !strcmp(command, "help")) {
        describe_program(invocation, &text);
        return *command ? say_once(stdout, &text, STATUS_SUCCEEDED)
                        : say_once(stderr, &text, STATUS_USAGE);
    }
    if (registry_find(command, 0) || is_job_file(command) || is_python_script(command))
        error_set(&error, "unknown command '%s'; to run that job: faro run %s ...", command,
                  command);
    else if (!strcmp(command, "python") || !strcmp(command, "python3"))
        error_set(&error, "unknown command '%s'; scripts run with: faro run SCRIPT.py", command);
    else if (ends_with(command, ".sql"))
        error_set(&error, "unknown command '%s'; SQL runs with: faro sql -f %s", command, command);
    else if (!strcmp(command, "jar") || !strcmp(command, "-input"))
        error_set(&error,
                  "unknown command '%s'; Faro runs no Java, but for Hadoop Streaming, write "
                  "faro streaming -input ...",
                  command);
    else if (!strcmp(command, "dfs"))
        error_set(&error, "unknown command 'dfs'; write faro fs ...");
    else if (!strcmp(command, "-n") || !strcmp(command, "-N"))
        error_set(&error, "unknown option %s; for several ranks, write faro -np N ...", command);
    else if (*command == '-')
        error_set(&error, "unknown option %s; a job's options go after 'run'", command);
    else {
        error_set(&error, "unknown command '%s'", command);
        spelling_suggest(&spelling, &error);
    }
    return refuse_usage(&error);
}

int run_command_line(char **words, bool is_users_program)
{
    fill_closed_standard_streams();
    struct invocation invocation = {.is_users_program = is_users_program};
    struct arguments arguments;
    struct buffer version = {0};
    struct error error;
    int status;
    invocation.relayed = hear_from_launcher(&invocation.launch);
    if (invocation.relayed)
        relay_unescape_arguments(words);
    if (arguments_scan(&arguments, &syntax, words, &error) ||
        read_placement(&arguments, &invocation.placement, &error)) {
        status = refuse_usage(&error);
    } else if (argument_is_given(&arguments, "--version")) {
        buffer_printf(&version, "faro " PACKAGE_VERSION "\n");
        status = say_once(stdout, &version, STATUS_SUCCEEDED);
    } else {
        invocation.words = arguments.operands.items;
        status = dispatch(&invocation);
    }
    arguments_free(&arguments);
    return status;
}

int faro_main(int argc, char **argv)
{
    struct error error;
    if (mpi_was_started()) {
        error_set(&error, "faro_main starts MPI itself, and this program has done so already; "
                          "<faro/mpi.h> runs jobs inside an MPI program");
        return refuse_usage(&error);
    }
    return run_command_line(argv + (argc > 0), true);
}
