/* What the ranks were started to do, such as one job. Every rank has the same program, and it acts
 * on whichever rank leads. */
#ifndef FARO_RANK_PROGRAM_H
#define FARO_RANK_PROGRAM_H

#include "master/observer.h"
#include "sched/pool.h"

#include <poll.h>

#define MAX_PROGRAM_FDS 512

struct rank;

/* All but `lead` and `stop` may be NULL. */
struct program {
    const struct settings *settings; /* for the ranks themselves: slots, memory, timeout */
    struct observer *observer;

    struct rank *rank; /* set by rank_run */

    /* Called on rank 0 at the start, and on a standby whose turn has come. It calls leader_begin,
     * or leaves, or returns how long to wait for another rank that was quicker. */
    int64_t (*lead)(struct program *program, bool takes_over);
    /* On the leader, after a signal or if a rank cannot work. It ends in leader_shut_down. */
    void (*stop)(struct program *program, enum exit_status status, const char *cause);

    /* On the leader, in each turn of the loop: what to poll, and the same list afterwards. True if
     * anything happened. */
    size_t (*watch)(struct program *program, struct pollfd *fds);
    bool (*advance)(struct program *program, const struct pollfd *fds);
    /* An ORDER_PROGRAM on any rank, and a REPORT_PROGRAM on the leader. */
    void (*hear)(struct program *program, struct wire message);
    void (*hear_report)(struct program *program, int peer, struct wire report);

    enum pool_policy policy; /* among its jobs */
    const struct queues *queues;
};

#endif
