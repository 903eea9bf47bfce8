#include "rank/leave.h"

#include "base/clock.h"

/* Ranks that leave together get this long before a stopped one is suspected. */
#define PROMPT_LEAVE (200 * MILLISECOND)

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
    if (!done && rank->now - leave->since <= rank->program->settings->rank_timeout)
        return;
    leave->is_over = true;
    leave->together &= done;
    /* mpirun would wait for ever for a stopped rank. Woken, it finds that the job has ended. */
    if (leave->is_ordered && !leave->together)
        world_wake_neighbours(&rank->world);
}
