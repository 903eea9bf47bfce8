/* Running one statement of any kind. */
#ifndef FARO_CLI_SQL_EXECUTION_H
#define FARO_CLI_SQL_EXECUTION_H

#include "cli/sql/client.h"

/* The last one's result goes to -o, or to Python. */
int run_statement(struct sql_client *client, const struct statement *statement, bool is_last,
                  struct error *error);
/* Before it runs: that nothing is in the way of the files that it is to write for the user. */
int check_output_of(struct sql_client *client, const struct statement *statement, bool is_last,
                    struct error *error);
/* For one that an earlier run has done: only what it has set is set again. */
int pass_over_statement(struct sql_client *client, const struct statement *statement,
                        struct error *error);

#endif
