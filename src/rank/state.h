/* What the roles of one rank share. */
#ifndef FARO_RANK_STATE_H
#define FARO_RANK_STATE_H

#include "base/helper_thread.h"
#include "executor/spawner.h"
#include "net/links.h"
#include "rank/program.h"
#include "worker/protocol.h"

#include <poll.h>

/* For waiting.h. */
struct rank_waiting {
    /* Waits a little for the descriptors, and moves the rank's clock on. */
    void (*nap)(struct rank *rank, struct pollfd *fds, size_t count, bool was_active);
    int64_t checked_at;
    bool was_active;
};

struct rank {
    struct program *program;
    const struct settings *settings; /* these two are the program's */
    struct observer *observer;
    struct world world;
    struct links *links;
    struct rank_site *sites; /* of each rank */
    struct store *store;     /* or NULL */
    struct spawner spawner;
    struct helper_thread helper;
    struct rank_waiting waiting;

    /* This clock stands still while the rank does, so one that was paused accuses nobody. */
    int64_t now;
    uint64_t launch_id;
    int64_t launch_time;

    uint32_t term; /* of the leader; 0 until one has been heard */
    int leader;
    int lost_ranks;

    struct worker *worker;
    struct leader *leadership; /* while this rank leads */

    bool leaving, leaving_together, program_ended;
    enum exit_status status;
};

/* A message is begun, filled, and posted to any number of ranks; then its maker frees it. */
struct buffer message_begin(const struct rank *rank, enum message_type type);
struct buffer job_message_begin(const struct rank *rank, enum message_type type,
                                struct job_tag tag);
/* These two also free it. */
void message_send(struct rank *rank, int peer, struct buffer *message);
void message_broadcast(struct rank *rank, struct buffer *message);

/* Has the peer reply, unless something else is on its way there. */
void rank_ping(struct rank *rank, int peer);
/* The longest that a healthy worker leaves the leader without a word. */
int64_t rank_idle_beat(const struct rank *rank);
/* Gives a peer up for good. */
void rank_lose_peer(struct rank *rank, int peer);
/* Why a peer that has been silent this long is to be given up, or NULL if it is not. */
const char *rank_suspects(const struct rank *rank, int peer, int64_t silence);

/* Leaves without a word, because others carry on without this rank. They give the job's status,
 * which mpirun would replace with any but 0 from here. */
void rank_step_aside(struct rank *rank);
/* Leaves and says why. If it is the only rank, it ends the job. */
void rank_give_up(struct rank *rank, const struct error *cause);
void rank_run_out_of_memory(struct rank *rank);

#endif
