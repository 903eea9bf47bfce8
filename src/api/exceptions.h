/* Calls of the functions that a job passes to the API, where those may be C++ and throw. The
 * callbacks of a faro_job need none of this, since FARO_JOB wraps them itself. */
#ifndef FARO_API_EXCEPTIONS_H
#define FARO_API_EXCEPTIONS_H

#include <faro.h>

/* After an exception these have failed the task, and give NULL or 0. */
void *guarded_make(faro_task *task, void *(*make)(faro_task *task));
int guarded_visit(faro_task *task, int (*visit)(faro_task *task));
/* The attempt is over by then, so an exception is only printed. */
void guarded_release(void (*release)(void *made), void *made);

#endif
