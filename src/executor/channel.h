/* The messages on the channel between a rank and one of its executors. */
#ifndef FARO_EXECUTOR_CHANNEL_H
#define FARO_EXECUTOR_CHANNEL_H

#include "net/channel.h"

enum channel_message {
    /* To the executor. */
    CHANNEL_RUNTIME,  /* the first: as in runtime.h, or empty */
    CHANNEL_SETUP,    /* rank, slot, memory, whether there is a store, scratch directory */
    CHANNEL_JOB,      /* a job_spec, for the tasks that follow */
    CHANNEL_TASK,     /* a task_spec, and the two lists of its task_input */
    CHANNEL_GRANTED,  /* an extent, and why not if it is empty */
    CHANNEL_ANSWER,   /* to a driver's question */
                      /* To the rank. */
    CHANNEL_GRANT,    /* a size */
    CHANNEL_TRIM,     /* the unused size of the latest grant */
    CHANNEL_QUESTION, /* a driver's, for its master */
    CHANNEL_NOTICE,   /* the same, but it waits for no answer */
    CHANNEL_RESULT,   /* a task_result, and the indexes of its output */
};

#endif
