/* A step as a rank that works on it sees it. An attempt waits here until its input has been
 * gathered and an executor is free; when it ends, its output goes to a holding and its result to
 * the master. */
#ifndef FARO_WORKER_ATTEMPTS_H
#define FARO_WORKER_ATTEMPTS_H

#include "graph/job_spec.h"
#include "worker/holdings.h"

struct waiting_attempt {
    struct buffer order;
    struct task_spec spec; /* points into the order */
    int64_t waits_since;   /* for its input, or 0 */
};

/* It belongs to the worker. */
struct worker_step {
    struct slot_job work;
    struct worker *worker;
    struct step_tag tag;
    struct buffer encoded_spec; /* empty while the job is only being planned */
    struct job_spec spec;
    ARRAY(struct waiting_attempt) waiting;
    struct partition_place for_driver; /* of step 0 if it wants none */
};

/* NULL if memory ran out. */
struct worker_step *worker_step_create(struct worker *worker, struct step_tag tag);
/* Kills its attempts. */
void worker_step_destroy(struct worker_step *step);

void attempt_queue(struct worker_step *step, faro_bytes task_spec);
/* Also drops any output of the attempt's that is not served yet. */
void attempt_kill(struct worker_step *step, struct attempt_id attempt);
/* True if anything started. */
bool attempts_start(struct worker_step *step);

#endif
