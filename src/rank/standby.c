#include "rank/standby.h"

#include "history/event_log.h"
#include "rank/master.h"

static void next_heir(struct standby *standby, const struct rank *rank)
{
    do
        standby->heir++;
    while (standby->heir == rank->leader || links_is_abandoned(rank->links, standby->heir));
    standby->heir_since = rank->now;
}

static void take_over(struct standby *standby, struct rank *rank)
{
    struct event_log log = {0};
    struct error ignored; /* as master, it will meet the error again and report it */
    event_log_replay(&log, rank->settings->request.output, &ignored);
    bool given_up = job_state_lost_rank(&log.state, rank->world.id, rank->world.rank);
    uint32_t claimed = log.latest_epoch;
    event_log_close(&log);

    if (given_up) {
        rank_step_aside(rank);
    } else if (claimed > MAX(standby->claimed_epoch, rank->epoch)) {
        /* Another rank was quicker. It gets one timeout to make itself heard. */
        standby->claimed_epoch = claimed;
        standby->heir_since = rank->now + rank->settings->rank_timeout;
    } else {
        master_take_over(rank, claimed + 1);
    }
}

void standby_check(struct standby *standby, struct rank *rank)
{
    struct links *links = rank->links;
    if (rank->master ||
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

    if (standby->heir == rank->world.rank) {
        if (rank->now >= standby->heir_since)
            take_over(standby, rank);
    } else if (links_is_idle(links, standby->heir)) {
        struct buffer ping = message_begin(rank, MESSAGE_PING);
        message_send(rank, standby->heir, &ping);
    }
}
