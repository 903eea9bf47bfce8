#include "master/leader.h"

void leader_emit(struct leader *leader, struct action action)
{
    leader->out_of_memory |= action.message && action.message->failed;
    if (!leader->out_of_memory)
        leader->act(leader->context, &action);
}

void leader_schedule(struct leader *leader, struct pool_job *sched, struct sched_event event)
{
    event.now = leader_now(leader);
    if (!leader->out_of_memory && pool_step(leader->pool, sched, &event))
        leader->out_of_memory = true;
}

bool offer_next(struct wire *offers, struct offer *offer)
{
    offer->tag = step_tag_decode(offers);
    offer->outputs = (struct wire){wire_get_bytes(offers), false};
    offer->holding = (enum holding)wire_get(&offer->outputs);
    offer->layout = wire_get(&offer->outputs);
    return !offers->failed;
}

void leader_take_offers(struct leader *leader, struct step_tag tag,
                        void (*take)(void *context, int peer, struct offer offer), void *context)
{
    for (int peer = 0; peer < leader->cluster.world->size; peer++) {
        struct buffer *offers = &leader->offers[peer];
        struct wire rest = {buffer_bytes(offers), false};
        size_t kept = 0;
        struct offer offer;
        for (const char *start = rest.rest.data; offer_next(&rest, &offer);
             start = rest.rest.data) {
            size_t size = (size_t)(rest.rest.data - start);
            if (!step_tag_equal(offer.tag, tag)) {
                memmove(offers->data + kept, start, size);
                kept += size;
            } else if (!cluster_has_lost(&leader->cluster, peer)) {
                take(context, peer, offer);
            }
        }
        buffer_truncate(offers, kept);
    }
}
