/* All of one rank's decisions: who is alive, who leads and, on the leader, what each job does next.
 * It takes an event, and answers with the actions of leader.h and with what it tells the observers.
 * It touches no network, file or clock, so the simulator runs it just as a rank's loop does.
 *
 * This file only routes. cluster.h and master.h have the two state machines. */
#ifndef FARO_MASTER_CONTROL_H
#define FARO_MASTER_CONTROL_H

#include "master/master.h"

enum control_event_type {
    CONTROL_START,
    CONTROL_TICK,      /* about every 25 ms */
    CONTROL_MESSAGE,   /* peer, message */
    CONTROL_SHUNNED,   /* peer, term: it has given this rank up */
    CONTROL_SIGNAL,    /* the user wants the ranks to stop */
    CONTROL_FILE_DONE, /* file */

    /* From the program. All but the first two are for the leader. */
    CONTROL_ELECTED,
    CONTROL_STEP_ASIDE, /* leave without a word, because others carry on without this rank */
    CONTROL_ADD_JOB,    /* assignment */
    CONTROL_END_JOB,    /* job, status, cause */
    CONTROL_SHUT_DOWN,  /* status: tell all ranks to leave */
};

struct control_event {
    enum control_event_type type;
    int64_t now;  /* by a clock that stands still while the rank does */
    int64_t time; /* of day */
    int peer;
    uint32_t term;
    faro_bytes message;
    struct file_action *file;
    const struct assignment *assignment;
    uint64_t job;
    enum exit_status status;
    const char *cause;
};

/* All borrowed. */
struct control_setup {
    const struct world *world;
    const struct transport *transport;
    const struct rank_site *sites; /* NULL without a store */
    int64_t timeout;
    enum pool_policy policy;
    const struct queues *queues;
    struct observer *observer; /* for news of the ranks */
    /* If the ranks run just one job, whoever leads runs it, and its output decides who that is. Its
     * ending stays valid until control_free. */
    const struct assignment *sole_job;

    /* Neither may call control_step. */
    void (*act)(void *context, const struct action *action);
    struct peer_status (*probe)(void *context, int peer);
    void *context;
};

struct control {
    struct control_setup setup;
    struct leader leader;
    ARRAY(struct master *) masters;
    uint32_t rival_epoch; /* the latest that another candidate was seen to claim */
    int64_t shown_at;
};

/* It must not move afterwards. False if memory ran out; the caller frees it either way, once no
 * file action is being run. */
bool control_init(struct control *control, const struct control_setup *setup);
void control_free(struct control *control);

/* Returns 0, or -1 if memory ran out; then it can only be freed. */
int control_step(struct control *control, const struct control_event *event);

static inline const struct cluster *control_cluster(const struct control *control)
{
    return &control->leader.cluster;
}

/* NULL if no such job is running. */
const struct master *control_find_master(const struct control *control, uint64_t job);

#endif
