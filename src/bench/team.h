/* One rank of a benchmark: what a job's rank has for its shuffle, and ways to wait for the others.
 * Unlike a job, a benchmark does not outlive a rank. */
#ifndef FARO_BENCH_TEAM_H
#define FARO_BENCH_TEAM_H

#include "bench/plan.h"
#include "master/observer.h"
#include "net/collective.h"
#include "rank/naps.h"
#include "shuffle/exchange.h"
#include "worker/budget.h"

struct team {
    const struct plan *plan;
    struct observer *observer;
    struct world world;
    struct rank_site *sites;
    struct links *links;
    struct helper_thread helper;
    struct budget budget;
    uint64_t machine_memory; /* of memory, whatever the budget */
    struct run_store store;
    struct run_space space;
    struct exchange exchange; /* of the run that is under way */
    struct naps naps;
    int64_t now, step_began, checked_at;
    bool active;
    bool broken; /* the ranks are out of step, and cannot leave together */
};

/* Fills a team that has only its plan and observer. It is stopped also after an error. */
int team_start(struct team *team, struct error *error);
void team_stop(struct team *team, int exit_status);

/* One turn of the loop, as a job's rank takes it. The exchange may be NULL. */
int team_turn(struct team *team, struct exchange *exchange, struct error *error);

/* All ranks call these. They take turns until the others have come. */
int team_await(struct team *team, struct collective *collective, struct exchange *exchange,
               struct error *error);
int team_barrier(struct team *team, struct exchange *exchange, struct error *error);
/* A barrier that the ranks leave at the same moment, as nearly as can be. */
int team_start_together(struct team *team, struct error *error);
/* Each rank has filled its own entry. */
int team_gather(struct team *team, void *all, size_t size_each, struct error *error);
/* If any rank's status is an error, or a signal has asked it to stop, all fail with the cause of
 * the first. */
int team_agree(struct team *team, int status, struct error *error);

/* For an error after which this rank cannot keep step. Returns -1. */
int team_break(struct team *team);

#endif
