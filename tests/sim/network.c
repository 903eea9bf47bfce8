/* A model of net/links.h. Frames are late, and wait while their way is cut. */
#include "parts.h"

static void send_frame(struct rank *rank, int peer, struct happening frame)
{
    struct sim *sim = rank->sim;
    frame.rank = peer;
    frame.peer = rank->index;
    post(sim, random_delay(sim, peer == rank->index ? MILLISECOND : sim->scenario->message_delay),
         frame);
}

static void flush(struct rank *rank, int peer)
{
    struct model_link *link = &rank->links[peer];
    if (link->awaits_reply || link->is_abandoned || !link->waiting.size)
        return;
    send_frame(rank, peer, (struct happening){HAPPENING_REQUEST, .messages = link->waiting});
    link->waiting = (struct buffer){0};
    link->awaits_reply = true;
    link->sent_at = rank->now;
}

void link_send(struct rank *rank, int peer, const struct buffer *message)
{
    wire_put_bytes(&rank->links[peer].waiting, buffer_bytes(message));
    flush(rank, peer);
}

void link_ping(struct rank *rank, int peer)
{
    if (rank->links[peer].awaits_reply || rank->links[peer].is_abandoned)
        return;
    struct buffer ping = message_begin(rank_cluster(rank)->term, MESSAGE_PING);
    link_send(rank, peer, &ping);
    buffer_free(&ping);
}

static void take_request(struct rank *rank, int peer, faro_bytes messages)
{
    struct model_link *link = &rank->links[peer];
    if (!link->is_abandoned)
        send_frame(rank, peer, (struct happening){.type = HAPPENING_REPLY});
    else if (!link->is_shunned)
        send_frame(rank, peer, (struct happening){HAPPENING_SHUN, .term = link->abandoned_in});
    link->is_shunned = link->is_abandoned;
    for (struct wire rest = {messages, false}; rest.rest.size;)
        rank_control(rank, (struct control_event){CONTROL_MESSAGE, .peer = peer,
                                                  .message = wire_get_bytes(&rest)});
}

void link_receive(struct rank *rank, const struct happening *happening)
{
    int peer = happening->peer;
    rank->links[peer].heard_at = rank->now;
    if (happening->type == HAPPENING_REQUEST) {
        take_request(rank, peer, buffer_bytes(&happening->messages));
    } else if (happening->type == HAPPENING_REPLY) {
        rank->links[peer].awaits_reply = false;
        flush(rank, peer);
    } else {
        remark(rank, "is shunned by rank %d, as of term %u", peer, happening->term);
        rank_control(
            rank, (struct control_event){CONTROL_SHUNNED, .peer = peer, .term = happening->term});
    }
}

int64_t link_waiting_for(const struct rank *rank, int peer)
{
    const struct model_link *link = &rank->links[peer];
    return link->awaits_reply && !link->is_abandoned ? rank->now - link->sent_at : 0;
}

bool link_works(const struct rank *rank, int peer)
{
    const struct rank *other = &rank->sim->ranks[peer];
    const struct model_link *there = &rank->links[peer], *back = &other->links[rank->index];
    return other->state == RANK_RUNNING && !there->is_abandoned && !back->is_abandoned &&
           MAX(other->paused_until, MAX(there->cut_until, back->cut_until)) <= rank->sim->now;
}
