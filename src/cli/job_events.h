/* For a client that runs one job after another on a server, and tells the user of them in its own
 * words. It gets each job's progress and ending as events. */
#ifndef FARO_CLI_JOB_EVENTS_H
#define FARO_CLI_JOB_EVENTS_H

#include "cli/server_client.h"

/* Its holder zeroes it, sets what it says, and frees it. */
struct job_events {
    struct console lines; /* first, so that it leads back here */

    /* Set by the holder. */
    struct console *shown; /* initialised */
    bool logs_progress;    /* also where stderr is no terminal */
    /* Optional. It sees each event first, and gives true if that is not to be shown. */
    bool (*intercept)(void *context, json_t *event);
    void *context;

    int64_t began;
    json_t *summary, *ending; /* the first is part of the second; NULL if the job was refused */
    struct buffer refusal;
};

/* Runs the job to its end, and gives its exit status, or -1 if the server could not be asked.
 * Unless that is 0, the error says why. */
int job_events_run(struct job_events *events, const struct submit_options *submit,
                   const struct run_options *options, struct error *error);
void job_events_free(struct job_events *events);

#endif
