/* Messages between a rank and one of its executors, over a stream socket. On a blocking socket the
 * calls wait; on a non-blocking one they do what they can. */
#ifndef FARO_EXECUTOR_CHANNEL_H
#define FARO_EXECUTOR_CHANNEL_H

#include "base/wire.h"

enum channel_message {
    /* To the executor. */
    CHANNEL_SETUP,    /* rank, slot, memory, whether there is a store, scratch directory */
    CHANNEL_PLAN,     /* a directory, a job_request */
    CHANNEL_JOB,      /* a directory and a job_spec, for the tasks that follow */
    CHANNEL_TASK,     /* a task_spec, and a reducer's segments */
    CHANNEL_GRANTED,  /* an extent, and why not if it is empty */
    CHANNEL_ANSWER,   /* to a driver's question */
                      /* To the rank. */
    CHANNEL_GRANT,    /* a size */
    CHANNEL_TRIM,     /* the unused size of the latest grant */
    CHANNEL_QUESTION, /* a driver's, for its master */
    CHANNEL_NOTICE,   /* the same, but it waits for no answer */
    CHANNEL_RESULT,   /* a task_result, then a map's segments or the job_plan */
};

/* Owns the descriptor. */
struct channel {
    int fd;
    struct buffer incoming, outgoing;
    size_t taken, sent;
    uint64_t limit; /* a longer message is refused with errno EMSGSIZE; 0 for none */
};

void channel_close(struct channel *channel);

/* These return -1 once the other end is gone or memory has run out. */
int channel_send(struct channel *channel, unsigned type, const struct buffer *body);
int channel_flush(struct channel *channel);
/* 1 with a message, which is valid until the next call, or 0 if none is complete yet. */
int channel_receive(struct channel *channel, unsigned *type, struct wire *body);

#endif
