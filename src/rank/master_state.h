/* What the parts of the master share. */
#ifndef FARO_RANK_MASTER_STATE_H
#define FARO_RANK_MASTER_STATE_H

#include "rank/chain.h"
#include "rank/leader.h"
#include "rank/tenure.h"
#include "sched/sched.h"
#include "shuffle/exchange.h"
#include "worker/slots.h"

/* A worker's REPORT_RESULT, while the scheduler decides what becomes of it. */
struct reported_result {
    struct attempt_id attempt;
    int rank;
    const char *printed;
    struct attempt_facts facts;
    struct task_result result;
};

struct master {
    struct rank *rank;
    struct assignment job;
    enum { MASTER_GATHERING, MASTER_RUNNING, MASTER_ENDED } phase;
    struct tenure tenure;
    int64_t started_at, fence_checked_at, logged_at;

    /* A step of a chain has no tenure: it keeps only a log's state,
     * and writes to its root's log. */
    struct master *root; /* itself, unless it is a step */
    struct chain *chain; /* a root's, or NULL */
    bool is_unlogged, has_logged_members;
    struct counters driver_counters;

    uint64_t planning_failures;
    struct buffer plan_message; /* empty until planned; the next two point into it */
    struct job_plan plan;
    struct job_spec spec;
    struct buffer checkpoints;

    struct pool_job *sched; /* the pool's, while the job runs */
    struct reported_result *reported;
    bool said_maps_done;
    uint32_t joining_attempts;
    struct task_record {
        uint32_t failures, crashes_injected;
        char *last_failure;
    } * records[STAGE_KINDS];

    /* The ending is decided in the midst of things, and carried out once they are through. */
    bool decided;
    enum exit_status verdict;
    struct buffer cause;
};

static inline const struct job_state *master_job(const struct master *master)
{
    return &master->tenure.log.state;
}

/* Begins a message about the job. */
static inline struct buffer master_order(const struct master *master, enum message_type type)
{
    return job_message_begin(master->rank, type, master_tag(master));
}

static inline enum exit_status master_failure_status(const struct master *master, bool bad_path)
{
    enum exit_status special = master->job.settings->status_for_bad_paths;
    return bad_path && special ? special : STATUS_FAILED;
}

/* NULL if memory ran out. It copies the plan. */
struct master *master_create_step(struct master *root, const struct assignment *job,
                                  faro_bytes plan);
/* For a root. The first starts its driver anew. The second stops its tasks, and waits for their
 * input under a new epoch. */
void master_plan_again(struct master *master);
void master_begin_again(struct master *master);
/* To an executor of this rank. The answer is a REPORT_PLANNED. */
void master_order_planning(struct master *master, const struct job_request *request);
/* Takes the job off the ranks. */
void master_withdraw(struct master *master);

/* The first verdict stands. */
void master_decide(struct master *master, enum exit_status verdict, const char *format, ...)
    PRINTF_LIKE(3, 4);
void master_fail(struct master *master, const struct error *error);
/* Carries out the verdict, if there is one. */
void master_conclude(struct master *master);

/* Takes the event. If it cannot be written the job fails, and this returns false. */
bool master_log(struct master *master, json_t *event);
/* For the summary. Each ends in a NUL. */
void master_log_notes(struct master *master, faro_bytes notes);
void master_notice(struct master *master, const char *format, ...) PRINTF_LIKE(2, 3);

/* Scheduling: master_tasks.c. */
void master_begin_scheduling(struct master *master);
void master_step(struct master *master, struct sched_event event);
void master_on_result(struct master *master, int peer, struct wire report);
/* Whether the log has a task's part as published, and the output does not. */
bool master_lacks_part(const struct master *master, uint32_t task);
void master_free_records(struct master *master);

/* Success, after joining the parts if their format wants that: master_joining.c. */
void master_on_tasks_done(struct master *master);
void master_on_joined(struct master *master, struct wire report);

/* --inject: master_faults.c. */
int master_check_faults(const struct master *master, struct error *error);
void master_fire_due_faults(struct master *master);
bool master_should_crash(struct master *master, struct attempt_id attempt);

#endif
