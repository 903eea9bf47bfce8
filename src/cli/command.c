#include "cli/command.h"

#include "api/registry.h"
#include "base/units.h"
#include "cli/help.h"
#include "cli/run_command.h"
#include "config.h"
#include "net/world.h"
#include "plan/job_library.h"

#include <fcntl.h>
#include <unistd.h>

#define MAX_RANKS 1000000

#define COMMAND_ROW(name, in_users_program, summary)                                               \
    {#name, name##_command, in_users_program, summary},

static const struct command {
    const char *name;
    int (*run)(const struct invocation *invocation, char **arguments);
    bool in_users_program;
    const char *summary;
} commands[] = {COMMANDS(COMMAND_ROW)};

static bool is_offered(const struct command *command, const struct invocation *invocation)
{
    return command->in_users_program || !invocation->is_users_program;
}

static void describe_program(const struct invocation *invocation, struct buffer *to)
{
    buffer_printf(
        to, "Usage: faro [-np N] [--hosts LIST] COMMAND ...\n"
            "\n"
            "  -np N         start N ranks through mpirun; without it, one rank uses every core\n"
            "  --hosts LIST  the hosts for those ranks, as mpirun's --host takes them\n"
            "  --version     print the version\n"
            "\n"
            "Commands (faro COMMAND --help says more):\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (is_offered(&commands[i], invocation))
            buffer_printf(to, "  %-14s%s\n", commands[i].name, commands[i].summary);
    buffer_printf(to, "\n");
    help_on_run(NULL, to);
}

int say_once(FILE *stream, struct buffer *text, int status)
{
    bool speaks = world_is_first_rank();
    if (speaks)
        fputs(buffer_text(text), stream);
    buffer_free(text);
    return speaks ? status : STATUS_SUCCEEDED;
}

int refuse_usage(const struct error *error)
{
    struct buffer text = {0};
    buffer_printf(&text, "faro: %s\nTry 'faro --help'.\n", error->message);
    return say_once(stderr, &text, STATUS_USAGE);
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

/* Otherwise the next file or socket would take a closed stream's number, and get its text. */
static void fill_closed_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return;
}

int run_command_line(char **arguments, bool is_users_program)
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
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (!strcmp(command, commands[i].name) && is_offered(&commands[i], &invocation))
            return commands[i].run(&invocation, arguments + 1);
    if (is_users_program && registry_main_job(0))
        return parse_and_run_job(&invocation, registry_main_job(0)->name, arguments);
    if (!*arguments || !strcmp(command, "--help") || !strcmp(command, "-h") ||
        !strcmp(command, "help")) {
        describe_program(&invocation, &text);
        return *arguments ? say_once(stdout, &text, STATUS_SUCCEEDED)
                          : say_once(stderr, &text, STATUS_USAGE);
    }
    if (registry_find(command, 0) || is_job_file(command))
        error_set(&error, "unknown command '%s'; to run that job: faro run %s ...", command,
                  command);
    else if (!strcmp(command, "jar") || !strcmp(command, "-input"))
        error_set(&error,
                  "unknown command '%s'; Faro runs no Java, but for Hadoop Streaming, write "
                  "faro streaming -input ...",
                  command);
    else if (!strcmp(command, "dfs"))
        error_set(&error, "unknown command 'dfs'; write faro fs ...");
    else if (*command == '-')
        error_set(&error, "unknown option %s; a job's options go after 'run'", command);
    else
        error_set(&error, "unknown command '%s'", command);
    return refuse_usage(&error);
}

int faro_main(int argc, char **argv)
{
    return run_command_line(argv + (argc > 0), true);
}
