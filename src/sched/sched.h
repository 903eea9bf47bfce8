/* The scheduler of one job: events in, actions out. It sees no network, file or clock, so the
 * simulator runs it as the master does. Its state and its actions grow with maps + reducers +
 * ranks. Jobs that share the ranks go through pool.h.
 *
 * There is one map for each split. An attempt takes a span of consecutive maps, and is named after
 * the first; spans.h tells how they are chosen. An attempt of any other task is a span of one.
 *
 * Events may be late, repeated, or about attempts and ranks that it has given up; it ignores those.
 * Actions for one rank must reach that rank in order.
 * Times are microseconds, and never step back. */
#ifndef FARO_SCHED_SCHED_H
#define FARO_SCHED_SCHED_H

#include "base/task_id.h"

#include <stddef.h>

/* Where a rank is. Any numbers will do: ranks with equal ones share that node, or that rack. */
struct sched_site {
    uint32_t node, rack;
};

enum { SCHED_NO_HOLDER = -1 };

struct sched_config {
    uint32_t maps;
    uint32_t reducers; /* with 0, maps write the part files and are committed like reducers */
    int ranks;         /* at least 1 */
    uint32_t max_attempts[STAGE_KINDS];
    bool speculate[STAGE_KINDS];
    uint32_t max_skipped_maps;
    uint32_t first_attempt; /* the number that each task's attempts start from */
    /* About the most work in a span. With 0 each map runs alone, as it must if it writes a
     * part, or if SCHED_INPUT_LOST can come. */
    int64_t span_time;
    bool saves_spans; /* an accepted span is fixed, as by SCHED_FIX_SPAN */

    /* Locality, all optional. A map goes to a rank that holds its input, or else to that rank's
     * node, or else to its rack. sched_create copies both arrays. */
    const struct sched_site *sites; /* for each rank; NULL: a node each, all in one rack */
    /* Map m's input is on the ranks holders[m * holders_per_map + i], for i < holders_per_map.
     * Fill unused places with SCHED_NO_HOLDER. A holder that is lost no longer counts. */
    const int *holders;
    uint32_t holders_per_map;
    /* Set this for input in the store. A rank whose node has no input left then waits before it
     * takes maps from other nodes: once in a job, for about one map's time, from 250 ms to 3 s.
     * Leave it off for input in memory: then no slot ever waits, and no tick is needed. */
    bool wait_for_holders;
};

enum sched_event_type {
    /* What an earlier master logged. These come first of all. */
    SCHED_RECALL_MAP,    /* attempt.task, digests: the committed reducers used this output */
    SCHED_RECALL_SKIP,   /* attempt.task: this map stays skipped */
    SCHED_RECALL_COMMIT, /* attempt.kind, attempt.task: its part file is published */
    /* attempt.task, splits: these maps run as one span, which is not shared with idle slots. */
    SCHED_FIX_SPAN,
    SCHED_BOUND_SPAN, /* attempt.task: no span has both this map and the one before it */

    SCHED_RANK_JOINED, /* rank, slots */
    SCHED_MAP_OFFERED, /* rank, attempt.task, splits, digests: kept from an earlier master */
    SCHED_RANK_LOST,   /* rank; it need not have joined */

    /* Nothing is launched until every rank has joined or is lost. A rank's offers come before its
     * SCHED_RANK_JOINED. */
    SCHED_PROGRESS,      /* attempt, progress, has_input */
    SCHED_DONE,          /* attempt, splits, digests */
    SCHED_FAILED,        /* attempt, permanent, splits: it failed in the last of so many */
    SCHED_WAS_CUT,       /* attempt, splits, begun: the answer to a SCHED_CUT */
    SCHED_INPUT_DAMAGED, /* attempt, damaged_map: a reducer failed on a map's checksum */

    /* For input and output in the ranks' memory, which goes when its rank does. */
    /* attempt.task: if this map must start, it is blocked. An attempt that has fetched the input
       goes on, unless the loss is `permanent`: its copy has gone too. */
    SCHED_INPUT_LOST,
    SCHED_INPUT_FOUND, /* attempt.task, rank: its input is back, on that rank or on none */
    SCHED_REDO_PART,   /* attempt.task: it no longer counts as committed */

    /* splits: spans should end about when so many maps are done, so that the moment is seen. */
    SCHED_MILESTONE,
    SCHED_TICK /* time has passed; send one about every 50 ms */
};

struct sched_event {
    enum sched_event_type type;
    int64_t now;
    int rank;
    uint32_t slots;
    struct attempt_id attempt;
    uint32_t splits, begun; /* 0 counts as 1 */
    /* For each map of the span, of all that it emitted: equal digests mean equal output. NULL if
     * they are not known. */
    const uint64_t *digests;
    double progress; /* from 0 to the splits of the span */
    bool has_input;  /* a reducer holds all its input, and needs no other rank any more */
    bool permanent;  /* another attempt cannot help */
    uint32_t damaged_map;
};

enum sched_action_type {
    /* rank, attempt, splits, backup, locality; a reducer waits for the output of `inputs` maps */
    SCHED_LAUNCH,
    /* rank, attempt, kept: cut the span, so that it keeps that part of what it has left, and what
     * it has begun. Answer with SCHED_WAS_CUT, unless it has ended. */
    SCHED_CUT,
    /* rank, attempt, splits, freed, locality: the span is now so long. The freed maps, which it
     * never began, are pending again. */
    SCHED_SHORTENED,
    /* rank, attempt, reason: stop it and drop its output. Its slot is free at once. This is also
     * how an attempt on a lost rank ends. */
    SCHED_KILL,
    /* rank, attempt, splits, offered: this is the span's output; serve it. For an offer,
     * `attempt.number` means nothing. An offer that is not accepted is never served. */
    SCHED_ACCEPT_MAP,
    SCHED_FORGET_MAP,     /* rank, attempt.task, splits: lost or damaged; stop serving it */
    SCHED_COMMIT,         /* rank, attempt, splits: publish its part file */
    SCHED_ATTEMPT_FAILED, /* rank, attempt, splits: it counts against the last of them */
    SCHED_SKIP_MAP,       /* attempt.task: the job goes on without this map */
    /* rank: it keeps failing tasks that others can do, and gets no more unless they are lost */
    SCHED_RANK_BANNED,
    /* Every rank drops the map output that it has fetched. All running reducers were killed first.
     * Ranks hear of it at different times, so output may pass only between two that have seen the
     * same number of these. */
    SCHED_REFETCH,
    /* attempt.task: this map's output changed, so no reducer counts as committed. It comes before
     * the SCHED_REFETCH, which comes before the new SCHED_ACCEPT_MAP or SCHED_SKIP_MAP. */
    SCHED_REDO_REDUCERS,
    /* The last action. All running attempts were killed first. */
    SCHED_JOB_SUCCEEDED,
    SCHED_JOB_FAILED, /* attempt: the task whose failure ended it */

    /* Only after a SCHED_INPUT_LOST. attempt.task: this map must run, and cannot. */
    SCHED_MAP_BLOCKED
};

enum kill_reason {
    KILL_OUTRUN,
    KILL_RANK_LOST,
    KILL_YIELD,
    KILL_INPUT_CHANGED,
    KILL_JOB_ENDED,
    KILL_INPUT_LOST
};

/* How near an attempt is to its input. */
enum sched_locality {
    SCHED_UNLOCATED, /* a reducer, or a map with no holder */
    SCHED_SAME_RANK, /* this and the next count as DATA_LOCAL_MAPS */
    SCHED_SAME_NODE,
    SCHED_SAME_RACK, /* RACK_LOCAL_MAPS */
    SCHED_OTHER_RACK
};

struct sched_action {
    enum sched_action_type type;
    int rank;
    struct attempt_id attempt;
    uint32_t splits, freed, inputs;
    double kept;
    bool backup, offered;
    enum kill_reason reason;
    enum sched_locality locality;
};

/* Called during sched_step, which it must not call. */
typedef void sched_act(void *context, const struct sched_action *action);

struct sched;

/* NULL if memory ran out. The caller destroys it. */
struct sched *sched_create(const struct sched_config *config, sched_act *act, void *context);
void sched_destroy(struct sched *sched);

/* Returns 0, or -1 if memory ran out; then the scheduler can only be destroyed. */
int sched_step(struct sched *sched, const struct sched_event *event);

/* Whether the map must run, and waits for SCHED_INPUT_FOUND. */
bool sched_is_blocked(const struct sched *sched, uint32_t map);
/* How many attempts run. If any does, this gives the task that the oldest is at, and its rank. */
size_t sched_oldest_attempt(const struct sched *sched, struct attempt_id *attempt, int *rank);
/* The fraction of the tasks of a kind that is done, with running attempts' progress;
 * for display. */
double sched_progress(const struct sched *sched, enum task_kind kind);

#endif
