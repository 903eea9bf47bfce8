/* The parts of a simulation. sim_run owns the world, and the world owns all that is in it. */
#ifndef FARO_SIM_SCHED_WORLD_H
#define FARO_SIM_SCHED_WORLD_H

#include "../agenda.h"
#include "../random.h"
#include "graph/span.h"
#include "sched/pool.h"
#include "sim.h"

#define DEADLINE (3600 * SECOND)
#define TICK_INTERVAL (50 * MILLISECOND)
#define REPORT_INTERVAL (100 * MILLISECOND)

/* A digest doubles as the map's record counter, and a reducer reports the sum of those it read. */
struct map_output {
    uint64_t digest; /* 0 if there is no output */
    bool damaged;
};

struct kept_output {
    size_t digests;                  /* where they are in the world's */
    uint32_t splits, attempt_number; /* no splits if there is no output */
    bool damaged, served, inherited;
};

struct slot {
    bool busy, has_input;
    struct attempt_id attempt;
    uint32_t inputs;
    span_word span;
    int64_t start, work_end, end; /* of the split that it is at */
    double progress_while_stuck;
};

struct model_rank {
    bool crashed, given_up;
    int64_t paused_until;
    int64_t last_arrival_here, last_arrival_at_scheduler;
    uint32_t epoch, refetches;
    struct slot slots[MAX_SLOTS];
    struct kept_output kept[MAX_TASKS]; /* by their first maps */
    struct map_output fetched[MAX_REDUCERS][MAX_TASKS];
};

/* What the scheduler has decided, and its successor is told to recall. */
struct job_log {
    uint64_t digests[MAX_TASKS];
    bool skipped[MAX_TASKS], committed[MAX_TASKS];
    uint64_t records_read[MAX_TASKS]; /* by each committed reducer */
};

struct refereed_attempt {
    bool running, backup, has_input;
    bool awaits_cut;
    int rank;
    uint32_t number, splits;
    int64_t started;
};

struct refereed_task {
    struct refereed_attempt attempts[2]; /* whose spans it begins */
    int running, original_rank;          /* of the attempts whose spans have it */
    uint32_t launches, failures;
    uint32_t output_splits; /* of the latest accepted span that it began */
    bool follows_bound;     /* an accepted span has begun with it, or ended before it */
    unsigned failed_on;     /* sets of ranks have a bit for each */
    bool spared, accepted, was_damaged;
    int holder;
};

/* Its own account of one scheduler's life, from the events and actions alone. */
struct referee {
    struct sched_event event; /* that is being handled */
    unsigned joined, lost, banned;
    uint32_t busy[MAX_RANKS], failures[MAX_RANKS];
    struct refereed_task tasks[STAGE_KINDS][MAX_TASKS];
    bool failed, redone, refetched; /* during this event */
};

enum happening_type {
    HAPPENING_FAULT,
    HAPPENING_RANK_TIMED_OUT,
    HAPPENING_RESTART,
    HAPPENING_TICK,
    HAPPENING_EVENT, /* reaches the scheduler */
    /* These happen on a rank. */
    HAPPENING_NEW_SCHEDULER,
    HAPPENING_ACTION,
    HAPPENING_REPORT_DUE,
    HAPPENING_ATTEMPT_DUE,
};

struct happening {
    enum happening_type type;
    int rank;
    uint32_t epoch;
    size_t digests; /* of an event: 1 + where they are in the world's, or 0 */
    union {
        struct fault fault;
        struct sched_event event;
        struct sched_action action;
    };
};

struct world {
    const struct scenario *scenario;
    bool trace, ended;
    struct outcome outcome;
    struct random random;
    int64_t now;
    struct agenda agenda;
    ARRAY(struct happening) happenings;
    ARRAY(uint64_t) digests; /* of all outputs so far */

    struct model_rank ranks[MAX_RANKS];
    bool has_run[STAGE_KINDS][MAX_TASKS], has_succeeded[STAGE_KINDS][MAX_TASKS];

    struct sched *sched; /* either this, or the next two */
    struct pool *pool;   /* borrowed unless the scenario is `pooled` */
    struct pool_job *job;
    uint32_t epoch;
    bool is_scheduling;
    int actions_until_restart; /* 0 unless a restart is near */
    struct job_log log;
    struct referee referee;
};

static inline void require(struct world *world, bool holds, const char *violation)
{
    if (!holds && !world->outcome.violation)
        world->outcome.violation = violation;
}

/* sim.c */
/* Its ranks report from `now` on, but it has no scheduler, ticks or faults yet. */
struct world *world_create(const struct scenario *scenario, bool trace, int64_t now);
void world_advance(struct world *world);
void world_destroy(struct world *world);
void post(struct world *world, int64_t at, struct happening happening);
/* Messages between one rank and the scheduler are late, but in order. */
void send_to_rank(struct world *world, struct happening message);
void send_to_scheduler(struct world *world, int rank, struct sched_event event, size_t digests);

/* model_rank.c */
void rank_handle(struct world *world, const struct happening *happening);
void rank_pause(struct world *world, int rank, int64_t duration);

/* harness.c */
struct sched_config config_of(const struct scenario *scenario);
sched_act harness_carry_out; /* its context is the world */
void harness_retire(struct world *world);
void harness_restart(struct world *world);
void harness_handle(struct world *world, struct sched_event event);

/* referee.c: sees each action before the log does. */
void referee_see_event(struct world *world, const struct sched_event *event);
void referee_see_action(struct world *world, const struct sched_action *action);
void referee_see_event_handled(struct world *world);

#endif
