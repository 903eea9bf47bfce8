#include "rank/state.h"

#include "base/units.h"
#include "rank/worker.h"
#include "store/store.h"

#define IDLE_BEAT SECOND
#define BEATS_PER_TIMEOUT 5

struct buffer message_begin(const struct rank *rank, enum message_type type)
{
    struct buffer message = {0};
    wire_put(&message, type);
    wire_put(&message, rank->term);
    return message;
}

struct buffer job_message_begin(const struct rank *rank, enum message_type type, struct job_tag tag)
{
    struct buffer message = message_begin(rank, type);
    job_tag_encode(tag, &message);
    return message;
}

void message_send(struct rank *rank, int peer, struct buffer *message)
{
    links_post(rank->links, TOPIC_RANKS, peer, message);
    buffer_free(message);
}

void message_broadcast(struct rank *rank, struct buffer *message)
{
    for (int peer = 0; peer < rank->world.size; peer++)
        links_post(rank->links, TOPIC_RANKS, peer, message);
    buffer_free(message);
}

void rank_ping(struct rank *rank, int peer)
{
    if (!links_is_idle(rank->links, peer))
        return;
    struct buffer ping = message_begin(rank, MESSAGE_PING);
    message_send(rank, peer, &ping);
}

int64_t rank_idle_beat(const struct rank *rank)
{
    return MIN(rank->settings->rank_timeout / BEATS_PER_TIMEOUT, IDLE_BEAT);
}

void rank_lose_peer(struct rank *rank, int peer)
{
    if (peer == rank->world.rank || links_is_abandoned(rank->links, peer))
        return;
    links_abandon(rank->links, peer, rank->term);
    rank->lost_ranks++;
    worker_peer_lost(rank->worker, peer);
    if (rank->store)
        store_peer_lost(rank->store, peer);
}

const char *rank_suspects(const struct rank *rank, int peer, int64_t silence)
{
    if (world_saw_rank_exit(&rank->world, peer))
        return "its process is gone";
    if (links_is_broken(rank->links, peer))
        return "MPI cannot reach it";
    return silence > rank->settings->rank_timeout ? "it has been silent for --rank-timeout" : NULL;
}

void rank_step_aside(struct rank *rank)
{
    rank->leaving = true;
    rank->leaving_together = false;
}

void rank_give_up(struct rank *rank, const struct error *cause)
{
    struct error told = *cause;
    if (rank->leaving)
        return;
    rank_step_aside(rank);
    rank->status = STATUS_FAILED;
    if (rank->world.size - rank->lost_ranks > 1) {
        error_prefix(&told, "rank %d drops out", rank->world.rank);
        rank->observer->notice(rank->observer, told.message);
        return;
    }
    observer_end_without_master(rank->observer, STATUS_FAILED, told.message, rank->launch_time);
}

void rank_run_out_of_memory(struct rank *rank)
{
    struct error error;
    error_no_memory(&error);
    rank_give_up(rank, &error);
}
