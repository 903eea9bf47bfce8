/* Runs the tasks of a step in this process: in an executor, or in a program that embeds Faro. */
#ifndef FARO_EXECUTOR_RUNNER_H
#define FARO_EXECUTOR_RUNNER_H

#include "attempt/attempt.h"

/* For the tasks that follow. The encoded job_spec must be writable, and is borrowed until the
 * runner loads another or is emptied. */
int runner_load_job(struct attempt_runner *runner, faro_bytes spec, struct error *error);
/* Frees all that it keeps of a job. */
void runner_empty(struct attempt_runner *runner);

/* Any task but planning. The error and the counters are left in runner->task, which starts zeroed,
 * until attempt_free. */
int runner_run_task(struct attempt_runner *runner, const struct task_spec *spec,
                    struct task_input *input, struct task_result *result, struct buffer *product);

#endif
