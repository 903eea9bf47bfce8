#include "cli/invocation.h"

#include "launch/launcher.h"
#include "net/world.h"
#include "rank/rank.h"
#include "report/bulletin.h"
#include "report/summary.h"
#include "shell/spread_copy.h"

#include <sys/ioctl.h>
#include <unistd.h>

int invoke(const struct command *command, const struct invocation *invocation, char *const *words)
{
    struct arguments arguments;
    struct buffer help = {0};
    struct error error;
    int status;
    if (arguments_scan(&arguments, command->syntax, words, &error)) {
        status = refuse_usage_of(command, &error);
    } else if (command->syntax->usage && argument_is_given(&arguments, HELP)) {
        syntax_describe(command->syntax, &help);
        status = say_once(stdout, &help, STATUS_SUCCEEDED);
    } else {
        struct invocation own = *invocation;
        own.own_words = words;
        status = command->run(&own, &arguments);
    }
    arguments_free(&arguments);
    return status;
}

size_t count_leading_words(const struct invocation *invocation)
{
    size_t all = 0, own = 0;
    while (invocation->words[all])
        all++;
    while (invocation->own_words[own])
        own++;
    return all - own;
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
    return refuse_usage_of(&(struct command){.name = ""}, error);
}

int refuse_usage_of(const struct command *command, const struct error *error)
{
    struct buffer text = {0};
    buffer_printf(&text, "faro: %s\nTry 'faro %s%s--help'.\n", error->message, command->name,
                  *command->name ? " " : "");
    return say_once(stderr, &text, command->usage_status ? command->usage_status : STATUS_USAGE);
}

void print_versioned(json_t *fields)
{
    json_t *versioned = json_pack("{si}", "version", SUMMARY_VERSION);
    json_object_update(versioned, fields);
    json_dumpf(versioned, stdout, JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(versioned);
}

int terminal_columns(void)
{
    struct winsize size;
    const char *terminal = getenv("TERM");
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) || (terminal && !strcmp(terminal, "dumb")))
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

int run_program(const struct invocation *invocation, struct settings *settings,
                struct console *console, struct program *program)
{
    console->settings = program->settings = settings;
    console->columns = invocation->relayed ? invocation->launch.columns : terminal_columns();
    console_init(console);
    if (console->bulletin)
        bulletin_attach(console);
    program->observer = &console->observer;
    program->serve_remote_call = serve_copy_batch;
    if (invocation->placement.ranks)
        return launch_ranks(invocation->placement, invocation->words, console);
    if (!invocation->relayed)
        return rank_run(program);
    settings->launch_id = invocation->launch.id;
    settings->launch_time = invocation->launch.time;
    settings->restarted = invocation->launch.restarts > 0;
    settings->offered_recovery = invocation->launch.offered;
    relay_console(console);
    rank_run(program);
    /* The launcher has the status already, and mpirun would only make a fuss. */
    return STATUS_SUCCEEDED;
}
