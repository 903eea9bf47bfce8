/* What --help says of jobs. Each function appends to the buffer. */
#ifndef FARO_CLI_HELP_H
#define FARO_CLI_HELP_H

#include "base/buffer.h"

/* A few lines, for someone who has named no job. */
void help_on_first_job(struct buffer *to);
void help_on_any_job(struct buffer *to);
/* A job's file is compiled and loaded into this process. It appends nothing after an error. */
int help_on_job(const char *job, struct buffer *to, struct error *error);
/* On one line. */
void list_job_names(struct buffer *to);

#endif
