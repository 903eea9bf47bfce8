/* Ranks without a master that take the same steps, and how they wait for each other. Unlike a job,
 * a team does not outlive a rank: after an error in a wait it is out of step, and MPI keeps the
 * buffers that it was given. */
#ifndef FARO_NET_TEAM_H
#define FARO_NET_TEAM_H

#include "net/collective.h"
#include "net/links.h"

struct team {
    struct world world;
    struct links *links;
    int64_t timeout; /* for each wait */
    int64_t now, waits_since;
    bool is_out_of_step; /* so the ranks cannot leave together */
    /* What a rank does while it waits. Unless the owner sets it, that is team_turn and a nap. */
    int (*while_waiting)(struct team *team, struct error *error);
};

/* Fills a zeroed team, which is stopped also after an error. */
int team_start(struct team *team, int64_t timeout, struct error *error);
void team_stop(struct team *team, int exit_status);
/* For an error after which this rank cannot keep step. Returns -1. */
int team_fall_out_of_step(struct team *team);

/* The lowest rank on that one's host, which speaks for the host. */
int team_host_of(const struct team *team, int rank);

/* From here, the ranks have the timeout to get further. */
void team_begin_wait(struct team *team);
/* Serves the links once, without sleeping. It fails after a signal to stop, or the timeout. */
int team_turn(struct team *team, struct error *error);

/* ---- All ranks call these ---- */

int team_await(struct team *team, struct collective *collective, struct error *error);
int team_meet(struct team *team, struct error *error);
/* Each rank has filled its own entry. */
int team_share(struct team *team, void *all, size_t size_each, struct error *error);
/* Appends each rank's text, with its NUL, on rank 0. */
int team_collect(struct team *team, const struct buffer *text, struct buffer *all,
                 struct error *error);
/* If any rank's status is an error, or a signal has asked it to stop, all fail with the cause of
 * the first. */
int team_agree(struct team *team, int status, struct error *error);

#endif
