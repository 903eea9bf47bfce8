/* What a command writes to stderr: counters and status for the job, and the rest for its user. */
#ifndef FARO_STREAMING_PROCESS_REPORTER_H
#define FARO_STREAMING_PROCESS_REPORTER_H

#include "base/buffer.h"

/* A reporter:status: line replaces `status`. Other text goes to this process's stdout, which the
 * rank keeps the end of. */
void reporter_take_line(faro_task *task, faro_bytes line, struct buffer *status);

#endif
