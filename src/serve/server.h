/* The program of faro serve: the leader takes jobs on a Unix socket, and runs them side by side. */
#ifndef FARO_SERVE_SERVER_H
#define FARO_SERVE_SERVER_H

#include "rank/program.h"

/* The path and the queues are borrowed. The program's observer must be a console's. */
struct program *server_program(const char *socket_path, enum pool_policy policy,
                               const struct queues *queues);

#endif
