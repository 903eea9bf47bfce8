/* The directory and the environment in which an attempt's commands run, and their processes. */
#ifndef FARO_STREAMING_PROCESS_WORKPLACE_H
#define FARO_STREAMING_PROCESS_WORKPLACE_H

#include "streaming/files/program.h"
#include "streaming/process/children.h"

/* Starts zeroed. Its holder frees it, also after an error. */
struct workplace {
    bool ready;
    bool gave_up_processes; /* that held a command's pipes, which may be the death of them */
    struct buffer directory, output_directory;
    struct word_list environment;
    struct children children;
};

/* Does nothing the second time. Errors go to the task. */
int workplace_prepare(struct workplace *workplace, faro_task *task);
/* Once the commands have ended: ends what they left running, and adds their side files to the
 * task's output. */
int workplace_collect(struct workplace *workplace, faro_task *task);
/* Kills any process that is still left. */
void workplace_free(struct workplace *workplace);

/* For the summary of a job in which processes had to be killed; otherwise NULL. */
const char *workplace_note(const struct counters *totals);

#endif
