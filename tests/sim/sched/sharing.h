/* Runs many jobs on one pool. Each has a world and a referee of its own, as in sim.h; they share
 * the clock, the slots and the faults. */
#ifndef FARO_SIM_SCHED_SHARING_H
#define FARO_SIM_SCHED_SHARING_H

#include "sched/pool.h"
#include "sim.h"

enum { MAX_JOBS = 40 };

struct submission {
    struct scenario job;     /* its ranks and faults are replaced by the allocation's */
    struct pool_terms terms; /* `arrival` is the time */
    int64_t removed_at;      /* 0 for never */
};

struct shared_scenario {
    struct scenario allocation; /* gives the ranks and the faults, but for restarts */
    enum pool_policy policy;
    struct queues queues;
    struct submission submissions[MAX_JOBS];
    int jobs;
    int64_t watch_from, watch_until;
};

struct shared_outcome {
    const char *violation;
    struct outcome jobs[MAX_JOBS]; /* `time` is when it ended or was removed */
    int64_t first_launch[MAX_JOBS];
    double mean_slots[MAX_JOBS]; /* while watched */
};

struct shared_outcome sim_share(const struct shared_scenario *scenario);

#endif
