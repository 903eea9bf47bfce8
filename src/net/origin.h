/* Which launcher started this process as a rank, if any did.
 *
 * A launcher's variables do not settle that, because every descendant of a task inherits them. They
 * are meant for this process if the launcher started it, directly or through wrappers such as `env`
 * or a script. They are not below an MPI program, an interactive shell or a batch script. */
#ifndef FARO_NET_ORIGIN_H
#define FARO_NET_ORIGIN_H

#include "base/system/process.h"

enum origin_kind {
    ORIGIN_NONE, /* this process is on its own */
    ORIGIN_MPIRUN,
    ORIGIN_SRUN,
    ORIGIN_SRUN_WITHOUT_PMIX, /* one of several copies, which MPI cannot connect */
    ORIGIN_OTHER,             /* some launcher that speaks PMI or PMIx */
};

struct origin {
    enum origin_kind kind;
    bool inherits;       /* the launcher's variables are an ancestor's */
    uint64_t rank, size; /* as the launcher has it; a size of 0 is unknown */
    /* Under a launcher: its process on this host, and the one that that started. */
    struct process daemon, task;
};

/* Found on the first call, which must come before the process forks or changes its variables. */
const struct origin *origin_find(void);

#endif
