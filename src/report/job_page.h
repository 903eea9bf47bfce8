/* The report on a job. */
#ifndef FARO_REPORT_JOB_PAGE_H
#define FARO_REPORT_JOB_PAGE_H

#include "report/page.h"
#include "report/profile.h"

/* Fills in a page that has no data yet. */
void job_page_begin(struct page *page);
/* Appends the page's data to an empty buffer, and fills in the page, which borrows from both. */
int job_page(const struct profile *profile, const char *output, struct buffer *data,
             struct page *page, struct error *error);

#endif
