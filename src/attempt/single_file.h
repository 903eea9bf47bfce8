/* Making one file, in the job's format, of the pieces that its tasks have published. */
#ifndef FARO_ATTEMPT_SINGLE_FILE_H
#define FARO_ATTEMPT_SINGLE_FILE_H

#include "attempt/attempt.h"

/* Gives the file's size, and appends any notes for the summary. */
int single_file_write(const struct attempt_runner *runner, struct output_request request,
                      uint64_t *size, struct buffer *notes, struct error *error);

#endif
