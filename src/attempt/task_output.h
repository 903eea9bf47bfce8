/* Where the last phase of a job emits: into a part file or, in a step of a chain, into the rank's
 * run store. Errors go to the task. */
#ifndef FARO_ATTEMPT_TASK_OUTPUT_H
#define FARO_ATTEMPT_TASK_OUTPUT_H

#include "api/output/part_writer.h"
#include "attempt/attempt.h"

/* Starts zeroed. */
struct task_output {
    struct record_sink kept;
    struct attempt_runner *runner; /* if it is kept */
    const struct task_spec *spec;
    uint64_t digest, size;
    struct part_writer part;
};

/* The caller closes it, also after an error. */
int task_output_open(struct task_output *output, struct attempt_runner *runner,
                     const struct task_spec *spec);
/* `status` is the attempt's so far, and comes back unless closing fails. */
int task_output_close(struct task_output *output, int status, struct task_result *result);

/* Makes what the runner's writer has written the attempt's output, unless `status` is a failure,
 * and frees the writer. */
int hand_over_runs(struct attempt_runner *runner, int status);

#endif
