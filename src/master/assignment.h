/* A job that a program gives the leader to run. */
#ifndef FARO_MASTER_ASSIGNMENT_H
#define FARO_MASTER_ASSIGNMENT_H

#include "history/secrets.h"
#include "master/observer.h"
#include "sched/pool.h"

/* All of it is borrowed until on_end. */
struct assignment {
    uint64_t number; /* from 1; the same under every leader */
    const struct settings *settings;
    const struct secrets *secrets; /* which no line of its log may show */
    struct observer *observer;
    uint64_t launch_id; /* names the command, in the job's log */
    int64_t launch_time;
    int64_t admitted_at; /* when a server took it from its queue; 0 without a server */
    bool recovering;     /* an earlier master of this command may have begun it */

    struct pool_terms terms;
    const char *directory; /* its code's working directory, or "" for the rank's */
    uint64_t family;       /* executors are reused only among jobs that agree in this */
    uint32_t umask;        /* for the output's directories, on top of the rank's own */

    /* It is for this to tell the observer. It must not call control_step. */
    void (*on_end)(void *context, const struct job_ending *ending);
    void *context;
};

#endif
