/* Runs one job on the production scheduler alone, with model ranks and in simulated time, while a
 * referee checks every action. A scenario always has the same outcome. */
#ifndef FARO_SIM_SCHED_SIM_H
#define FARO_SIM_SCHED_SIM_H

#include "base/units.h"
#include "sched/sched.h"

enum { MAX_RANKS = 8, MAX_SLOTS = 4, MAX_TASKS = 64, MAX_REDUCERS = 16, MAX_FAULTS = 6 };
enum { REPLICAS = 3 };

enum task_nature {
    TASK_SOUND,
    TASK_RANDOM,           /* another output every time */
    TASK_BAD,              /* always fails */
    TASK_HOPELESS,         /* always fails, and says that it will */
    TASK_WORKS_ONCE,       /* fails after its first success */
    TASK_STICKS_AT_START,  /* its first attempt sleeps long with no progress */
    TASK_STICKS_AT_COMMIT, /* its first attempt sleeps long when nearly done */
};

enum progress_style { PROGRESS_SMOOTH, PROGRESS_IN_QUARTERS, PROGRESS_NONE, PROGRESS_STYLES };

/* A rank that is paused for longer than rank_timeout is given up, but wakes and carries on. */
enum fault_type { FAULT_CRASH, FAULT_PAUSE, FAULT_RESTART };

struct fault {
    enum fault_type type;
    int rank;
    int64_t at, duration;
};

struct rank_traits {
    uint32_t slots;
    int extra_time_percent;
    int failure_percent;
};

struct scenario {
    uint64_t seed;
    struct sched_config config; /* its holders_per_map, 0 or REPLICAS, turns on the next two */
    struct sched_site sites[MAX_RANKS];
    int holders[MAX_TASKS * REPLICAS];
    struct rank_traits ranks[MAX_RANKS];
    enum task_nature natures[STAGE_KINDS][MAX_TASKS];
    int64_t task_time[STAGE_KINDS];
    int64_t span_cost; /* on top of its splits, for a cold table */
    int noise_percent; /* an attempt takes up to so much longer */
    enum progress_style progress_style;
    int damage_percent; /* of map outputs */
    int64_t max_message_delay, rank_timeout;
    struct fault faults[MAX_FAULTS];
    int fault_count;
    bool pooled; /* the job runs alone in a pool */
};

/* Paths worth reaching that are not an action or a reason to kill. */
enum path {
    PATH_BACKUP,
    PATH_BACKUP_WON,
    PATH_BACKUP_LOST,
    PATH_FAILURE_SPARED,
    PATH_LATE_DONE,
    PATH_RETRY_ON_SAME_RANK,
    PATH_REDUCER_STOLEN,
    PATH_MAP_RERUN,
    PATH_LOST_MAP_UNNEEDED,
    PATH_COMMIT_UNDONE,
    PATH_SKIP_AFTER_OUTPUT,
    PATH_INPUT_DAMAGED,
    PATH_BANS_LIFTED,
    PATH_COMMIT_RECALLED,
    PATH_OFFER_ACCEPTED,
    PATH_OFFER_REFUSED,
    PATH_TAIL_FREED,
    PATH_CUT_TOO_LATE,
    PATH_FAILURE_IN_SPAN,
    PATH_SPAN_OUTRUN,
    PATH_SPAN_RECUT,
    PATH_SPAN_OFFERED,
    PATHS
};

enum { ACTION_TYPES = SCHED_JOB_FAILED + 1, KILL_REASONS = KILL_JOB_ENDED + 1 };
enum { LOCALITIES = SCHED_OTHER_RACK + 1 };

struct outcome {
    const char *violation; /* the first broken rule, in static storage; NULL if none */
    bool succeeded;
    int64_t time;
    int64_t longest_span, last_on_rank[MAX_RANKS]; /* of the accepted spans, and their ends */
    uint32_t actions[ACTION_TYPES], kills[KILL_REASONS], paths[PATHS];
    uint32_t maps_launched[LOCALITIES];
    uint64_t history; /* a hash of all the actions and their times */
};

/* With `trace`, prints every event and action to stderr. */
struct outcome sim_run(const struct scenario *scenario, bool trace);

/* A small job with a random mix of everything that can go wrong. One rank always survives. */
struct scenario random_scenario(uint64_t seed);

#endif
