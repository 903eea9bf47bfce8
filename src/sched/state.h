/* What the scheduler knows, and the steps that keep its lists and counts true. Private to this
 * folder. struct sched owns every task and rank; all other pointers are borrowed. */
#ifndef FARO_SCHED_STATE_H
#define FARO_SCHED_STATE_H

#include "base/buffer.h"
#include "sched/durations.h"
#include "sched/list.h"
#include "sched/sched.h"
#include "sched/tournament.h"

enum standing { RANK_AWAITED, RANK_USABLE, RANK_BANNED, RANK_LOST };

struct rank {
    int index;
    enum standing standing;
    uint32_t slots;
    struct list attempts;
    struct list outputs;       /* the first maps of the accepted spans that it serves */
    struct list home_reducers; /* pending, and never failed */
    struct link vacancy; /* in healthy_vacancies or slow_vacancies, while it can take a task */

    uint32_t blame;          /* tasks that failed here and then succeeded elsewhere */
    uint32_t failure_streak; /* tasks in a row that have failed here and nowhere else */
    uint64_t successes_before_streak;

    bool slow;
    bool last_task_was_timely;
    int64_t timely_at; /* when it last finished a task in good time */
    int64_t slow_until, idle_since;
    uint64_t sampled_in, lagging_in; /* numbers of reviews */
};

struct progress_mark {
    double progress;
    int64_t at;
};

/* Consecutive tasks. */
struct task_span {
    struct task *first;
    uint32_t splits;
};

struct attempt {
    struct task *task; /* the first of its span */
    struct rank *rank; /* NULL unless it is running */
    /* A backup runs one task of its original's span: the one that held that up. */
    struct attempt *rival;
    uint32_t number;
    uint32_t splits, begun; /* it may have begun more by now */
    uint32_t helpers;       /* the idle slots that the awaited cut is for */
    enum sched_locality locality;
    bool awaits_cut, yields;
    bool has_input;  /* always true of a map */
    bool is_reading; /* its rank has said that it has its input */
    int64_t started, input_at, heard_at;
    struct progress_mark first_advance, last_advance;
    struct link of_kind, on_rank;
};

enum task_state {
    TASK_PENDING,
    TASK_RUNNING,
    TASK_FINISHED, /* accepted or committed */
    TASK_SKIPPED,
    TASK_FORGOTTEN, /* a map whose output is gone, and which nobody needs so far */
    TASK_BLOCKED,   /* a map that would be pending, if its input were there */
    TASK_STATES
};

struct task {
    enum task_kind kind;
    uint32_t index;
    enum task_state state;
    struct link link; /* in a queue, a rank's outputs, `committed` or `forgotten`, by its state */
    struct attempt attempts[2]; /* room for those whose span it begins */
    struct attempt *runner;     /* while it runs; of two, the original */
    uint32_t launches, failures, excused_failures;
    ARRAY(int) failed_on;    /* distinct ranks */
    size_t blamed;           /* how many of them have been blamed for it */
    struct rank *holder;     /* of an accepted map's output */
    struct task_span output; /* the maps of that output */
    bool follows_bound;      /* no span may have both this map and the one before */
    bool is_fixed;           /* it runs with all the maps between its bounds */
    bool saw_failure;        /* it was read by an attempt that failed in a later split */
    bool has_digest, was_damaged, lacks_input;
    uint64_t digest;
};

/* All the tasks of one kind. */
struct phase {
    struct task *tasks;
    uint32_t count;
    uint32_t in_state[TASK_STATES];
    struct list retries; /* pending tasks that have failed somewhere */
    struct list running; /* attempts, oldest first */
    uint32_t backups;
    double progress;            /* of the running attempts together */
    struct durations durations; /* of finished attempts, divided by their splits */
    int64_t typical;            /* how long a task takes, as of the last review; 0 if unknown */
};

struct straggler {
    struct attempt *attempt;
    int64_t time_left;
};

/* What the schedulers in a pool have in common. The pool owns it. */
struct shared_slots {
    uint32_t *taken; /* on each rank, by all jobs */
    uint64_t all_taken;
    struct list schedulers;
};

struct sched {
    struct sched_config config;
    sched_act *act;
    void *context;
    int64_t now;
    bool ended, out_of_memory;

    struct phase phases[STAGE_KINDS];
    struct list pending_maps;  /* that never failed */
    struct locality *locality; /* owned; NULL if the config names no holders */
    struct list committed, forgotten;
    uint32_t reducers_with_input; /* tasks, not attempts */
    uint64_t successes;

    struct shared_slots *shared; /* NULL outside a pool */
    struct link sharing;

    struct rank *ranks;
    uint32_t awaited_ranks, usable_ranks;
    uint64_t usable_slots, healthy_slots;
    uint32_t most_slots; /* of any one rank */
    struct list healthy_vacancies, slow_vacancies;
    struct tournament homes; /* ranks, by the urgency and then the length of home_reducers */
    bool may_place;          /* a slot or a task has come free since the last placement */
    bool may_share; /* an attempt has finished, or a review begun, since the last sharing */

    uint64_t review;
    int64_t next_review, next_sharing;
    uint32_t milestone;
    ARRAY(struct straggler) stragglers; /* room for one review's use */
};

/* Why a rank's home reducers should be placed next. */
enum urgency { HOME_IS_BUSY = 1, HOME_IS_UNFIT, HOME_IS_VACANT };
enum { URGENCY_SHIFT = 32 };

static inline uint32_t attempts_used(const struct task *task)
{
    return task->failures - task->excused_failures;
}

static inline struct task *task_at(struct link *link)
{
    return LIST_ITEM(link, struct task, link);
}

static inline struct rank *vacancy_at(struct link *link)
{
    return LIST_ITEM(link, struct rank, vacancy);
}

static inline struct attempt *running_at(struct link *link)
{
    return LIST_ITEM(link, struct attempt, of_kind);
}

static inline struct attempt_id id_of(const struct attempt *attempt)
{
    return (struct attempt_id){attempt->task->kind, attempt->task->index, attempt->number};
}

/* The task of its span that it is at, as far as is known. */
static inline struct task *current_task(const struct attempt *attempt)
{
    return attempt->task + attempt->begun - 1;
}

static inline struct rank *home_of(const struct sched *sched, const struct task *reducer)
{
    return &sched->ranks[home_rank(reducer->index, sched->config.ranks, sched->config.reducers)];
}

static inline bool has_failed_on(const struct task *task, const struct rank *rank)
{
    for (size_t i = 0; i < task->failed_on.count; i++)
        if (task->failed_on.items[i] == rank->index)
            return true;
    return false;
}

static inline bool is_complete(const struct phase *phase)
{
    return phase->in_state[TASK_FINISHED] + phase->in_state[TASK_SKIPPED] == phase->count;
}

static inline enum task_kind launchable_kind(const struct sched *sched)
{
    return is_complete(&sched->phases[TASK_MAP]) ? TASK_REDUCE : TASK_MAP;
}

static inline bool is_active(const struct sched *sched)
{
    return !sched->ended && !sched->awaited_ranks;
}

static inline size_t running_attempts(const struct sched *sched)
{
    return sched->phases[TASK_MAP].running.count + sched->phases[TASK_REDUCE].running.count;
}

/* It can be too low, while a rank that is banned still runs attempts. */
static inline uint64_t count_idle_slots(const struct sched *sched)
{
    uint64_t taken = sched->shared ? sched->shared->all_taken : running_attempts(sched);
    return sched->usable_slots - MIN(taken, sched->usable_slots);
}

/* A scan of the running attempts is followed by a pause that grows with their number. That keeps
 * scans near 1% of a core at any scale. */
static inline int64_t scan_pause(const struct sched *sched)
{
    enum { MICROS_PER_ATTEMPT = 10 };
    return (int64_t)running_attempts(sched) * MICROS_PER_ATTEMPT;
}

static inline void sched_emit(struct sched *sched, struct sched_action action)
{
    sched->act(sched->context, &action);
}

static inline struct sched_action action_on(enum sched_action_type type,
                                            const struct attempt *attempt)
{
    return (struct sched_action){.type = type,
                                 .rank = attempt->rank->index,
                                 .attempt = id_of(attempt),
                                 .splits = attempt->splits,
                                 .locality = attempt->locality};
}

/* The only ways to change a rank's standing and its `slow`. */
void sched_set_standing(struct sched *sched, struct rank *rank, enum standing standing);
void sched_set_slow(struct sched *sched, struct rank *rank, bool slow);

/* Takes the task out of its list. A pending task joins the front of the right queue. */
void sched_set_state(struct sched *sched, struct task *task, enum task_state state);

/* A pending map takes a span with it. For a running task, this is a backup. */
void sched_launch(struct sched *sched, struct task *task, struct rank *rank);
/* The rest of its span, which it has not begun, is pending again. */
void sched_shorten(struct sched *sched, struct attempt *attempt, uint32_t splits);
void sched_note_input(struct sched *sched, struct attempt *reducer);
/* These free the slot. A task that is left with no attempt is pending again. */
void sched_release(struct sched *sched, struct attempt *attempt);
void sched_kill(struct sched *sched, struct attempt *attempt, enum kill_reason reason);
void sched_kill_all(struct sched *sched, enum task_kind kind, enum kill_reason reason);

/* Kills all that runs, and emits the last action. */
void sched_end_job(struct sched *sched, struct sched_action verdict);

#endif
