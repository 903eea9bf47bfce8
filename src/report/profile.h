/* A job's past, as its event log tells it: who ran what, and when. It can follow a log that grows.
 *
 * Times are microseconds since the job's launch, without the pauses before each --resume. */
#ifndef FARO_REPORT_PROFILE_H
#define FARO_REPORT_PROFILE_H

#include "history/attempt_facts.h"
#include "history/job_state.h"
#include "history/log_reader.h"
#include "history/outline.h"

/* The page's scripts know these two lists by number. */
enum outcome {
    OUTCOME_RUNNING,
    OUTCOME_DONE,
    OUTCOME_FAILED,
    OUTCOME_KILLED,
    OUTCOME_REPEATED /* it finished, but its task had to run again */
};
enum nearness { NEAR_UNKNOWN, NEAR_RANK, NEAR_NODE, NEAR_RACK, NEAR_REMOTE, NEARNESSES };

struct profile_attempt {
    struct attempt_id id;
    uint32_t splits; /* of its span, after any cuts */
    uint32_t step, rank, slot;
    uint32_t group; /* as group_number gives it */
    enum outcome outcome;
    enum nearness nearness;
    bool backup;
    bool remakes; /* its step had finished, and a partition of it had to be made again */
    int64_t start, end, cpu, waited;
    uint64_t bytes, records, keys; /* of its input */
    uint64_t scratch, written;
    struct row_counts counts;
    uint32_t input, cause, printed; /* in the profile's texts */
    json_t *hot_key;                /* that field of its "done" event, or NULL */
};

/* One run of a job: the only one, or a step of a chain. It is a map stage and, if it has reducers,
 * a reduce stage. */
struct profile_step {
    uint32_t number; /* 0 for the job that writes the output */
    uint32_t name;   /* in the texts */
    json_t *inputs;  /* as its "job" event lists them; NULL in a log from before they were listed */
    json_t *widths;  /* that event, or NULL */
    json_t *outline; /* or NULL */
    uint32_t first_group;
    bool unsorted;
    uint32_t task_counts[STAGE_KINDS];
    uint32_t *finishers[STAGE_KINDS]; /* for each task, 1 + the attempt that counts, or 0 */
    uint32_t running[STAGE_KINDS];
    bool repeated;             /* a later one is the same step again */
    uint32_t remade, restored; /* partitions, after it had finished */
    uint64_t input_bytes;
    int64_t start, end;         /* without what was made again */
    int64_t alone[STAGE_KINDS]; /* how long no other stage ran beside this one */
};

struct profile_rank {
    uint32_t host, slots;
    uint64_t memory;
    ARRAY(uint32_t) running; /* for each slot, 1 + its attempt, or 0 */
    int64_t heard_at;        /* when an attempt of its own last ended */
};

enum mark_type {
    MARK_LOST,
    MARK_BANNED,
    MARK_MASTER,
    MARK_RESTART,
    MARK_RESUME,
    MARK_INJECT,
    MARK_REMAKE,
    MARK_RESTORE
};

struct profile_mark {
    enum mark_type type;
    int64_t time;
    int64_t silence; /* before it: of the lost rank, or of the log */
    uint32_t rank, text;
};

/* Where the time went. While maps and reducers both run, they share it by their numbers. */
enum { SPENT_STARTING = STAGE_KINDS, SPENT_IDLE, SPENT_QUEUED, SPENT_KINDS };

/* Starts zeroed. Its holder frees it, also after an error. */
struct profile {
    /* If the holder sets this, the profile ends where a later launch resumes that one's job. */
    uint64_t last_launch;
    bool is_past_last_launch;

    ARRAY(struct profile_attempt) attempts; /* by start */
    ARRAY(struct profile_step) steps;
    ARRAY(uint32_t) busy_steps; /* those with an attempt that runs */
    ARRAY(struct profile_rank) ranks;
    ARRAY(struct profile_mark) marks;
    json_t *texts, *text_numbers; /* each text once; number 0 is the empty one */
    struct job_state state;

    uint32_t world_size; /* of the latest launch, which the traffic is from */
    uint64_t traffic[MAX_RANK_GROUPS][MAX_RANK_GROUPS]; /* from, to */
    json_t *options, *ending;                           /* the latest such events, or NULL */
    json_t *transports; /* in words, one for each change; NULL before the first */
    json_t *arguments; /* by each INPUT's number: its first `path`, its `files` and their `bytes` */

    int64_t started, logged_at; /* since 1970 */
    int64_t now, origin;
    int64_t spent[SPENT_KINDS];
    uint32_t running[STAGE_KINDS];
    uint32_t furthest_step;
    uint32_t group_count; /* of all steps */
    uint32_t chain;       /* its name, in the texts */
    uint32_t open_steps;  /* that the latest master has begun, and that have not finished */
    bool is_served;       /* the latest launch is a server's job */
    bool has_logged_ending;
    bool has_had_slot; /* in that launch */
    size_t printed_bytes;
    struct log_reader reader;
};

/* Takes in what has been logged since the last call. An output with no log gives no events. */
int profile_update(struct profile *profile, const char *output, struct error *error);
void profile_free(struct profile *profile);

/* Ends a job whose log has no ending, or another one than its command or its server gave. */
void profile_conclude(struct profile *profile, const char *status, const char *cause);

/* Whether a server's job has tasks to run, and no slot for any. */
bool profile_awaits_slot(const struct profile *profile);
/* As the log's last event has it, but "killed" for that kind of failure. Or else "queued",
 * "running" or, if the log has long been silent, "interrupted". */
const char *profile_status(const struct profile *profile);
/* The job's name, or "job" until it is known. */
const char *profile_name(const struct profile *profile);
const char *profile_text(const struct profile *profile, uint32_t number);

static inline bool profile_has_begun(const struct profile *profile)
{
    return profile->world_size;
}

static inline bool profile_is_query(const struct profile *profile)
{
    return profile->steps.count && profile->steps.items[0].outline;
}

/* Among those of all steps. */
static inline uint32_t group_number(const struct profile_step *step, struct task_group group)
{
    return step->first_group + (uint32_t)group.next - 1;
}

static inline struct task_group group_of_task(const struct profile_step *step, enum task_kind kind,
                                              uint32_t task)
{
    return outline_group_of(step->outline, step->task_counts, kind, task);
}

static inline int64_t attempt_duration(const struct profile *profile,
                                       const struct profile_attempt *attempt)
{
    return (attempt->outcome == OUTCOME_RUNNING ? profile->now : attempt->end) - attempt->start;
}

/* Without the wait for its input. */
static inline int64_t attempt_working_time(const struct profile *profile,
                                           const struct profile_attempt *attempt)
{
    return attempt_duration(profile, attempt) - attempt->waited;
}

#endif
