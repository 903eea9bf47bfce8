/* Who is alive, and who leads, as one rank sees it. Events come in and actions go out; it touches
 * no network, file or clock.
 *
 * One rank leads for a term. It gives up the ranks that fall silent, and they never come back. The
 * others watch only the leader. When it falls silent they look to the lowest rank that still
 * answers, which stands for election. The election itself is held elsewhere: a job's output
 * directory decides it, since that is what two leaders would fight over.
 *
 *   FOLLOWER <-> SUSPICIOUS <-> CANDIDATE -> LEADER -> SHUTTING_DOWN
 *
 * Rank 0 starts as a candidate, and every role can end in LEAVING. */
#ifndef FARO_CLUSTER_CLUSTER_H
#define FARO_CLUSTER_CLUSTER_H

#include "graph/settings.h"
#include "worker/protocol.h"

enum cluster_role {
    ROLE_FOLLOWER,
    ROLE_SUSPICIOUS,    /* the leader is silent, so it waits for the successor */
    ROLE_CANDIDATE,     /* it is the successor itself; messages wait for the outcome */
    ROLE_LEADER,        /* it runs the jobs' masters */
    ROLE_SHUTTING_DOWN, /* it has told all ranks to leave, itself among them */
    ROLE_LEAVING,
};

enum cluster_event_type {
    CLUSTER_START,
    CLUSTER_TICK,     /* about every 25 ms */
    CLUSTER_MESSAGE,  /* peer, message */
    CLUSTER_SHUNNED,  /* peer, term: it has given this rank up */
    CLUSTER_SIGNAL,   /* the leader is to be asked to stop */
    CLUSTER_ELECTED,  /* term, or 0 if no file has chosen one */
    CLUSTER_DEFEATED, /* another candidate was quicker */
    CLUSTER_STEP_ASIDE,
    CLUSTER_SHUT_DOWN, /* status */
};

struct cluster_event {
    enum cluster_event_type type;
    int64_t now;
    int peer;
    uint32_t term;
    faro_bytes message;
    enum exit_status status;
};

enum cluster_action_type {
    CLUSTER_SEND,    /* peer, message */
    CLUSTER_PING,    /* peer: have it reply, unless something is on its way there */
    CLUSTER_DELIVER, /* peer, message_type, fields: an order of the leader's, or a report to it */
    CLUSTER_STAND,   /* hold the election */
    CLUSTER_JOINED,  /* peer, fields: what it holds; text: why it cannot work, or "" */
    CLUSTER_LOST,    /* peer: give it up for good */
    CLUSTER_NOTICE,  /* text, for the user */
};

/* All that it points to is borrowed. */
struct cluster_action {
    enum cluster_action_type type;
    int peer;
    const struct buffer *message;
    enum message_type message_type;
    struct wire fields;
    const char *text;
};

/* What the links know of a peer. */
struct peer_status {
    int64_t heard_at, unanswered_for;
    bool has_exited, is_unreachable;
};

struct member {
    enum { MEMBER_AWAITED, MEMBER_JOINED, MEMBER_LOST } state; /* only the leader sees any join */
    uint32_t slots;
    uint64_t memory;
    const char *lost_because;
    int lost_after; /* so many others */
};

struct cluster {
    /* The caller sets these, which are borrowed, and zeroes the rest. Neither function may call
     * cluster_step. */
    const struct world *world;
    int64_t timeout;
    /* The namenode is the lowest rank that is not lost. So a candidate that must read the store has
     * to give up the silent ranks before it is elected. */
    bool elects_in_store;
    void (*act)(void *context, const struct cluster_action *action);
    struct peer_status (*probe)(void *context, int peer);
    void *context;

    enum cluster_role role;
    int64_t now;
    uint32_t term; /* 0 until a leader has been heard */
    int leader;
    struct member *members;
    int awaited, lost; /* how many members are */

    int successor;      /* while it is suspicious: the ranks below this one are all silent */
    int64_t since;      /* when it began to wait for the successor, or to lead */
    struct buffer mail; /* a candidate's: senders and their messages */
    bool is_signalled;
    uint32_t stop_sent_in; /* 1 + the term */

    struct departure {
        bool is_ordered, is_together; /* by the leader; and with every rank there */
        enum exit_status status;
    } departure;
};

/* False if memory ran out. The caller frees it either way. */
bool cluster_init(struct cluster *cluster);
void cluster_free(struct cluster *cluster);
/* Returns 0, or -1 if memory ran out. */
int cluster_step(struct cluster *cluster, const struct cluster_event *event);

static inline bool cluster_has_lost(const struct cluster *cluster, int peer)
{
    return cluster->members[peer].state == MEMBER_LOST;
}

/* Ranks are lost, or seemingly about to be. */
bool cluster_misses_ranks(const struct cluster *cluster);

#endif
