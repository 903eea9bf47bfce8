/* The preparer's course: it has the job planned, and answers a driver as a master would, until the
 * step of the requested task is known. */
#ifndef FARO_REPLAY_PREPARATION_H
#define FARO_REPLAY_PREPARATION_H

#include "replay/replay.h"

/* The socket leads to the user's process. Tasks write only within the directory. */
enum exit_status preparation_run(const struct replay_request *request, const char *directory,
                                 int socket);

#endif
