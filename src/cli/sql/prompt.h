/* Asking for statements at a terminal. */
#ifndef FARO_CLI_SQL_PROMPT_H
#define FARO_CLI_SQL_PROMPT_H

#include "cli/sql/client.h"

/* Returns the exit status. */
int run_prompt(struct sql_client *client);

#endif
