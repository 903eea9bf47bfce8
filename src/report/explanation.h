/* What --explain prints: the transcripts of a job's tasks, sorted into steps. */
#ifndef FARO_REPORT_EXPLANATION_H
#define FARO_REPORT_EXPLANATION_H

#include "history/job_state.h"

/* Appends nothing if no task left a transcript. */
void explanation_as_text(const struct job_state *job, struct buffer *to);

#endif
