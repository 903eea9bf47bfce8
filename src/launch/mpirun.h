/* One mpirun that the launcher starts, with all the processes that come of it. */
#ifndef FARO_LAUNCH_MPIRUN_H
#define FARO_LAUNCH_MPIRUN_H

#include "base/buffer.h"
#include "net/transport.h"

#include <sys/types.h>

struct placement {
    uint64_t ranks;
    const char *hosts;                                           /* or NULL */
    enum { WANTS_AUTO, WANTS_IN_PLACE, WANTS_RESTART } recovery; /* as --recovery lists them */

    /* The launcher's, for one mpirun. */
    enum mpi_mode mode;
    faro_bytes input; /* for the first rank's stdin */
};

/* Starts zeroed. */
struct mpirun {
    pid_t pid;          /* 0 once it has exited */
    int output, errors; /* its stdout and stderr, which do not block */
    bool on_one_host;
    struct buffer directory; /* Open MPI's files go here, so that none outlives a killed rank */
    ARRAY(pid_t) strangers;  /* children that this process had before */
};

/* As --recovery takes it, or NULL for its default. */
static inline const char *recovery_wanted(struct placement placement)
{
    return placement.recovery == WANTS_AUTO
               ? NULL
               : recovery_name(placement.recovery == WANTS_RESTART ? RECOVERY_RESTART
                                                                   : RECOVERY_IN_PLACE);
}

/* False if the ranks are sure to share one host, whether or not it is this one. */
bool mpirun_may_span_hosts(struct placement placement);
bool mpirun_stays_on_this_host(struct placement placement);
/* Runs this program again on each rank, with these arguments. It is ended with mpirun_end, also
 * after an error. */
int mpirun_start(struct mpirun *mpirun, struct placement placement, char *const *arguments,
                 struct error *error);
bool mpirun_has_exited(struct mpirun *mpirun);
/* Appends what it has printed since the last call. */
void mpirun_read(const struct mpirun *mpirun, struct buffer *output, struct buffer *errors);
/* Gives it `grace` to exit, and returns when none of its processes on this host is left. */
void mpirun_end(struct mpirun *mpirun, int64_t grace);

#endif
