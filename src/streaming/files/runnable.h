/* Hardened sites mount scratch, or the user's own directories, with noexec. A shipped file or tree
 * that has programs in it is then copied to a place where the site does let programs run. */
#ifndef FARO_STREAMING_FILES_RUNNABLE_H
#define FARO_STREAMING_FILES_RUNNABLE_H

#include "api/front_end.h"

/* Takes the directory in which the shipped files are laid out, and gives the one to use: a copy if
 * that is needed and some place takes it, or else the same, which is all that a job needs that only
 * reads them. The first answer holds for as long as the executor lives. Errors go to the task,
 * and give NULL. */
const char *runnable_directory(const char *shipped, faro_task *task);

/* The cause and the cure for messages, once some programs have found no place. Otherwise NULL. */
const char *runnable_trouble(void);

#endif
