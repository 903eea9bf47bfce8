/* Running a job from the command line, for the commands that do so. */
#ifndef FARO_CLI_RUN_COMMAND_H
#define FARO_CLI_RUN_COMMAND_H

#include "cli/commands.h"
#include "cli/options.h"
#include "rank/program.h"
#include "web/web.h"

/* Both return the exit status. `job` is NULL if the first operand names it. */
int parse_and_run_job(const struct invocation *invocation, const char *job, char **arguments);
int run_job(const struct invocation *invocation, struct run_options *options);

/* That it is a built-in job, or looks like a job's file. */
int check_job_name(const char *job, struct error *error);

/* Runs a program as a rank, or launches the ranks that do. It completes the other three. */
int run_program(const struct invocation *invocation, struct settings *settings,
                struct console *console, struct program *program);
/* The same, with the live pages if --web asks for them. */
int run_with_web(const struct invocation *invocation, struct run_options *options,
                 struct web_site site, struct console *console, struct program *program);

/* Of stderr, or 0 if that is no terminal. */
int terminal_columns(void);

#endif
