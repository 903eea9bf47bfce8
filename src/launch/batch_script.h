/* The Slurm batch script that runs one command of Faro's. */
#ifndef FARO_LAUNCH_BATCH_SCRIPT_H
#define FARO_LAUNCH_BATCH_SCRIPT_H

#include "base/buffer.h"

/* All is borrowed. The lists end with NULL. */
struct batch_job {
    char *const *slurm_options; /* without line breaks */
    const char *program;
    const char *recovery; /* for --recovery, or NULL */
    char *const *command;
    bool resumes;           /* the command is a job, which takes --resume */
    bool is_endless;        /* so it is requeued any number of times */
    bool names_its_run;     /* by --run-id, so that a requeue is not taken for a new run */
    const char *checkpoint; /* to be given to it once it has been requeued, or NULL */
};

void batch_script_write(const struct batch_job *job, struct buffer *to);

#endif
