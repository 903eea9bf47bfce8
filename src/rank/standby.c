#include "rank/standby.h"

static void next_heir(struct standby *standby, const struct rank *rank)
{
    do
        standby->heir++;
    while (standby->heir == rank->leader || links_is_abandoned(rank->links, standby->heir));
    standby->heir_since = rank->now;
}

void standby_check(struct standby *standby, struct rank *rank)
{
    struct links *links = rank->links;
    if (rank->leadership ||
        !rank_suspects(rank, rank->leader, rank->now - links_heard_at(links, rank->leader))) {
        standby->suspicious = false;
        return;
    }
    if (!standby->suspicious) {
        standby->suspicious = true;
        standby->heir = -1;
        next_heir(standby, rank);
    }
    while (
        standby->heir < rank->world.rank &&
        rank_suspects(rank, standby->heir,
                      rank->now - MAX(standby->heir_since, links_heard_at(links, standby->heir))))
        next_heir(standby, rank);

    if (standby->heir != rank->world.rank)
        rank_ping(rank, standby->heir);
    else if (rank->now >= standby->heir_since)
        standby->heir_since = rank->now + rank->program->lead(rank->program, true);
}
