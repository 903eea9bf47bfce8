#include "shuffle/exchange.h"

#include "shuffle/alltoall.h"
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
    pull_client_cancel(exchange->client);
}

bool exchange_is_quiet(const struct exchange *exchange)
{
    return !exchange->alltoall && pull_client_is_idle(exchange->client) &&
           pull_server_is_idle(exchange->server);
}

static void drop_inboxes(struct exchange *exchange)
{
    for (size_t i = 0; i < exchange->inboxes.count; i++)
        inbox_destroy(exchange->inboxes.items[i], exchange->space);
    ARRAY_FREE(&exchange->inboxes);
}

void exchange_free(struct exchange *exchange)
{
    links_ignore(exchange->links, &exchange->listener);
    pull_client_destroy(exchange->client);
    pull_server_destroy(exchange->server);
    drop_inboxes(exchange);
    outputs_free(&exchange->outputs, exchange->space);
}

static struct inbox *add_inbox(struct exchange *exchange, struct reducer_range reducers)
{
    struct inbox *inbox = inbox_create(reducers, exchange->maps, exchange->world->size);
    if (!inbox || ARRAY_PUSH(&exchange->inboxes, inbox)) /* NOLINT(bugprone-sizeof-expression) */
        return inbox;
    inbox_destroy(inbox, exchange->space);
    return NULL;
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
    pull_client_cancel(exchange->client);
    drop_inboxes(exchange);
    exchange->tag = tag;
    exchange->maps = maps;
    exchange->reducers = reducers;
    if (reducers && !add_inbox(exchange, home_reducers(exchange, exchange->world->rank)))
        return error_no_memory(error);
    return 0;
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

static struct inbox *inbox_for(struct exchange *exchange, uint32_t reducer)
{
    for (size_t i = 0; i < exchange->inboxes.count; i++) {
        struct inbox *inbox = exchange->inboxes.items[i];
        if (inbox->reducers.first <= reducer && reducer < inbox->reducers.past)
            return inbox;
    }
    return add_inbox(exchange, (struct reducer_range){reducer, reducer + 1});
}

/* This rank's own output is read where it lies. */
static void take_own_outputs(struct exchange *exchange, struct inbox *inbox)
{
    uint32_t *read = &inbox->outputs_read[exchange->world->rank];
    if (*read == exchange->outputs.served.count || inbox->failed)
        return;
    segment_list listing = {0};
    struct listing_cursor cursor = {*read, 0};
    if (outputs_list(&exchange->outputs, inbox->reducers, &cursor, SIZE_MAX, UINT64_MAX, &listing))
        inbox_add(inbox, exchange->space, &listing, NULL);
    else
        inbox->failed = error_no_memory(&inbox->error);
    if (!inbox->failed)
        *read = cursor.output;
    ARRAY_FREE(&listing);
}

int exchange_gather(struct exchange *exchange, uint32_t reducer, uint32_t inputs,
                    segment_list *segments, struct error *error)
{
    struct inbox *inbox = inbox_for(exchange, reducer);
    if (!inbox)
        return error_no_memory(error);
    take_own_outputs(exchange, inbox);
    if (inbox->failed) {
        inbox->failed = false;
        *error = inbox->error;
        return error_prefix(error, "while fetching its input");
    }
    if (!inbox->awaited)
        inbox->resume_at = inbox->pause = 0;
    inbox->awaited = inputs;
    if (inputs && !inbox_is_complete(inbox))
        return 0;
    return inbox_segments(inbox, reducer, segments) ? 1 : error_no_memory(error);
}

int exchange_fetch(struct exchange *exchange, uint32_t part, int holder, segment_list *segments,
                   struct error *error)
{
    struct inbox *inbox = inbox_for(exchange, part);
    if (!inbox)
        return error_no_memory(error);
    inbox->only_peer = holder;
    return exchange_gather(exchange, part, 1, segments, error);
}

bool exchange_advance(struct exchange *exchange)
{
    if (!exchange->inboxes.count)
        return false;
    take_own_outputs(exchange, exchange->inboxes.items[0]);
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
