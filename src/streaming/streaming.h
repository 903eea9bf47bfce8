/* Hadoop Streaming: a job whose map and reduce are commands that read and write lines. */
#ifndef FARO_STREAMING_STREAMING_H
#define FARO_STREAMING_STREAMING_H

#include "api/job_kind.h"

/* Its parameters are in properties.h. */
extern const struct job_kind streaming_kind;

#endif
