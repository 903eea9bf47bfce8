/* One rank of a benchmark: a member of a team, with what a job's rank has for its shuffle. */
#ifndef FARO_BENCH_BENCH_RANK_H
#define FARO_BENCH_BENCH_RANK_H

#include "bench/plan.h"
#include "master/observer.h"
#include "net/team.h"
#include "rank/naps.h"
#include "shuffle/exchange.h"
#include "worker/budget.h"

struct bench_rank {
    struct team team; /* first, so that its waits find the rest */
    const struct plan *plan;
    struct observer *observer;
    struct rank_site *sites;
    struct helper_thread helper;
    struct budget budget;
    uint64_t machine_memory; /* of memory, whatever the budget */
    struct run_store store;
    struct run_space space;
    struct exchange exchange; /* of the run that is under way */
    bool is_exchanging;       /* so turns and waits keep that going */
    struct naps naps;
    int64_t checked_at;
    bool active;
};

/* Fills one that has only its plan and observer. It is stopped also after an error. */
int bench_rank_start(struct bench_rank *self, struct error *error);
void bench_rank_stop(struct bench_rank *self, int exit_status);

/* One turn of the loop, as a job's rank takes it. */
int bench_rank_turn(struct bench_rank *self, struct error *error);

/* All ranks call it, and leave it at the same moment, as nearly as can be: the team's
 * `waits_since`. */
int bench_rank_start_together(struct bench_rank *self, struct error *error);

#endif
