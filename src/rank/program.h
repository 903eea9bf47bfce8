/* What the ranks were started to do, such as one job. Every rank has the same program, and it acts
 * on whichever rank leads. */
#ifndef FARO_RANK_PROGRAM_H
#define FARO_RANK_PROGRAM_H

#include "master/assignment.h"

#include <poll.h>

#define MAX_PROGRAM_FDS 512

struct rank;

/* One without `lead` runs the one job that its settings describe. */
struct program {
    const struct settings *settings; /* for the ranks themselves: slots, memory, timeout */
    struct observer *observer;
    const struct secrets *secrets; /* of that one job */
    /* For the store, as in its setup. */
    int (*serve_remote_call)(struct wire request, struct buffer *reply, struct error *error);

    struct rank *rank; /* set by rank_run */

    /* Any other program has these two. The first is called once its rank leads. The second is
     * called on the leader, after a signal or if a rank cannot work, and leads
     * to rank_end_program. */
    void (*lead)(struct program *program, bool takes_over);
    void (*stop)(struct program *program, enum exit_status status, const char *cause);

    /* The rest is optional. This is asked before a takeover, in a thread that may wait for files:
     * whether a job's log says that this rank was given up. Meanwhile nothing is heard. */
    bool (*is_barred)(struct program *program);
    /* On the leader, in each turn of the loop: what to poll, and the same list afterwards. True if
     * anything happened. */
    size_t (*watch)(struct program *program, struct pollfd *fds);
    bool (*advance)(struct program *program, const struct pollfd *fds);
    /* An ORDER_PROGRAM on any rank, and a REPORT_PROGRAM on the leader. Neither may call
     * rank_control. */
    void (*hear)(struct program *program, struct wire message);
    void (*hear_report)(struct program *program, int peer, struct wire report);

    enum pool_policy policy; /* among its jobs */
    const struct queues *queues;
};

#endif
