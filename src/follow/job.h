/* The job that a follower runs: what it reads and makes, and how it is known from another. */
#ifndef FARO_FOLLOW_JOB_H
#define FARO_FOLLOW_JOB_H

#include "graph/job_spec.h"

enum follow_result {
    RESULT_TOTALS, /* of reducers that go on from their state, in a keyed table */
    RESULT_ROWS,   /* of maps, added to a keyed table */
    RESULT_PARTS,  /* of maps, added to a directory */
};

/* Starts zeroed. It borrows the request, and its holder frees it, also after an error. */
struct followed_job_code {
    const struct job_request *request;
    struct buffer library; /* built once, if the job is a file */
    enum follow_result result;
    const struct input_format *format;
    struct params reading;  /* the request's, with the job's defaults for its input */
    struct params of_batch; /* what all its batches have */
    json_t *identity;       /* as docs/formats.md has it */
    bool is_slow;           /* it starts other programs, or is interpreted */
};

/* Refuses what no follower can run. Whether reducers can go on is for planning to say. */
int followed_job_load(struct followed_job_code *job, const struct job_request *request,
                      struct error *error);
/* Refuses a job whose scripts have been edited since. */
int followed_job_check_code(const struct followed_job_code *job, struct error *error);
/* Appends the first difference from an earlier identity, if there is any. */
void followed_job_compare(const struct followed_job_code *job, json_t *earlier,
                          struct buffer *difference);
void followed_job_unload(struct followed_job_code *job);

#endif
