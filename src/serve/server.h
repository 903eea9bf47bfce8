/* The program of faro serve: the leader takes jobs on a Unix socket, and runs them side by side. */
#ifndef FARO_SERVE_SERVER_H
#define FARO_SERVE_SERVER_H

#include "rank/program.h"
#include "serve/session.h"

/* The path and the queues are borrowed. The program's observer must be a console's. NULL if memory
 * ran out. */
struct program *server_create(const char *socket_path, enum pool_policy policy,
                              const struct queues *queues);
/* Before it runs: makes it that session's, whose socket it must have. The session is borrowed. */
void server_devote(struct program *server, const struct session *session);
/* Before it runs: takes the ledger that the launcher has kept. False if memory ran out. */
bool server_restore(struct program *server, faro_bytes ledger);
/* NULL is fine. */
void server_destroy(struct program *server);

#endif
