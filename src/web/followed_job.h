/* A job's live page. Its command or its server says how it stands and which launch it is, and a log
 * counts only if it has that launch: the output may be gone, or another job's.
 *
 * What they say is the job's `record`, with the fields of a server's REQUEST_DETAILS. */
#ifndef FARO_WEB_FOLLOWED_JOB_H
#define FARO_WEB_FOLLOWED_JOB_H

#include "report/page.h"
#include "report/profile.h"

/* Kept between requests, so that only a log's new lines are read. It starts zeroed, and its holder
 * frees it. */
struct followed_job {
    struct profile profile;
    /* The last time that its log was looked for: */
    bool is_absent;
    struct error trouble; /* why it could not be read; or empty */
};

/* Forgets any other job that it has followed. */
void followed_job_choose(struct followed_job *job, const json_t *record);
/* For an output in the store, this thread must have a client. */
void followed_job_read_on(struct followed_job *job, const json_t *record);
/* As job_page. `is_final` tells the page that it need not ask again. */
int followed_job_page(struct followed_job *job, const json_t *record, bool is_final,
                      struct buffer *data, struct page *page, struct error *error);
void followed_job_free(struct followed_job *job);

bool record_has_ending(const json_t *record);

#endif
