/* All that one rank has, and what its program may do with it. */
#ifndef FARO_RANK_STATE_H
#define FARO_RANK_STATE_H

#include "master/control.h"
#include "rank/naps.h"
#include "rank/program.h"
#include "rank/storage.h"
#include "worker/worker.h"

struct rank {
    struct program *program;
    struct world world;
    struct transport transport;
    struct links *links;
    struct link_listener listener;
    struct buffer mail;      /* senders and their messages, which are handled outside links_poll */
    struct rank_site *sites; /* of each rank */
    struct spawner spawner;
    struct helper_thread helper;
    struct file_threads file_threads;
    struct storage storage;
    struct worker worker;
    struct control control;
    struct assignment sole_job;

    /* This clock stands still while the rank does, so one that was paused accuses nobody. */
    int64_t now;
    int64_t real_time, ticked_at;
    struct naps naps;
    struct pollfd fds[SLOT_FDS * MAX_EXECUTORS + 3 + STORAGE_FDS + MAX_PROGRAM_FDS];
    int64_t launch_time;

    /* What the control has asked of the program, which is called only between its steps. */
    bool must_stand, is_barred, has_led;
    struct work_item vetting;
    struct job_ending stop; /* without a cause if there is none */
    struct error stop_cause;

    enum { RANK_RUNNING, RANK_ENDING, RANK_ENDED, RANK_FAILED } state;
    struct job_ending ending; /* once it is ending */
    struct buffer cause;
};

/* Adds the time to the event. */
void rank_control(struct rank *rank, struct control_event event);
/* Frees the message. */
void rank_send(struct rank *rank, int peer, struct buffer *message);
/* On the leader. It closes the store, tells the observer, and has all ranks leave. The ending's
 * cause is copied, and its state and counters are borrowed until then. The first one stands. */
void rank_end_program(struct rank *rank, struct job_ending ending);
/* Leaves and says why. If it is the only rank, it ends the job. */
void rank_give_up(struct rank *rank, const struct error *cause);
void rank_run_out_of_memory(struct rank *rank);

static inline const struct cluster *rank_cluster(const struct rank *rank)
{
    return control_cluster(&rank->control);
}

static inline bool rank_is_leaving(const struct rank *rank)
{
    return rank->state == RANK_FAILED || rank_cluster(rank)->role == ROLE_LEAVING;
}

#endif
