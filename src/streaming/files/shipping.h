/* -files and -archives: carrying them to the executors, and laying them out there. */
#ifndef FARO_STREAMING_FILES_SHIPPING_H
#define FARO_STREAMING_FILES_SHIPPING_H

#include "api/front_end.h"

/* Appends the files to the job's attachment. Directories and large files go by their paths, since
 * the master would otherwise hold a copy for each rank. */
int shipping_pack(const struct params *params, struct buffer *attachment, struct error *error);

/* Appends the attempt's working directory: a fresh one with a link to each shipped file or, if
 * there is none, the submit directory. Errors go to the task. */
int shipping_prepare_directory(faro_task *task, struct buffer *directory);

/* Whether the attachment has the file's content, and not only its path. */
bool shipping_carries(faro_bytes attachment, const char *path);

#endif
