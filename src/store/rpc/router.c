#include "store/rpc/router.h"

#include "store/client/protocol.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>

/* Less data than this goes with its message. */
#define SMALLEST_OFFER (16 * KIB)
/* Parcels of about a chunk are reused, because fresh memory is dear. */
#define SPARE_SIZE (STORE_CHUNK + 256 * KIB)
#define NO_CALL SIZE_MAX

struct call {
    int rank; /* -1 while it is free */
    reply_handler *handler;
    void *context;
    size_t next_free;
};

struct offer {
    struct parcel *parcel;
    bool in_flight;
    STAILQ_ENTRY(offer) link;
    SLIST_ENTRY(offer) leaving_link;
};

struct route {
    STAILQ_HEAD(, offer) offers;  /* in the order of their messages */
    struct message_queue lacking; /* their data; the first has asked for it */
    bool is_lost;
};

/* ---- Parcels ---- */

struct parcel *parcel_create(struct router *router, size_t size)
{
    bool is_chunk = size > SPARE_SIZE / 8 && size <= SPARE_SIZE;
    struct parcel *parcel = is_chunk && router->spare_count ? router->spares[--router->spare_count]
                                                            : calloc(1, sizeof *parcel);
    if (!parcel || !buffer_extend(&parcel->bytes, is_chunk ? SPARE_SIZE : size)) {
        free(parcel);
        router->out_of_memory = true;
        return NULL;
    }
    buffer_truncate(&parcel->bytes, size);
    parcel->holders = 1;
    return parcel;
}

struct parcel *parcel_hold(struct parcel *parcel)
{
    if (parcel)
        parcel->holders++;
    return parcel;
}

static void free_parcel(struct parcel *parcel)
{
    buffer_free(&parcel->bytes);
    free(parcel);
}

void parcel_release(struct router *router, struct parcel *parcel)
{
    assert(!parcel || parcel->holders);
    if (!parcel || --parcel->holders)
        return;
    size_t capacity = parcel->bytes.capacity;
    if (capacity > SPARE_SIZE && capacity < 2 * SPARE_SIZE && !parcel->bytes.failed &&
        router->spare_count < COUNT_OF(router->spares)) {
        buffer_truncate(&parcel->bytes, 0);
        router->spares[router->spare_count++] = parcel;
    } else {
        free_parcel(parcel);
    }
}

void message_free(struct router *router, struct message *message)
{
    buffer_free(&message->fields);
    parcel_release(router, message->data);
    free(message);
}

/* ---- Receiving ---- */

static void end_call(struct router *router, size_t ticket, faro_bytes fields, struct parcel *data)
{
    struct call call = router->calls.items[ticket];
    router->calls.items[ticket] = (struct call){.rank = -1, .next_free = router->first_free_call};
    router->first_free_call = ticket;
    router->open_calls--;
    if (call.handler)
        call.handler(call.context, fields, data);
}

static void fail_call(struct router *router, size_t ticket)
{
    char cause[48];
    snprintf(cause, sizeof cause, "rank %d is lost", router->calls.items[ticket].rank);
    struct buffer failure = store_failure(STORE_RANK_IS_LOST, cause);
    router->out_of_memory |= failure.failed;
    end_call(router, ticket, buffer_bytes(&failure), NULL);
    buffer_free(&failure);
}

static void deliver(struct router *router, struct message *message)
{
    if (!message->is_reply) {
        router->serve(router->context, message);
        return;
    }
    if (message->ticket < router->calls.count &&
        router->calls.items[message->ticket].rank == message->rank)
        end_call(router, message->ticket, buffer_bytes(&message->fields), message->data);
    message_free(router, message);
}

/* Takes the data. NULL if memory ran out. */
static struct message *copy_message(struct router *router, struct message model, faro_bytes fields)
{
    struct message *message = malloc(sizeof *message);
    buffer_append(&model.fields, fields.data, fields.size);
    if (message && !model.fields.failed) {
        *message = model;
        return message;
    }
    free(message);
    buffer_free(&model.fields);
    parcel_release(router, model.data);
    router->out_of_memory = true;
    return NULL;
}

static void ask_for_data(struct router *router, int peer)
{
    struct message *message = STAILQ_FIRST(&router->routes[peer].lacking);
    if (!message)
        return;
    struct buffer question = {0};
    wire_put(&question, message->data->bytes.size);
    links_ask(router->links, &router->listener, peer, &question, message->data->bytes.data,
              message->data->bytes.size);
    buffer_free(&question);
}

static void on_message(void *context, int peer, faro_bytes bytes)
{
    struct router *router = context;
    struct wire from = {bytes, false};
    struct message model = {.rank = peer, .is_reply = wire_get(&from)};
    model.ticket = wire_get(&from);
    model.port = (uint32_t)wire_get(&from);
    faro_bytes fields = wire_get_bytes(&from);
    size_t size = wire_get(&from);
    if (size && !(model.data = parcel_create(router, size)))
        return;
    struct message *message = copy_message(router, model, fields);
    if (!message)
        return;
    if (size >= SMALLEST_OFFER) {
        struct message_queue *lacking = &router->routes[peer].lacking;
        STAILQ_INSERT_TAIL(lacking, message, link);
        if (STAILQ_FIRST(lacking) == message)
            ask_for_data(router, peer);
        return;
    }
    if (size)
        memcpy(message->data->bytes.data, from.rest.data, MIN(size, from.rest.size));
    deliver(router, message);
}

static struct answer on_question(void *context, int peer, faro_bytes question)
{
    (void)question;
    struct router *router = context;
    struct offer *offer = STAILQ_FIRST(&router->routes[peer].offers);
    if (!offer)
        return (struct answer){.bytes = FARO_EMPTY};
    STAILQ_REMOVE_HEAD(&router->routes[peer].offers, link);
    SLIST_INSERT_HEAD(&router->leaving, offer, leaving_link);
    return (struct answer){parcel_bytes(offer->parcel), .in_flight = &offer->in_flight};
}

static void on_answer(void *context, int peer, size_t size)
{
    struct router *router = context;
    struct message_queue *lacking = &router->routes[peer].lacking;
    struct message *message = STAILQ_FIRST(lacking);
    /* Only a peer that has stopped its store has nothing to give. */
    if (!message || size != message->data->bytes.size)
        return;
    STAILQ_REMOVE_HEAD(lacking, link);
    ask_for_data(router, peer);
    deliver(router, message);
}

/* ---- Sending ---- */

static void send_message(struct router *router, int peer, struct message model,
                         const struct buffer *fields)
{
    faro_bytes data = parcel_bytes(model.data);
    router->out_of_memory |= fields->failed;
    if (peer == router->world->rank) {
        model.rank = peer;
        parcel_hold(model.data);
        struct message *message = copy_message(router, model, buffer_bytes(fields));
        if (message)
            deliver(router, message);
        return;
    }
    struct buffer bytes = {0};
    wire_put(&bytes, model.is_reply);
    wire_put(&bytes, model.ticket);
    wire_put(&bytes, model.port);
    wire_put_bytes(&bytes, buffer_bytes(fields));
    wire_put(&bytes, data.size);
    struct offer *offer = NULL;
    if (data.size < SMALLEST_OFFER) {
        buffer_append(&bytes, data.data, data.size);
    } else if ((offer = malloc(sizeof *offer))) {
        *offer = (struct offer){.parcel = parcel_hold(model.data)};
        STAILQ_INSERT_TAIL(&router->routes[peer].offers, offer, link);
    } else {
        bytes.failed = true;
    }
    links_post(router->links, router->listener.topic, peer, &bytes);
    buffer_free(&bytes);
}

void router_call(struct router *router, int rank, uint32_t port, const struct buffer *fields,
                 struct parcel *data, reply_handler *handler, void *context)
{
    size_t ticket = router->first_free_call;
    if (ticket != NO_CALL) {
        router->first_free_call = router->calls.items[ticket].next_free;
    } else if (ARRAY_PUSH(&router->calls, (struct call){0})) {
        ticket = router->calls.count - 1;
    } else {
        router->out_of_memory = true;
        return;
    }
    router->calls.items[ticket] = (struct call){rank, handler, context, NO_CALL};
    router->open_calls++;
    if (rank < 0 || rank >= router->world->size || router->routes[rank].is_lost)
        fail_call(router, ticket);
    else
        send_message(router, rank, (struct message){.ticket = ticket, .port = port, .data = data},
                     fields);
}

void router_reply(struct router *router, struct message *request, const struct buffer *fields,
                  struct parcel *data)
{
    struct message model = {.ticket = request->ticket, .is_reply = true, .data = data};
    if (!router->routes[request->rank].is_lost)
        send_message(router, request->rank, model, fields);
    message_free(router, request);
}

void router_refuse(struct router *router, struct message *request, int code, const char *cause)
{
    struct buffer failure = store_failure(code, cause);
    router_reply(router, request, &failure, NULL);
    buffer_free(&failure);
}

/* ---- Life ---- */

int router_start(struct router *router, uint64_t topic, struct error *error)
{
    if (!(router->routes = calloc((size_t)router->world->size, sizeof *router->routes)))
        return error_no_memory(error);
    for (int peer = 0; peer < router->world->size; peer++) {
        STAILQ_INIT(&router->routes[peer].offers);
        STAILQ_INIT(&router->routes[peer].lacking);
    }
    router->first_free_call = NO_CALL;
    router->listener = (struct link_listener){.topic = topic,
                                              .context = router,
                                              .on_message = on_message,
                                              .on_question = on_question,
                                              .on_answer = on_answer};
    links_listen(router->links, &router->listener);
    return 0;
}

static void free_offer(struct router *router, struct offer *offer)
{
    parcel_release(router, offer->parcel);
    free(offer);
}

/* What is on its way to a lost rank stays here for ever, since MPI may still read it. */
void router_advance(struct router *router)
{
    for (struct offer *offer, **link = &SLIST_FIRST(&router->leaving); (offer = *link);) {
        if (offer->in_flight) {
            link = &SLIST_NEXT(offer, leaving_link);
        } else {
            *link = SLIST_NEXT(offer, leaving_link);
            free_offer(router, offer);
        }
    }
}

/* The first message that lacks its data stays, since MPI may still write to it. */
void router_peer_lost(struct router *router, int peer)
{
    struct route *route = &router->routes[peer];
    route->is_lost = true;
    for (struct offer *offer; (offer = STAILQ_FIRST(&route->offers));) {
        STAILQ_REMOVE_HEAD(&route->offers, link);
        free_offer(router, offer);
    }
    struct message *first = STAILQ_FIRST(&route->lacking);
    for (struct message *message; first && (message = STAILQ_NEXT(first, link));) {
        STAILQ_REMOVE(&route->lacking, message, message, link);
        message_free(router, message);
    }
    for (size_t ticket = 0; ticket < router->calls.count; ticket++)
        if (router->calls.items[ticket].rank == peer)
            fail_call(router, ticket);
}

void router_stop(struct router *router)
{
    if (!router->routes)
        return;
    links_ignore(router->links, &router->listener);
    for (int peer = 0; peer < router->world->size; peer++)
        router->routes[peer].is_lost = true;
    for (int peer = 0; peer < router->world->size; peer++)
        router_peer_lost(router, peer);
    router_advance(router);
}

void router_free(struct router *router)
{
    while (router->spare_count)
        free_parcel(router->spares[--router->spare_count]);
    ARRAY_FREE(&router->calls);
    free(router->routes);
    router->routes = NULL;
}
