/* What a command is, and what all commands do alike: they are scanned, explained and refused here,
 * and may run a program on ranks. */
#ifndef FARO_CLI_INVOCATION_H
#define FARO_CLI_INVOCATION_H

#include "launch/mpirun.h"
#include "launch/relay.h"
#include "options/arguments.h"

#include <jansson.h>

struct program;

struct invocation {
    struct placement placement; /* from -np and --hosts */
    char **words;               /* the command and what follows it, which a rank is to be given */
    char *const *own_words;     /* the last of those: what follows the innermost command's name */
    bool is_users_program;
    const char *job; /* such a program's only one, if "run JOB" was left out */
    bool relayed;    /* a launcher started this rank, and `launch` is set */
    struct launch launch;
    const struct submit_options *submission; /* if the job is for a server */
};

struct command {
    const char *name, *summary;
    const struct syntax *syntax; /* without a usage, the command answers --help itself */
    /* Returns the exit status. */
    int (*run)(const struct invocation *invocation, const struct arguments *arguments);
    int usage_status; /* where Hadoop's is not the usual one */
};

/* Rows for a command's table of options. */
#define HELP "-help"
/* clang-format off */
#define HELP_OPTION {HELP, .type = OPTION_FLAG, .alias = "-h"}
#define MISPLACED_OPTION(name) \
    {name, .type = OPTION_FLAG, .refusal = "goes before the command, as in: faro -np 4 run ..."}
/* clang-format on */

/* Scans the words after the command's name, and runs it. Returns the exit status. */
int invoke(const struct command *command, const struct invocation *invocation, char *const *words);
/* Those of `words` that come before `own_words`. */
size_t count_leading_words(const struct invocation *invocation);

/* Every rank reads the same command line, and the first speaks for all. These return the status
 * that this rank is to exit with. The first frees the text. */
int say_once(FILE *stream, struct buffer *text, int status);
int refuse_usage(const struct error *error);
int refuse_usage_of(const struct command *command, const struct error *error);

/* Prints an object on stdout, with the "version" that all of Faro's JSON has. */
void print_versioned(json_t *fields);
/* Of stderr, or 0 if that is no terminal. */
int terminal_columns(void);

/* Runs a program as a rank, or launches the ranks that do. It completes the other three. */
int run_program(const struct invocation *invocation, struct settings *settings,
                struct console *console, struct program *program);

#endif
