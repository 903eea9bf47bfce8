/* Where an executor compiles a job. The spawner can name it too, so it goes even if the executor is
 * killed. */
#ifndef FARO_TASK_COMPILE_DIRECTORY_H
#define FARO_TASK_COMPILE_DIRECTORY_H

#include "base/buffer.h"

#include <sys/types.h>

/* For the spawner, before it starts any executor. */
void compile_directory_choose_names(void);
/* Makes the calling executor's, for its owner alone, and appends its path. */
int compile_directory_make(struct buffer *path, struct error *error);
void compile_directory_remove(pid_t executor);

#endif
