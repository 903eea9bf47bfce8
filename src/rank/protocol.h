/* What masters and workers say to each other. A message is its type, the sender's epoch, and the
 * fields given here. Messages of another epoch are ignored, except for a LEAD of a later one. */
#ifndef FARO_RANK_PROTOCOL_H
#define FARO_RANK_PROTOCOL_H

enum message_type {
    /* From the master. */
    ORDER_LEAD,      /* the lost ranks: I lead now; stop what you are doing, and join */
    ORDER_PLAN,      /* a job_request; only to its own rank */
    ORDER_JOB,       /* a job_spec */
    ORDER_LAUNCH,    /* a task_spec */
    ORDER_KILL,      /* an attempt */
    ORDER_ACCEPT,    /* an attempt, and whether it is an offer */
    ORDER_FORGET,    /* a map */
    ORDER_REFETCH,   /* nothing */
    ORDER_MAPS_DONE, /* nothing */
    ORDER_RANK_LOST, /* a rank */
    ORDER_FAULT,     /* a fault's action and amount */
    ORDER_SHUTDOWN,  /* the exit status, and whether every rank is there to leave together */

    /* To the master. */
    REPORT_JOIN,        /* slots, memory, why it cannot work or "", a layout, its maps' digests */
    REPORT_PLANNED,     /* what was printed, a task_result, a job_plan */
    REPORT_BEAT,        /* for each attempt: its id, millionths done, whether it has its input */
    REPORT_RESULT,      /* an attempt, what it printed, a task_result */
    REPORT_UNREACHABLE, /* a rank */
    REPORT_STOP,        /* nothing: a signal has asked the job to stop */

    /* To any rank, only to see that it replies. */
    MESSAGE_PING,
};

#define PROGRESS_SCALE 1000000

#endif
