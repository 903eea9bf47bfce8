#include "rank/restart.h"

#include "base/clock.h"
#include "base/system/stop_signals.h"

#include <stdio.h>

/* What the leader's files get, so that the log tells of the loss and of all that was finished. */
#define LOG_PATIENCE SECOND

static void leave(struct rank *rank)
{
    socket_abandon(&rank->storage.listener);
    rank->state = RANK_FAILED;
}

void restart_ask(struct rank *rank, const char *cause)
{
    rank->program->observer->restart(rank->program->observer, cause);
    leave(rank);
}

/* Without a call to MPI, which might not return, and so without any new work. */
static void finish_log(struct rank *rank)
{
    struct file_threads *threads = &rank->file_threads;
    for (int64_t since = clock_now();
         !file_threads_are_idle(threads) && clock_now() - since < LOG_PATIENCE;) {
        clock_sleep(MILLISECOND);
        file_threads_collect(threads);
    }
}

void restart_if_due(struct rank *rank)
{
    const struct cluster *cluster = rank_cluster(rank);
    /* A job that is ending, or is to stop, needs no new ranks. */
    if (rank->transport.recovery != RECOVERY_RESTART || rank->state != RANK_RUNNING ||
        cluster->is_signalled)
        return;
    if (stop_signals_end_came_from_parent()) {
        /* mpirun is clearing the way for the next start; the launcher's own stop is SIGUSR1. */
        leave(rank);
    } else if (cluster->role == ROLE_LEADER && cluster->lost) {
        finish_log(rank);
        if (rank->state == RANK_RUNNING)
            restart_ask(rank, "");
    } else if (cluster->leader != rank->world.rank &&
               (cluster->role == ROLE_SUSPICIOUS || cluster->role == ROLE_CANDIDATE)) {
        char cause[128];
        snprintf(cause, sizeof cause, "rank %d on %s, the master, is lost", cluster->leader,
                 rank->world.peers[cluster->leader].host);
        restart_ask(rank, cause);
    }
}
