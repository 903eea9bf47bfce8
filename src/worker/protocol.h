/* What the leader and the workers say to each other. A message is its type, the sender's term, and
 * the fields given here; one about a job has the job's tag before them. Messages of another term
 * are ignored, except for a LEAD of a later one. */
#ifndef FARO_WORKER_PROTOCOL_H
#define FARO_WORKER_PROTOCOL_H

#include "base/wire.h"

/* The topics of the links. Each job's exchanges have theirs from TOPIC_JOBS on. */
enum { TOPIC_RANKS, TOPIC_STORE, TOPIC_JOBS };

/* A job keeps its number under every master, and each master has an epoch of its own. */
struct job_tag {
    uint64_t number;
    uint32_t epoch;
};

/* A step's output is held under the number after its own. */
#define KEPT_SHARE(step_number) ((step_number) + 1)

enum message_type {
    /* From the leader. */
    ORDER_LEAD,      /* the lost ranks: I lead now; stop what you are doing, and join */
    ORDER_RANK_LOST, /* a rank */
    ORDER_FAULT,     /* a fault's action and amount */
    ORDER_SHUTDOWN,  /* the exit status, and whether every rank is there to leave together */
    ORDER_PROGRAM,   /* whatever the program has to tell its standbys */

    /* From a job's master, which runs on the leader. */
    ORDER_PLAN,      /* job_conditions, a directory, a job_request; only to its own rank */
    ORDER_JOB,       /* job_conditions, the exchange's name, a directory, a job_spec */
    ORDER_LAUNCH,    /* a task_spec */
    ORDER_KILL,      /* an attempt */
    ORDER_ACCEPT,    /* an attempt, and whether it is an offer */
    ORDER_FORGET,    /* a map */
    ORDER_REFETCH,   /* nothing */
    ORDER_MAPS_DONE, /* nothing */
    ORDER_KEEP,      /* the number of parts: make a share that holds a step's output */
    ORDER_ANSWER,    /* for the job's driver */
    ORDER_FETCH,     /* a share, a part and its holder: answer the driver with that part */
    ORDER_CLOSE,     /* nothing: drop all that belongs to the job */

    /* To the leader. */
    REPORT_JOIN,        /* slots, memory, why it cannot work or "", then for each job that it knows:
                         * the number and, as bytes, a layout and its maps' digests */
    REPORT_BEAT,        /* for each attempt: its job's tag, its id, millionths done, whether it has
                         * its input */
    REPORT_UNREACHABLE, /* a rank */
    REPORT_STOP,        /* nothing: a signal has asked the ranks to stop */
    REPORT_PROGRAM,     /* whatever the program has to tell its leader */

    /* To a job's master. */
    REPORT_PLANNED,  /* what was printed, a task_result, a job_plan */
    REPORT_QUESTION, /* what the driver printed, and its question */
    REPORT_RESULT,   /* an attempt, what it printed, its attempt_facts, a task_result */

    /* To any rank, only to see that it replies. */
    MESSAGE_PING,
};

#define PROGRESS_SCALE 1000000

static inline void job_tag_encode(struct job_tag tag, struct buffer *to)
{
    wire_put(to, tag.number);
    wire_put(to, tag.epoch);
}

static inline struct job_tag job_tag_decode(struct wire *from)
{
    uint64_t number = wire_get(from);
    return (struct job_tag){number, (uint32_t)wire_get(from)};
}

#endif
