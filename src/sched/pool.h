/* The ranks' slots, shared by any number of jobs. Each job has its own scheduler, with the events
 * and actions of sched.h; the pool only chooses whose task gets the next free slot. It is as pure,
 * and a lone job in it gets exactly the actions that it would get from sched_step.
 *
 *     pool = pool_create(...);
 *     pool_step(pool, NULL, &event);    joins, losses and ticks: once, for all jobs
 *     job = pool_add(pool, ...);
 *     pool_step(pool, job, &event);     after a takeover: the job's recalls, then its offers
 *     pool_start(pool, job, now);
 *     pool_step(pool, job, &event);     what its attempts report
 *     pool_remove(pool, job, now);      after its last action, or to kill it
 *
 * Any of these calls but pool_add may bring actions for ANY job, through that job's own `act`,
 * which must not call the pool. Actions for one rank must reach it in order, across jobs too: the
 * slot of a killed attempt may go to another job at once. Attempt ids are unique only within a job.
 *
 * A rank never has more attempts than slots. Backups get only slots that no job can use for a first
 * attempt or a retry. Jobs cannot deadlock, because no attempt waits for a slot while it holds one:
 * a reducer starts only once its job's maps are all served, yields if it lacks input when a map
 * must run again, and takes any slot if its home is busy.
 *
 * Nothing is killed for another job. A queue that is below its share gets each slot that comes
 * free, and spans are cut short for it, so it is whole within the time of one split or reducer.
 * Tasks that take long are the ones whose work is dearest to throw away, and a reducer's kill also
 * costs its shuffle. Where a queue must not wait for them, give the others a maximum. */
#ifndef FARO_SCHED_POOL_H
#define FARO_SCHED_POOL_H

#include "sched/queues.h"
#include "sched/sched.h"

/* Who gets the next slot, of the jobs that can use it. Each policy keeps the queues' maximums. */
enum pool_policy {
    POOL_FIFO,     /* the highest priority, then the earliest arrival */
    POOL_CAPACITY, /* the queue furthest below its share; within it, as POOL_FIFO */
    POOL_FAIR      /* that queue too; within it, the job furthest below its weighted share */
};

/* Under POOL_FAIR, each step doubles a job's weight. */
enum pool_priority {
    POOL_VERY_LOW = -2,
    POOL_LOW,
    POOL_NORMAL,
    POOL_HIGH,
    POOL_VERY_HIGH,
};

struct pool_terms {
    size_t queue; /* from queues_find */
    enum pool_priority priority;
    uint64_t arrival;    /* a time or a serial number; of equal ones, the first added goes first */
    uint64_t most_slots; /* that the job may hold at once, backups included; 0 for any number */
};

struct pool;
struct pool_job;

/* Copies the queues; NULL means the default one. NULL if memory ran out. */
struct pool *pool_create(int ranks, enum pool_policy policy, const struct queues *queues);
/* Frees the jobs that are left too, with no actions. */
void pool_destroy(struct pool *pool);

/* The pool owns the job. `config->ranks` is ignored. NULL if memory ran out, or if the terms name a
 * queue or a priority that does not exist. */
struct pool_job *pool_add(struct pool *pool, const struct sched_config *config,
                          struct pool_terms terms, sched_act *act, void *context);

/* These three return 0, or -1 if memory ran out; then the pool can only be destroyed. */

/* Tells the job of the ranks that have joined or are lost, and lets it compete. Recalls, and offers
 * from ranks that have joined, count only before this. As ever, nothing is launched until every
 * rank has joined or is lost. */
int pool_start(struct pool *pool, struct pool_job *job, int64_t now);
/* SCHED_RANK_JOINED, SCHED_RANK_LOST and SCHED_TICK go to all jobs, whatever `job` is. Any other
 * event goes to `job`, and is ignored if that is NULL. */
int pool_step(struct pool *pool, struct pool_job *job, const struct sched_event *event);
/* Frees the job. Its running attempts first get SCHED_KILL with KILL_JOB_ENDED, but no verdict
 * follows. */
int pool_remove(struct pool *pool, struct pool_job *job, int64_t now);

/* Nothing is launched between these two, so several events can count as one. A tick is not among
 * them. Holds nest. The second returns as those above. */
void pool_hold(struct pool *pool);
int pool_release(struct pool *pool);

/* For display: the job's scheduler, for sched_progress, and the slots that it holds. */
const struct sched *pool_job_sched(const struct pool_job *job);
uint64_t pool_job_slots(const struct pool_job *job);

/* In any letter case; false for anything else. */
bool pool_parse_policy(const char *text, enum pool_policy *policy);       /* fifo, capacity, fair */
bool pool_parse_priority(const char *text, enum pool_priority *priority); /* VERY_LOW...VERY_HIGH */
const char *pool_priority_name(enum pool_priority priority);

#endif
