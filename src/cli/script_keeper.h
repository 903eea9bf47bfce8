/* The process that runs a script for faro run. It holds the session's FIFO, starts the script once
 * the server is ready on this host, and leaves its exit status for the server. */
#ifndef FARO_CLI_SCRIPT_KEEPER_H
#define FARO_CLI_SCRIPT_KEEPER_H

#include "base/word_list.h"
#include "serve/session.h"

#include <sys/types.h>

/* Makes the session, and forks. Call it before MPI starts. With `relays`, what the script prints
 * goes to a launcher. The script is killed if this process dies. */
pid_t script_keeper_start(struct session *session, const struct word_list *command, bool relays,
                          struct error *error);
/* Tells a script that is still running to stop, and waits for it, though not for long. */
void script_keeper_end(pid_t keeper);

/* Replaces this process by the script, or says why not and returns an exit status. */
int become_script(const struct word_list *command, const char *socket, bool was_restarted);

#endif
