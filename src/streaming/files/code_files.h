/* Which files are a Streaming job's code: every file that a command names, the shipped files, and
 * the source files beside a script. */
#ifndef FARO_STREAMING_FILES_CODE_FILES_H
#define FARO_STREAMING_FILES_CODE_FILES_H

#include "base/params.h"
#include "graph/code_files.h"

int find_code_files(const struct params *params, faro_bytes attachment, struct code_files *found,
                    struct error *error);

/* The hashes of each command's program and script, which the job log's hash of the code covers. */
void append_script_hashes(const struct params *params, struct buffer *to);

#endif
