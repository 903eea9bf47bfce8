/* What a simulation is to run, and what is to go wrong in it. All of it is plain data. */
#ifndef FARO_SIM_SCENARIO_H
#define FARO_SIM_SCENARIO_H

#include "master/master.h"

enum {
    MAX_RANKS = 5,
    MAX_JOBS = 3,
    STEPS = 6, /* with the output step */
    MAX_EDGES = 3,
    MAX_TASKS = 12,
    MAX_CALLS = 64,
    MAX_RANDOM_TASKS = 2,
    MAX_MISHAPS = 6,
    MAX_ATTEMPTS = 4,
};

struct model_task {
    uint32_t step;
    enum task_kind kind;
    uint32_t task;
};

struct model_step {
    struct edge edges[MAX_EDGES];
    uint32_t edge_count, maps, reducers;
    bool is_large;       /* so it is not always saved */
    bool has_large_maps; /* so their output is not kept */
};

/* What a driver does. Only a job without steps but the output step has none. */
struct driver_call {
    enum { CALL_START, CALL_RUN, CALL_WAIT, CALL_READ, CALL_RELEASE, CALL_THINK } type;
    uint32_t step;
    int64_t duration;
};

struct model_job {
    struct model_step steps[STEPS];
    uint32_t last_step;
    struct driver_call calls[MAX_CALLS];
    uint32_t call_count;
    bool needs_finishing, joins_parts;
    unsigned empty_parts; /* a bit for each part that is left out of the output */

    struct model_task random_tasks[MAX_RANDOM_TASKS]; /* another output each time */
    uint32_t random_count;
    bool has_bad_task, may_skip, checkpoints;
    struct model_task bad_task; /* always fails */
};

enum mishap_type {
    MISHAP_CRASH,
    MISHAP_PAUSE,       /* duration; its file threads go on */
    MISHAP_CUT_OFF,     /* duration: nothing passes between it and the others */
    MISHAP_CUT_ONE_WAY, /* duration, peer: nothing that it sends arrives there */
    MISHAP_SIGNAL,      /* on a server, the first job is killed */

    /* These strike its file thread, `file_calls` calls of the file system later. */
    MISHAP_STALL,  /* duration */
    MISHAP_FREEZE, /* duration: the whole rank is paused in that call */
    MISHAP_FAILURE,
    MISHAP_FAILURE_AFTER_EFFECT,
    MISHAP_CRASH_IN_CALL, /* a write is torn */
    MISHAP_TYPES
};

/* It strikes `actions` actions of any control after its cue. That is a master's entering a state
 * other than MASTER_NEW, or else the first `words` in a log or a remark from the time `at` on, or
 * else just that time. */
struct mishap {
    enum mishap_type type;
    int launch, rank, peer; /* the rank may be WHOEVER_LEADS */
    int64_t at, duration;
    enum master_state state;
    const char *words;
    int actions, file_calls;
};

struct scenario {
    uint64_t seed;
    int ranks;
    uint32_t slots[MAX_RANKS];
    bool is_server; /* otherwise there is one job */
    enum pool_policy policy;
    struct model_job jobs[MAX_JOBS];
    int job_count;

    int64_t timeout, task_time, message_delay, file_delay; /* the last three at most */
    int64_t span_time;
    bool sees_exits, speculates, uses_collectives, has_store;
    int slow_percent, failure_percent, bad_save_percent, damage_percent; /* of attempts */
    int driver_crash_percent;                                            /* of its calls */
    struct mishap mishaps[MAX_MISHAPS];
    int mishap_count;
    struct fault injected; /* as by --inject, if it has a spec */
    bool removes_part;     /* somebody does, before the job is resumed */
    bool resumes_when_finished;
    bool is_revised;      /* it is resumed by a release that must do all work again */
    bool overwrites;      /* an earlier output */
    bool may_lack_memory; /* the caller makes an allocation fail */
};

/* No jobs yet, and nothing goes wrong. */
struct scenario calm_scenario(uint64_t seed, int ranks);
/* With `has_spans`, the same scenario mostly gets more splits, which run in spans. */
struct scenario random_scenario(uint64_t seed, bool has_spans);

/* With step 0, an edge reads so many splits of files; otherwise all of that step's partitions. */
void job_add_edge(struct model_job *job, uint32_t reader, enum edge_kind kind, uint32_t step,
                  uint32_t splits);
void job_add_call(struct model_job *job, struct driver_call call);

static inline uint32_t model_partitions(const struct model_step *step)
{
    return step->reducers ? step->reducers : step->maps;
}

static inline bool task_name_equal(struct model_task a, struct model_task b)
{
    return a.step == b.step && a.kind == b.kind && a.task == b.task;
}

#endif
