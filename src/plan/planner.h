/* Turns a request into a plan. It runs in an executor,
 * because it loads and calls the job's code. */
#ifndef FARO_PLAN_PLANNER_H
#define FARO_PLAN_PLANNER_H

#include "api/context.h"
#include "plan/sources.h"

/* The executor, as planning needs it. */
struct planning_host {
    struct task_status *status;
    const struct run_store *store;
    /* For a driver. The answer, if one is wanted, is valid until the next. */
    int (*ask)(struct planning_host *host, const struct buffer *question, struct wire *answer);
    struct counters counters; /* a driver's own, which the executor frees */
};

/* Appends an encoded job_plan, given an encoded job_request. For a job with a driver, that is the
 * plan of the chain's last job, once all the others have run. */
int plan_job(faro_bytes encoded, struct planning_host *host, struct buffer *plan,
             struct error *error);

/* All borrowed. */
struct job_to_plan {
    const faro_job *job;
    faro_bytes library, attachment;
    uint64_t program;
    const char *as_named; /* by the user */
    const struct code_files *code;
    struct earlier_plan *earlier; /* a chain's jobs add the files that they list */
    const char *const *inputs;
    size_t input_count;
    uint32_t first_argument;
    const char *output;
    const struct params *params;

    /* In a chain, as in job_spec. */
    const char *driver;
    uint32_t step;
    struct step_input input;
    struct input_plan *parts; /* of a step's output, in place of the inputs; planning takes them */
};

struct input_request input_request_of(const struct job_to_plan *job, const struct params *params);

int plan_loaded_job(const struct job_to_plan *job, struct task_status *status, struct buffer *plan,
                    struct error *error);

/* A request of this name gets no plan:
 * its output's parts are joined, in a file at its one input. */
#define JOINING_JOB "(join)"

#endif
