/* What the event log says of a job. One function applies an event, both as it happens and when the
 * log is replayed. docs/formats.md lists the events. */
#ifndef FARO_HISTORY_JOB_STATE_H
#define FARO_HISTORY_JOB_STATE_H

#include "base/task_id.h"
#include "history/counters.h"

#define MAX_STEPS 1000000

/* What a resumed job must share with the original. */
struct fingerprint {
    uint64_t code, input, params;
};

/* A map's entry in the checkpoint file of one executor. Epochs start at 1, so 0 means none. */
struct checkpoint_place {
    uint32_t epoch, rank, slot;
    uint64_t offset;
};

/* The maps of a span are done together. Each has its digest, and the first has all the rest. A map
 * that is unfinished again keeps its digest, since reducers may have read that output. */
struct task_state {
    enum { TASK_UNFINISHED, TASK_DONE, TASK_SKIPPED } state;
    uint32_t splits; /* of the finished span that it begins, or 0 */
    uint64_t digest, part_size;
    bool has_header; /* its files are tables that start with one */
    struct checkpoint_place checkpoint;
    struct counters counters; /* of the one attempt that counts */
    json_t *hot_key;          /* that field of a reducer's "done" event, or NULL */
    char *skipped_input, *skip_cause;
};

/* Of the latest launch only: one mpirun, or several that one faro -np started. */
struct launch_state {
    uint64_t id;
    int64_t started; /* microseconds since 1970 */
    struct counters counters;
    uint32_t backups, takeovers, restarts, ranks_lost;
    uint32_t ranks_absent;      /* lost by its server before it began */
    uint32_t kept[STAGE_KINDS]; /* tasks that an earlier launch spared this one */
    ARRAY(int) lost_ranks;      /* of the latest mpirun */
    uint64_t world;             /* names that mpirun */
    int master;
    uint64_t fired_faults; /* a bit for each --inject */
};

/* Among the files of the code, the compiled job itself. */
#define CODE_OF_JOB "job"

/* A zeroed state is of a job with no events. Its holder frees it. */
struct job_state {
    char *name; /* NULL until the job is planned */
    struct fingerprint fingerprint;
    bool is_redone; /* from the start, so its last job may be planned anew, with as many tasks */
    char *moment;   /* the latest, as PARAM_MOMENT tells; or NULL */
    bool records_itself;   /* so each epoch plans it anew, with the tasks that are left */
    json_t *code, *inputs; /* as in the "sources" events; or NULL */
    json_t *side_inputs;   /* their events, by key; or NULL */
    int64_t revision;      /* the highest in them */
    int64_t sizing;        /* likewise */
    uint64_t library;      /* the hash of CODE_OF_JOB in the first */
    bool unsorted;         /* its shuffle */
    json_t *outline;       /* as outline.h tells, or NULL */
    uint32_t task_counts[STAGE_KINDS];
    uint32_t finished[STAGE_KINDS]; /* done or skipped */
    struct task_state *tasks[STAGE_KINDS];
    struct launch_state launch;
    int64_t first_launch;       /* when that was, as launch_state has it */
    uint32_t epoch;             /* of the latest master that logged anything */
    bool has_failed;            /* that master has said so, last */
    uint32_t restarts;          /* in all launches */
    json_t *transport;          /* of the latest epoch; NULL if its release did not log one */
    json_t *steps;              /* a chain's "step" events, by number, with gaps; or NULL */
    json_t *driver_counters;    /* of a chain that has succeeded; or NULL */
    json_t *transcripts;        /* of --explain, by task; or NULL */
    json_t *notes;              /* planning's notes as keys, with true for a remark; or NULL */
    ARRAY(uint64_t) launch_ids; /* of all launches so far */
};

void job_state_free(struct job_state *state);
/* Events and fields that this version does not know are ignored. */
int job_state_apply(struct job_state *state, json_t *event, struct error *error);

/* The kind of task that writes the part files. */
static inline enum task_kind final_kind(uint32_t reducers)
{
    return reducers ? TASK_REDUCE : TASK_MAP;
}

/* The "step" event of one that has finished, or NULL. */
json_t *job_state_step(const struct job_state *state, uint32_t step);
/* Of the tasks that write the parts, for a step of a chain. */
uint64_t job_state_output_digest(const struct job_state *state);
/* Where a "step" event says that a part is saved. */
struct checkpoint_place step_saved_place(json_t *step, uint32_t part);

/* Of the task's latest attempt to finish under --explain, or NULL. */
const char *job_state_transcript(const struct job_state *state, enum task_kind kind, uint32_t task);

bool job_state_knows_launch(const struct job_state *state, uint64_t launch);
bool job_state_lost_rank(const struct job_state *state, uint64_t world, int rank);
/* Fills a zeroed set, which the caller frees. Each task counts once. Of a chain's steps, it has
 * only the jobs' own counters. */
int job_state_counters(const struct job_state *state, struct counters *total, struct error *error);

#endif
