/* The ways in which faro sql runs. One query for -o is an ordinary job. For all else, the ranks are
 * a session, as for a Python script, or a server, and a client gives them one job after another. */
#ifndef FARO_CLI_SQL_RUNNING_H
#define FARO_CLI_SQL_RUNNING_H

#include "cli/invocation.h"
#include "cli/sql/request.h"

/* Takes one whose options are read. Returns the exit status. */
int run_sql(const struct invocation *invocation, struct sql_request *request);

#endif
