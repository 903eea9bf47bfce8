/* Files that commands leave in $mapreduce_task_output_dir, which are published with the task's
 * part. That directory is in scratch: a script's mkdir -p in the staging directory could undo a
 * fence. Errors go to the task. */
#ifndef FARO_STREAMING_PROCESS_SIDE_FILES_H
#define FARO_STREAMING_PROCESS_SIDE_FILES_H

#include "api/front_end.h"

/* Makes the directory, empty, and appends its path. */
int side_files_prepare(faro_task *task, struct buffer *directory);
int side_files_collect(faro_task *task, const char *directory);

#endif
