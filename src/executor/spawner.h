/* A small process, forked before MPI starts, that starts and ends a rank's executors. So nothing
 * forks once the network is set up. It ends them all, and itself, when the rank goes. */
#ifndef FARO_EXECUTOR_SPAWNER_H
#define FARO_EXECUTOR_SPAWNER_H

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

#define MAX_SLOTS 1024
/* Beside those of the slots, for planning and for drivers. */
#define MAX_EXTRA_EXECUTORS 32
#define MAX_EXECUTORS (MAX_SLOTS + MAX_EXTRA_EXECUTORS)

struct spawner {
    int fd; /* readable when an executor has ended */
    pid_t pid;
};

/* Call it while the process has one thread. */
int spawner_start(struct spawner *spawner, struct error *error);
/* Returns once every executor is gone. */
void spawner_stop(struct spawner *spawner);

/* The descriptors stay the caller's. Each start is answered by exactly one ending. */
int spawner_start_executor(struct spawner *spawner, uint32_t slot, const int *fds, size_t count,
                           struct error *error);
/* Also kills whatever the executor started. */
void spawner_kill_executor(struct spawner *spawner, uint32_t slot);
/* Stops the rank and its executors with SIGSTOP, and wakes them after `micros` unless that is 0. */
void spawner_pause_rank(struct spawner *spawner, int64_t micros);

/* For a process that stands in for a spawner, and is itself the one executor. It awaits the first
 * message, and returns how many descriptors that brought: 0 unless it was the order to start. */
size_t spawner_accept_start(int socket, int *fds);

struct executor_ending {
    uint32_t slot;
    int wait_status;
    int start_errno; /* if it never started */
};

/* 1 with an ending, 0 if there is none now, or -1 if the spawner has died. */
int spawner_next_ending(struct spawner *spawner, struct executor_ending *ending);

#endif
