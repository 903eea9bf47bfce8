/* A process that does one check, so that its crash or hang is a finding, and whose words are kept.
 * It does not outlive this one. */
#ifndef FARO_DOCTOR_CHILD_H
#define FARO_DOCTOR_CHILD_H

#include "base/buffer.h"

#include <sys/types.h>

/* Starts zeroed, and is ended also after an error. */
struct child {
    pid_t pid;
    int gate, output_file, error_file;
    /* Set by child_run. The ending is as waitpid gives it. */
    struct buffer output, errors;
    int ending;
    bool timed_out;
};

/* Forks now, since that is unsafe once MPI has started. The child waits for child_run, and then
 * exits with what `work` returns. */
int child_prepare(struct child *child, int (*work)(void *context), void *context,
                  struct error *error);
/* Returns when the child has ended. It is stopped after `patience`, or on a signal to stop. */
void child_run(struct child *child, int64_t patience);
void child_end(struct child *child);

#endif
