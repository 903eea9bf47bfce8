/* The driver's part of the job API: its data, and what it sets for the jobs that follow. An engine
 * runs those jobs: the master for a chain (chain.h), or the ranks of a program that embeds Faro.
 *
 * Steps are numbered from 1, in the order of the driver's calls. */
#ifndef FARO_PLAN_DRIVER_H
#define FARO_PLAN_DRIVER_H

#include "plan/job_to_plan.h"

#define MAX_UNION 1000

/* It belongs to its driver. */
struct faro_data {
    struct driver *driver;
    ARRAY(faro_data *) members; /* of a union, those that it is made of; of any other, itself */

    struct dataset dataset;
    bool is_running; /* as far as the driver knows; until then it has no sizes or counters */
    struct counters *counters; /* or NULL */

    /* The engine's, which frees them. Either may be NULL. */
    faro_values *records;
    struct held_data *held;
};

/* Errors fail the driver's task. */
struct driver_engine {
    /* It is called after a failure too, since other ranks may have yet to hear of that. */
    faro_data *(*start)(struct driver *driver, const char *job, faro_data *input, bool waits);
    void (*wait)(faro_data *running);
    int (*finish)(struct driver *driver, const char *job, faro_data *input);
    faro_values *(*read)(faro_data *data);
    void (*release)(faro_data *data);
};

/* Its maker sets the engine and the chain, and begins the task with the spec. */
struct driver {
    faro_task task; /* first, so that the API finds the rest */
    const struct driver_engine *engine;
    const struct job_to_plan *chain; /* what all its jobs have in common */
    struct job_spec spec;            /* for its parameters */
    struct buffer shared, notes;
    uint32_t own_arguments; /* numbers that it has given to files beyond the command's */
    faro_data *broadcast;
    ARRAY(faro_data *) data;
    uint32_t steps;
    bool has_finished;
};

/* Ends the task too. */
void driver_free(struct driver *driver);
/* Fails the task, and returns NULL. */
void *driver_lacks_memory(struct driver *driver);

/* For what the next step leaves. NULL after failing the task. */
faro_data *driver_add_output(struct driver *driver, const faro_job *job);
void data_forget_counters(faro_data *data);
/* For the jobs that make it. False if there is no data, or the driver has failed. */
bool driver_wait(const faro_data *data);

/* One of a driver's jobs, ready to be planned. The request points into the rest. */
struct driven_job {
    struct job_to_plan request;
    faro_job definition;
    struct params params;
    const struct dataset *datasets[MAX_UNION];
};

/* It waits for the input. The caller frees the parameters, also after an error, which fails the
 * task. */
int driver_describe_job(struct driver *driver, const char *name, const faro_data *input,
                        uint32_t step, struct driven_job *job);

#endif
