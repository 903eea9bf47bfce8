/* Finds out which hosts are left after mpirun has lost a job,
 * since it cannot start on a dead one. */
#ifndef FARO_LAUNCH_ROLL_CALL_H
#define FARO_LAUNCH_ROLL_CALL_H

#include "launch/mpirun.h"

/* What came of one mpirun on one host. */
struct host_reply {
    const char *entry; /* NAME or NAME:SLOTS */
    struct buffer output, errors;
    bool in_time;
};

/* What to run on each host, and whether its reply makes it present. */
struct roll_question {
    char *const *arguments;
    bool (*is_present)(void *context, struct host_reply *reply);
    void *context;
    /* Optional: the reply so far shows that waiting is of no use. */
    bool (*is_hopeless)(const struct host_reply *reply);
};

/* Starts zeroed, but for the question; its holder frees it. */
struct roll_call {
    const struct roll_question *question; /* NULL asks only whether this program starts */
    struct buffer present, absent;        /* lists as --hosts takes them */
};

/* Calls the hosts of --hosts, or else of the Slurm job. If some answer within `patience` and some
 * do not, it returns true, and the placement becomes the first ones' share,
 * borrowed from `call`. */
bool roll_call_take(struct roll_call *call, struct placement *placement, int64_t patience);
void roll_call_free(struct roll_call *call);

#endif
