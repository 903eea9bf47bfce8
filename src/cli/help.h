/* The texts of --help. Each function appends to the buffer. */
#ifndef FARO_CLI_HELP_H
#define FARO_CLI_HELP_H

#include "base/buffer.h"

/* With a job's name, its own help comes first; without, the list of jobs. */
void help_on_run(const char *job, struct buffer *to);
void help_on_streaming(struct buffer *to);
/* On one line. */
void list_job_names(struct buffer *to);

#endif
