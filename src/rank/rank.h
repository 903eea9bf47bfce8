/* One rank: an event loop that never waits for a disk or a peer. It turns messages, the time and
 * the results of file actions into events for its control, and carries out the actions that come
 * back. It always works, and one rank at a time also leads. */
#ifndef FARO_RANK_RANK_H
#define FARO_RANK_RANK_H

#include "rank/program.h"

/* Runs the program as this process's rank, and returns its status, or STATUS_FAILED if this rank
 * dropped out. Call it once, while the process has one thread. It takes over the signals. */
enum exit_status rank_run(struct program *program);

#endif
