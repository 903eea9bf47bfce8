#include "shuffle/exchange.h"

#include "shuffle/alltoall.h"
#include "shuffle/gather.h"
#include "shuffle/pull.h"

static bool never(const struct exchange *exchange)
{
    (void)exchange;
    return false;
}

static bool stand_still(struct exchange *exchange)
{
    return never(exchange);
}

static void do_nothing(struct exchange *exchange)
{
    (void)exchange;
}

/* Pulling is what the exchange does when no strategy is in charge. */
static const struct exchange_strategy pull_strategy = {PULL_EXCHANGE, never, do_nothing,
                                                       stand_still, do_nothing};

const struct exchange_strategy *exchange_strategy_find(const char *name)
{
    const struct exchange_strategy *const strategies[] = {&pull_strategy, &alltoall_strategy,
                                                          &hierarchical_strategy};
    for (size_t i = 0; i < COUNT_OF(strategies); i++)
        if (!strcmp(strategies[i]->name, name))
            return strategies[i];
    return NULL;
}

static struct answer on_question(void *context, int peer, faro_bytes question)
{
    return pull_server_answer(((struct exchange *)context)->server, peer, question);
}

static void on_answer(void *context, int peer, size_t size)
{
    pull_client_on_answer(((struct exchange *)context)->client, peer, size);
}

int exchange_init(struct exchange *exchange, struct error *error)
{
    exchange->listener = (struct link_listener){exchange->topic, exchange,
                                                .on_question = on_question, .on_answer = on_answer};
    exchange->undisturbed = true;
    if (!exchange->chunk)
        exchange->chunk = EXCHANGE_CHUNK;
    exchange->client = pull_client_create(exchange);
    exchange->server = pull_server_create(exchange);
    if (!exchange->client || !exchange->server)
        return error_no_memory(error);
    links_listen(exchange->links, &exchange->listener);
    return 0;
}

void exchange_close(struct exchange *exchange)
{
    exchange->closed = true;
    links_ignore(exchange->links, &exchange->listener);
    pull_client_cancel(exchange->client, NULL);
}

bool exchange_is_quiet(const struct exchange *exchange)
{
    return !exchange->alltoall && gather_is_idle(exchange) &&
           pull_client_is_idle(exchange->client) && pull_server_is_idle(exchange->server);
}

void exchange_free(struct exchange *exchange)
{
    links_ignore(exchange->links, &exchange->listener);
    pull_client_destroy(exchange->client);
    pull_server_destroy(exchange->server);
    gather_free(exchange);
    outputs_free(&exchange->outputs, exchange->space);
}

static void disturb(struct exchange *exchange)
{
    exchange->strategy->give_up(exchange);
    exchange->undisturbed = false;
}

int exchange_begin(struct exchange *exchange, struct exchange_tag tag, uint32_t maps,
                   uint32_t reducers, struct error *error)
{
    if (exchange->reducers)
        disturb(exchange);
    exchange->tag = tag;
    exchange->maps = maps;
    exchange->reducers = reducers;
    return gather_begin(exchange) ? 0 : error_no_memory(error);
}

void exchange_maps_done(struct exchange *exchange)
{
    exchange->strategy->maps_done(exchange);
}

void exchange_peer_lost(struct exchange *exchange, int peer)
{
    disturb(exchange);
    pull_client_peer_lost(exchange->client, peer);
    pull_server_peer_lost(exchange->server, peer);
}

bool exchange_advance(struct exchange *exchange)
{
    gather_advance(exchange);
    if (!exchange->inboxes.count)
        return false;
    bool moved = exchange->strategy->advance(exchange);
    if (!exchange->closed && !exchange->strategy->is_in_charge(exchange))
        moved |= pull_client_advance(exchange->client);
    return moved;
}

bool exchange_is_busy(const struct exchange *exchange)
{
    return exchange->alltoall || pull_client_is_reading(exchange->client) ||
           pull_server_is_serving(exchange->server);
}
