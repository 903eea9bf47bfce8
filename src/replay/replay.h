/* --replay: one attempt runs in the very process that the user started, where a debugger has it.
 *
 * That process only serves as an executor, for that one attempt. A second one, the preparer, is
 * started by the same command line, so that valgrind lets go of it. It stands in for both the rank
 * and the master: it has the job planned, has ordinary executors make the attempt's input, and
 * tells how the attempt ended. It keeps no log, and all that is written goes into a directory in
 * scratch, which it removes however the first process ends. */
#ifndef FARO_REPLAY_REPLAY_H
#define FARO_REPLAY_REPLAY_H

#include "graph/settings.h"
#include "graph/task_name.h"

/* All borrowed. */
struct replay_request {
    const struct settings *settings;
    struct task_name task;
    const char *store_socket; /* where a server takes the store's clients, or NULL */
    char *const *words;       /* the command line, after the program's name */
};

bool replay_is_preparer(void);
/* As either of the two processes. Returns the exit status. */
int replay_run(const struct replay_request *request);

#endif
