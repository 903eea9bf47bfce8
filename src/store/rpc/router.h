/* Requests and replies between ranks, over the links. It lives in the rank's loop.
 *
 * A message is posted, but bulky data stays with its sender until the receiver asks for it. So data
 * is not copied on the way, and never holds up a small message for long. */
#ifndef FARO_STORE_RPC_ROUTER_H
#define FARO_STORE_RPC_ROUTER_H

#include "base/wire.h"
#include "net/links.h"

#include <sys/queue.h>

/* A message's data, shared by all who hold it. */
struct parcel {
    struct buffer bytes;
    size_t holders;
};

static inline faro_bytes parcel_bytes(const struct parcel *parcel)
{
    return parcel ? buffer_bytes(&parcel->bytes) : FARO_EMPTY;
}

/* A request belongs to whoever serves it, until router_reply. */
struct message {
    int rank; /* the sender */
    uint32_t port;
    uint64_t ticket;
    bool is_reply;
    struct buffer fields;
    struct parcel *data; /* or NULL */
    STAILQ_ENTRY(message) link;
};

STAILQ_HEAD(message_queue, message);

/* What it gets is borrowed. */
typedef void reply_handler(void *context, faro_bytes fields, struct parcel *data);

struct router {
    /* Set by the owner before router_start. */
    struct links *links;
    const struct world *world;
    void (*serve)(void *context, struct message *request);
    void *context;

    struct link_listener listener;
    struct route *routes; /* to each rank */
    ARRAY(struct call) calls;
    size_t first_free_call, open_calls;
    SLIST_HEAD(, offer) leaving;
    struct parcel *spares[16];
    size_t spare_count;
    bool out_of_memory;
};

int router_start(struct router *router, uint64_t topic, struct error *error);
/* Fails the calls that are still open, and all later ones. Replies then go nowhere. */
void router_stop(struct router *router);
void router_free(struct router *router);
void router_advance(struct router *router);
void router_peer_lost(struct router *router, int peer);

/* The handler, which may be NULL, is called once, perhaps before this returns. If the rank is lost
 * it gets STORE_RANK_IS_LOST. The fields are copied, and the data is held for as long as needed. */
void router_call(struct router *router, int rank, uint32_t port, const struct buffer *fields,
                 struct parcel *data, reply_handler *handler, void *context);
/* These free the request. */
void router_reply(struct router *router, struct message *request, const struct buffer *fields,
                  struct parcel *data);
void router_refuse(struct router *router, struct message *request, int code, const char *cause);

/* Has `size` unset bytes and one holder. NULL if memory ran out. */
struct parcel *parcel_create(struct router *router, size_t size);
/* NULL is fine for these two. */
struct parcel *parcel_hold(struct parcel *parcel);
void parcel_release(struct router *router, struct parcel *parcel);
void message_free(struct router *router, struct message *message);

#endif
