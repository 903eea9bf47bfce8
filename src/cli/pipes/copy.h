/* Copying a pipe into a file. A pipe has no extension, so the file gets those that its content
 * calls for, as in stdin.fastq.gz. For --sample, the copy ends once it has the records. */
#ifndef FARO_CLI_PIPES_COPY_H
#define FARO_CLI_PIPES_COPY_H

#include "graph/job_spec.h"

struct pipe_copy {
    const struct job_request *request;
    const char *name; /* of the pipe, for messages */
    int from;
    struct buffer path; /* the caller's. It is given without the extensions */
    bool is_cut;        /* the pipe may have had more */
};

int copy_pipe(struct pipe_copy *copy, struct error *error);

#endif
