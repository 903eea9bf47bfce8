/* --explain: an attempt writes down its data at each step, as text for the master to print. It
 * listens to what the job emits, and reads its split and its runs a second time, so the paths that
 * every record takes know nothing of it. */
#ifndef FARO_ATTEMPT_EXPLAIN_H
#define FARO_ATTEMPT_EXPLAIN_H

#include "api/context.h"
#include "api/job_kind.h"
#include "attempt/transcript.h"

struct explanation {
    struct record_sink listener, uncombined_listener;
    faro_task *task;
    struct run_host *host;
    const struct job_kind *packer; /* if records are not as the user knows them, or NULL */
    struct emitter real;           /* where the listener passes records on */
    bool combines;
    struct transcript transcript;
};

/* For planning. Both accept any job that is not to be explained. */
int explain_check_size(const struct job_spec *spec, uint64_t input_bytes, struct error *error);
int explain_check_job(const faro_job *job, const struct params *params, struct error *error);

/* After task_begin. It sets task->explanation if the job asks for one; without that, the functions
 * below do nothing. */
void explain_begin(struct explanation *explanation, faro_task *task, struct run_host *host,
                   uint32_t rank);
/* Appends the transcript, and frees it. */
void explain_end(faro_task *task, struct buffer *to);

void explain_split(faro_task *task, const struct input_format *format, faro_bytes split);
/* Once the task's emitter is set up. */
void explain_listen(faro_task *task);
/* A map's output, and a reducer's input. */
void explain_runs(faro_task *task, const segment_list *segments);
void explain_groups(faro_task *task, const segment_list *segments);

#endif
