/* What a job's tasks note about it in its own directory, and what others note about it elsewhere.
 * Both last through new masters and --resume, but not into a job that starts afresh there. */
#ifndef FARO_COMMIT_JOB_NOTES_H
#define FARO_COMMIT_JOB_NOTES_H

#include "base/buffer.h"

/* For tasks that must agree on a number, which is not 0. The first to propose one for a name has it
 * kept, and all get that one. With a proposal of 0 it only asks, and may get 0. */
int job_agree_on(const char *output, const char *name, uint64_t *number, struct error *error);

/* A *mark* is text by which others can tell later whether the job that now works in that directory
 * has succeeded, or has been removed. One that has failed may still be resumed. */
int job_append_mark(const char *output, struct buffer *mark, struct error *error);
/* True only if it is certain. */
bool marked_job_has_ended(const char *mark);

#endif
