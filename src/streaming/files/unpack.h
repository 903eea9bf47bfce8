/* Unpacks zip, jar and tar archives, compressed or not. */
#ifndef FARO_STREAMING_FILES_UNPACK_H
#define FARO_STREAMING_FILES_UNPACK_H

#include "base/buffer.h"

/* Reads `content` or, if that is NULL, the file. Nothing is written outside the directory. The
 * counter is raised as it goes. */
int unpack_archive(const char *path, const faro_bytes *content, const char *directory,
                   faro_task *task, struct error *error);

#endif
