/* The role of the rank that leads: it knows which ranks are there,
 * and runs a master for each job. */
#ifndef FARO_RANK_LEADER_H
#define FARO_RANK_LEADER_H

#include "rank/master.h"

struct member {
    enum { MEMBER_AWAITED, MEMBER_JOINED, MEMBER_LOST } state;
    uint32_t slots;
    uint64_t memory;
    struct buffer
        kept; /* the end of its REPORT_JOIN: what it holds from an earlier leader's time */
    const char *lost_because;
};

struct leader {
    struct rank *rank;
    int64_t started_at, shown_at;
    struct member *members;
    int awaited;
    ARRAY(int) fresh_losses; /* that the masters have yet to hear of */
    bool ended;
    ARRAY(struct master *) masters;
    struct pool *pool;
    uint64_t steps_numbered;

    /* Collectives must begin in one order on all ranks, so one job at a time may use them, and none
     * after one was cut short. */
    const struct master *in_collectives;
    bool collectives_broken;
};

/* Makes this rank lead, in place of the leader and of all lower ranks, if there were any. False if
 * the rank has had to give up. */
bool leader_begin(struct rank *rank, uint32_t term);
/* NULL is fine. */
void leader_destroy(struct leader *leader);
/* Tells all ranks to leave. */
void leader_shut_down(struct leader *leader, enum exit_status status);

/* Starts a master's job. The leader destroys the master after the job's end. */
void leader_add(struct leader *leader, struct master *master);
/* A number for a step of a chain, that no other job has had or will have. */
uint64_t leader_number_step(struct leader *leader);
/* NULL if no such job is running. */
struct master *leader_find(const struct leader *leader, uint64_t number);

/* Lets the masters act on what has happened. The next two end with this. */
void leader_carry_on(struct leader *leader);
void leader_on_report(struct leader *leader, int peer, enum message_type type, struct wire report);
/* Call about every 25 ms. */
void leader_tick(struct leader *leader);
/* The part of a tick that gives up silent ranks. It calls no master, so one may be waiting. */
void leader_check_members(struct leader *leader);

/* Tells the pool of the ranks' slots of an event, for one job or, with NULL, for all. */
void leader_step(struct leader *leader, struct pool_job *job, struct sched_event event);
/* A layout and maps' digests that a rank has kept of a job. They can be taken once. */
struct wire leader_take_offers(struct leader *leader, int peer, uint64_t number,
                               struct buffer *room);
/* Ranks are lost, or seemingly about to be. */
bool leader_misses_ranks(const struct leader *leader);

#endif
