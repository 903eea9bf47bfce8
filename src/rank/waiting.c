#include "rank/waiting.h"

#include "base/units.h"
#include "rank/leader.h"
#include "store/store.h"

#define CHECK_INTERVAL (25 * MILLISECOND)

bool rank_advance_store(struct rank *rank)
{
    struct error error;
    int status = store_advance(rank->store, &error);
    if (status < 0)
        rank_give_up(rank, &error);
    return status > 0;
}

/* Only a standby that is taking over gets here without leading. The namespace comes before any
 * job's log, so it becomes the namenode first, and must itself notice whoever else has gone. */
static void check_peers_as_heir(struct rank *rank)
{
    for (int peer = 0; peer < rank->world.size; peer++)
        if (peer < rank->world.rank || peer == rank->leader ||
            rank_suspects(rank, peer, links_waiting_for(rank->links, peer)))
            rank_lose_peer(rank, peer);
}

void rank_wait_a_little(struct rank *rank, int fd, short events)
{
    struct rank_waiting *waiting = &rank->waiting;
    struct pollfd fds[] = {{fd, events, 0}, {rank->store ? store_fd(rank->store) : -1, POLLIN, 0}};
    waiting->nap(rank, fds, COUNT_OF(fds), waiting->was_active);
    waiting->was_active = rank->store && rank_advance_store(rank);
    int polled = links_poll(rank->links);
    if (polled < 0)
        rank_run_out_of_memory(rank);
    waiting->was_active |= polled > 0;
    if (rank->now - waiting->checked_at < CHECK_INTERVAL || rank->leaving)
        return;
    waiting->checked_at = rank->now;
    rank->observer->progress(rank->observer, NULL);
    if (rank->leadership)
        leader_check_members(rank->leadership);
    else
        check_peers_as_heir(rank);
}

struct disk_work {
    struct work_item item;
    int (*work)(void *context, struct error *error);
    void *context;
    struct error *error;
    int result;
    bool is_done;
};

static void do_work(struct work_item *item)
{
    struct disk_work *disk = (struct disk_work *)item;
    disk->result = disk->work(disk->context, disk->error);
}

static void note_done(struct work_item *item)
{
    ((struct disk_work *)item)->is_done = true;
}

/* The rank's own helper would hand back other items, which belong in the loop. */
int rank_wait_for_disk(struct rank *rank, int (*work)(void *context, struct error *error),
                       void *context, struct error *error)
{
    struct disk_work disk = {{.work = do_work, .finish = note_done}, work, context, .error = error};
    struct helper_thread helper;
    if (helper_thread_start(&helper, error))
        return -1;
    helper_thread_send(&helper, &disk.item);
    while (!disk.is_done) {
        rank_wait_a_little(rank, helper.fd, POLLIN);
        helper_thread_collect(&helper);
    }
    helper_thread_stop(&helper);
    return disk.result;
}
