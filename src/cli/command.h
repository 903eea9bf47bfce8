/* The command line, from its first argument. */
#ifndef FARO_CLI_COMMAND_H
#define FARO_CLI_COMMAND_H

#include <stdbool.h>

/* Returns the process's exit status. A user's own program differs from faro in that its only job
 * need not be named, and its code is checked on --resume. */
int run_command_line(char **words, bool is_users_program);

#endif
