/* Has DuckDB parse the queries of statements, and run none of them. */
#ifndef FARO_CLI_SQL_SYNTAX_H
#define FARO_CLI_SQL_SYNTAX_H

#include "cli/sql/client.h"

/* Fails at the first mistake. Then `place` is that within its statement's text, or else NULL. */
int check_syntax(struct sql_client *client, const struct statement *statements, size_t count,
                 const char **place, struct error *error);
/* After a statement has failed, perhaps in SQL that was made from its own: if a syntax error is the
 * cause, this words the error anew, and gives the place. Otherwise NULL. */
const char *find_syntax_error(struct sql_client *client, const struct statement *statement,
                              struct error *error);

#endif
