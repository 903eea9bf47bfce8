/* The process that runs a script for faro run, or the client of faro sql. It holds the session's
 * FIFO, starts the script once the server is ready on this host, and leaves its exit status for the
 * server. */
#ifndef FARO_CLI_SCRIPT_KEEPER_H
#define FARO_CLI_SCRIPT_KEEPER_H

#include "serve/session.h"

#include <sys/types.h>

/* It runs in a process of its own, as the client of the server at the socket. */
struct script {
    int (*run)(void *context, const char *socket, bool was_restarted); /* gives the exit status */
    void *context;
    const char *name; /* in messages, after "the" */
};

/* Makes the session, and forks. Call it before MPI starts. With `relays`, what the script prints
 * goes to a launcher. The script is killed if this process dies. */
pid_t script_keeper_start(struct session *session, const struct script *script, bool relays,
                          struct error *error);
/* Tells a script that is still running to stop, and waits for it, though not for long. */
void script_keeper_end(pid_t keeper);

#endif
