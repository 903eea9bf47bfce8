#include "rank/leave.h"

#include "net/dismissal.h"

/* Ranks that leave together get this long before a stopped one is suspected. */
#define PROMPT_LEAVE (200 * MILLISECOND)
/* The same, before Slurm is asked to wake ranks. */
#define SLOW_LEAVE SECOND

static bool is_gone(const struct rank *rank, int peer)
{
    return world_saw_rank_exit(&rank->world, peer) || links_is_broken(rank->links, peer);
}

static bool any_peer_is_gone(const struct rank *rank)
{
    for (int peer = 0; peer < rank->world.size; peer++)
        if (is_gone(rank, peer))
            return true;
    return false;
}

static bool last_order_has_arrived(const struct rank *rank)
{
    for (int peer = 0; peer < rank->world.size; peer++)
        if (!links_is_idle(rank->links, peer) && !links_is_abandoned(rank->links, peer) &&
            !is_gone(rank, peer))
            return false;
    return true;
}

static bool has_waited_enough(struct rank *rank, struct leave *leave)
{
    if (leave->is_ordered && !leave->woke_neighbours && rank->now - leave->since > PROMPT_LEAVE) {
        leave->woke_neighbours = true;
        world_wake_neighbours(&rank->world);
    }
    if (rank->worker.left_collective || (leave->woke_neighbours && any_peer_is_gone(rank)))
        leave->together = false;
    if (!leave->together)
        return rank->state != RANK_ENDED || !leave->is_ordered || last_order_has_arrived(rank);
    if (leave->in_barrier) {
        int status = collective_poll(&leave->barrier);
        leave->together = status >= 0;
        return status > 0;
    }
    if (links_are_idle(rank->links) && !holdings_are_in_collective(&rank->worker)) {
        collective_begin_barrier(&leave->barrier, &rank->world);
        leave->in_barrier = true;
    }
    return false;
}

/* ---- Ranks that the launcher would wait for ---- */

/* `faro -np` ends its mpirun itself. */
static bool must_mind_launcher(const struct rank *rank, const struct leave *leave)
{
    return leave->is_ordered && !rank->program->settings->launch_id;
}

static bool leads(const struct rank *rank)
{
    return rank_cluster(rank)->leader == rank->world.rank;
}

/* A neighbour is gone or gets woken, and one that knows that it was given up leaves by itself. */
static bool may_never_exit(const struct rank *rank, int peer)
{
    if (peer == rank->world.rank || world_is_neighbour(&rank->world, peer))
        return false;
    return cluster_has_lost(rank_cluster(rank), peer)
               ? !links_has_shunned(rank->links, peer)
               : leads(rank) && !links_is_idle(rank->links, peer);
}

static bool any_may_never_exit(const struct rank *rank)
{
    for (int peer = 0; peer < rank->world.size; peer++)
        if (may_never_exit(rank, peer))
            return true;
    return false;
}

/* A rank that is woken and leaves by itself keeps srun's status at the job's. */
static bool awaits_woken_ranks(const struct rank *rank, struct leave *leave, bool has_left_the_rest)
{
    if (!must_mind_launcher(rank, leave) || !leads(rank) || !any_may_never_exit(rank))
        return false;
    if (!leave->asked_to_wake && (has_left_the_rest || rank->now - leave->since > SLOW_LEAVE)) {
        leave->asked_to_wake = true;
        leave->waking_until = dismissal_wake_ranks() ? rank->now + DISMISSAL_WAKING : 0;
    }
    return rank->now < leave->waking_until;
}

/* The leader does, and the first rank of another host: the leader's may be mpirun's own, which is
 * outside Slurm's step, or may just have failed. */
static bool speaks_to_slurm(const struct rank *rank)
{
    const struct cluster *cluster = rank_cluster(rank);
    const struct peer *peers = rank->world.peers;
    int deputy = 0;
    while (deputy < rank->world.size && (cluster_has_lost(cluster, deputy) ||
                                         peers[deputy].machine == peers[cluster->leader].machine))
        deputy++;
    return leads(rank) || deputy == rank->world.rank;
}

/* ---- Leaving ---- */

struct leave leave_begin(const struct rank *rank)
{
    struct departure departure = rank_cluster(rank)->departure;
    bool is_alone = rank->world.size == 1;
    return (struct leave){.is_over = is_alone,
                          .together = is_alone || departure.is_together,
                          .is_ordered = departure.is_ordered,
                          .since = rank->now};
}

void leave_advance(struct rank *rank, struct leave *leave)
{
    bool done = has_waited_enough(rank, leave);
    bool is_late = rank->now - leave->since > rank->program->settings->rank_timeout;
    if (awaits_woken_ranks(rank, leave, done) || (!done && !is_late))
        return;
    leave->is_over = true;
    leave->together &= done;
    /* mpirun would wait for ever for a stopped rank. Woken, it finds that the job has ended. */
    if (leave->is_ordered && !leave->together)
        world_wake_neighbours(&rank->world);
    if (must_mind_launcher(rank, leave) && !leave->together && (!done || any_may_never_exit(rank)))
        dismissal_begin((struct dismissal){speaks_to_slurm(rank), leads(rank) || !done,
                                           (int)rank_cluster(rank)->departure.status});
}
