/* What /proc says of another process on this host. */
#ifndef FARO_BASE_PROCESS_H
#define FARO_BASE_PROCESS_H

#include "base/buffer.h"

#include <sys/types.h>

struct process {
    pid_t pid, parent;
    char name[16];
    bool has_ended; /* and only waits to be reaped */
    uint64_t threads;
    uint64_t born;            /* in clock ticks since the machine started */
    uint64_t ignored_signals; /* bit N - 1 for signal N */
};

/* All zero if there is no such process. */
struct process process_find(pid_t pid);
/* Whether it still runs, and its pid has not gone to a later one. */
bool process_lives(const struct process *process);
/* One of its files, such as "environ". It is empty if it cannot be read; the caller frees it. */
struct buffer process_read(pid_t pid, const char *file);

#endif
