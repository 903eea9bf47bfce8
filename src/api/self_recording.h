/* A self-recording job reads no splits and writes no parts. Its tasks may be costly, or unfit to
 * run twice, so each records its own result in the output as soon as it has one, and not only when
 * the master hears of its span. Those records, and not the log, say what is left to do: every
 * master has the job planned anew, with a map for each task that is still open. A finishing task
 * then sums the records up in one file, which the master publishes, and gives the verdict. */
#ifndef FARO_API_SELF_RECORDING_H
#define FARO_API_SELF_RECORDING_H

#include "graph/job_spec.h"

/* These two start zeroed, and their holder frees what they hold, also after an error. */

struct open_tasks {
    const char *noun;         /* such as "case" */
    ARRAY(uint32_t) numbers;  /* by which the user knows them, one for each map */
    struct buffer attachment; /* for every executor */
    struct input_plan input;  /* only its notes count */
    /* Other .code needs --resume=force. Other .input matters only once the output is finished. */
    struct fingerprint fingerprint;
};

struct conclusion {
    struct counters counters;
    /* Why the job has failed; empty if it has not. Only its first line goes into the log, so the
     * others may quote the user's data. */
    struct buffer failure;
};

struct self_recording {
    int (*plan)(const struct job_request *request, struct open_tasks *tasks, struct error *error);
    /* Both fail the task on an error. The second follows the last task of a span. */
    int (*run)(faro_task *task);
    int (*end_span)(faro_task *task);
    /* Writes the summary at `path`. With `syncs`, the records must be durable afterwards. */
    int (*conclude)(const struct job_spec *job, const char *path, bool syncs,
                    struct conclusion *conclusion, struct error *error);
};

#endif
