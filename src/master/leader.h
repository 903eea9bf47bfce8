/* What the masters on one rank have in common: the ranks, their slots, the time, and the one way in
 * which anything gets done. */
#ifndef FARO_MASTER_LEADER_H
#define FARO_MASTER_LEADER_H

#include "cluster/cluster.h"
#include "commit/file_action.h"
#include "net/topology.h"
#include "sched/pool.h"

enum action_type {
    ACTION_SEND,    /* peer, message */
    ACTION_PING,    /* peer: have it reply, unless something is on its way there */
    ACTION_ABANDON, /* peer: it is lost for good */
    /* peer, message_type, fields: an order for this rank, or a report for its program */
    ACTION_DELIVER,
    /* Without a sole job: answer with CONTROL_ELECTED, or CONTROL_STEP_ASIDE. */
    ACTION_STAND,
    ACTION_STOP,        /* status, cause: without a sole job, the program is to end */
    ACTION_FILE,        /* file: run it after the job's earlier ones, then CONTROL_FILE_DONE */
    ACTION_FORGET_FILES /* job: it has no more file actions */
};

/* All that it points to is borrowed, and a file action until it is given back. */
struct action {
    enum action_type type;
    int peer;
    const struct buffer *message;
    enum message_type message_type;
    struct wire fields;
    enum exit_status status;
    const char *cause;
    struct file_action *file;
    uint64_t job;
};

struct leader {
    struct cluster cluster;
    const struct rank_site *sites; /* of each rank, or NULL without a store */
    const struct transport *transport;
    struct pool *pool;
    int64_t time; /* of day; the cluster has the rank's own clock */
    void (*act)(void *context, const struct action *action);
    void *context;
    /* Then nothing more is done, since what was lost may have had to come first. */
    bool out_of_memory;

    struct buffer *offers; /* of each rank: the end of its REPORT_JOIN, less what has been taken */

    /* Collectives must begin in one order on all ranks, so one step at a time may use them, and
     * none after one was cut short. */
    bool collectives_in_use, collectives_broken;
};

static inline int64_t leader_now(const struct leader *leader)
{
    return leader->cluster.now;
}

void leader_emit(struct leader *leader, struct action action);
/* Tells the pool of an event, for one scheduler or, with NULL, for all. */
void leader_schedule(struct leader *leader, struct pool_job *sched, struct sched_event event);

/* What a rank has kept of a step from an earlier leader's time. */
struct offer {
    struct step_tag tag;
    enum holding holding;
    uint64_t layout;
    struct wire outputs; /* for each: its task, its digest and its splits */
};

/* Cuts the next one off the end of a REPORT_JOIN. */
bool offer_next(struct wire *offers, struct offer *offer);
/* Gives each offer for the step to `take`, once only. */
void leader_take_offers(struct leader *leader, struct step_tag tag,
                        void (*take)(void *context, int peer, struct offer offer), void *context);

#endif
