/* How a child of the spawner becomes an executor: as it is, or as its job's runtime. */
#ifndef FARO_EXECUTOR_START_H
#define FARO_EXECUTOR_START_H

#include <stddef.h>

/* As executor_main. */
int executor_start(const int *fds, size_t count);
/* The same for a process that keeps its standard streams. */
int executor_start_as_it_is(const int *fds, size_t count);

#endif
