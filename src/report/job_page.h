/* The report on a job. */
#ifndef FARO_REPORT_JOB_PAGE_H
#define FARO_REPORT_JOB_PAGE_H

#include "report/page.h"
#include "report/profile.h"

/* Fills in a page that has no data yet. */
void job_page_begin(struct page *page);
/* Appends the page's data to an empty buffer, and fills in the page, which borrows from both.
 * `overrides` is NULL, or has fields that a live page knows better than the log does. */
int job_page(const struct profile *profile, const char *output, json_t *overrides,
             struct buffer *data, struct page *page, struct error *error);

#endif
