/* The statements that change a warehouse: CREATE, INSERT and DROP. */
#ifndef FARO_CLI_SQL_CHANGES_H
#define FARO_CLI_SQL_CHANGES_H

#include "cli/sql/client.h"

/* The catalogue has its names at hand. */
int run_change(struct sql_client *client, const struct statement *statement, struct error *error);

#endif
