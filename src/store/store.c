#include "store/store.h"

#include "store/datanode/datanode.h"
#include "store/namenode/namenode.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

struct store {
    struct store_setup setup;
    struct router router;
    struct gateway gateway;
    struct datanode datanode;

    struct namenode *namenode;
    /* For the namenode, from ranks that gave its predecessor up before this one did. */
    struct message_queue early;
    bool has_failed;
    struct error failure;
};

static void ask_namenode(struct store *store, struct message *request)
{
    if (store->gateway.namenode_rank != store->setup.world->rank || store->has_failed) {
        STAILQ_INSERT_TAIL(&store->early, request, link);
        return;
    }
    if (!store->namenode) {
        int fd = gateway_connect(&store->gateway, CLIENT_NAMENODE, &store->failure);
        store->namenode = fd < 0 ? NULL : namenode_start(&store->setup, fd, &store->failure);
        store->has_failed = !store->namenode;
    }
    if (store->namenode)
        gateway_ask_namenode(&store->gateway, request);
    else
        message_free(&store->router, request);
}

static void serve(void *context, struct message *request)
{
    struct store *store = context;
    struct wire fields = {buffer_bytes(&request->fields), false};
    uint64_t operation = wire_get(&fields);
    if (operation <= STORE_RANK_LOST) {
        ask_namenode(store, request);
    } else if (operation == STORE_NOTICE) {
        enum store_notice kind = (enum store_notice)wire_get(&fields);
        store->setup.notice(store->setup.context, kind, wire_get_string(&fields));
        router_refuse(&store->router, request, 0, "");
    } else {
        datanode_serve(&store->datanode, request);
    }
}

struct store *store_start(const struct store_setup *setup, struct error *error)
{
    struct store *store = calloc(1, sizeof *store);
    if (!store) {
        error_no_memory(error);
        return NULL;
    }
    store->setup = *setup;
    store->router = (struct router){setup->links, setup->world, serve, .context = store};
    store->gateway = (struct gateway){&store->router, .epoll = epoll_create1(EPOLL_CLOEXEC)};
    store->datanode = (struct datanode){&store->setup, &store->router, .gateway = &store->gateway};
    STAILQ_INIT(&store->early);
    if (store->gateway.epoll < 0)
        error_system(error, "cannot start the store");
    else if (!router_start(&store->router, setup->topic, error))
        return store;
    store_free(store);
    return NULL;
}

void store_stop(struct store *store)
{
    if (!store)
        return;
    /* The connections end first, so that clients ask elsewhere, and blame no other rank. */
    gateway_close(&store->gateway);
    router_stop(&store->router);
    namenode_stop(store->namenode);
    store->namenode = NULL;
    datanode_stop(&store->datanode);
    gateway_sweep(&store->gateway);
    for (struct message *request; (request = STAILQ_FIRST(&store->early));) {
        STAILQ_REMOVE_HEAD(&store->early, link);
        message_free(&store->router, request);
    }
}

void store_free(struct store *store)
{
    if (!store)
        return;
    router_free(&store->router);
    if (store->gateway.epoll >= 0)
        close(store->gateway.epoll);
    free(store);
}

int store_fd(const struct store *store)
{
    return store->gateway.epoll;
}

int store_advance(struct store *store, struct error *error)
{
    struct epoll_event events[64];
    int count = epoll_wait(store->gateway.epoll, events, COUNT_OF(events), 0);
    for (int i = 0; i < count; i++) {
        struct watched *watched = events[i].data.ptr;
        watched->on_ready(watched);
    }
    gateway_sweep(&store->gateway);
    router_advance(&store->router);
    if (store->has_failed) {
        *error = store->failure;
        return -1;
    }
    /* A namenode ends of itself only when memory runs out. */
    if (store->router.out_of_memory || store->gateway.namenode_has_gone)
        return error_no_memory(error);
    return count > 0;
}

bool store_is_busy(const struct store *store)
{
    return store->router.open_calls || !LIST_EMPTY(&store->datanode.jobs);
}

void store_peer_lost(struct store *store, int peer)
{
    const struct store_setup *setup = &store->setup;
    while (store->gateway.namenode_rank < setup->world->rank &&
           links_is_abandoned(setup->links, store->gateway.namenode_rank))
        store->gateway.namenode_rank++;
    if (store->namenode) {
        struct buffer news = store_request(STORE_RANK_LOST);
        wire_put(&news, (uint64_t)peer);
        router_call(&store->router, setup->world->rank, 0, &news, NULL, NULL, NULL);
        buffer_free(&news);
    }
    router_peer_lost(&store->router, peer);

    struct message_queue early = STAILQ_HEAD_INITIALIZER(early);
    STAILQ_CONCAT(&early, &store->early);
    for (struct message *request; (request = STAILQ_FIRST(&early));) {
        STAILQ_REMOVE_HEAD(&early, link);
        ask_namenode(store, request);
    }
}

int store_connect(struct store *store, struct error *error)
{
    return gateway_connect(&store->gateway, CLIENT_TASK, error);
}

int store_attach_external(struct store *store, int fd, struct error *error)
{
    return gateway_attach(&store->gateway, fd, CLIENT_EXTERNAL, error);
}

int store_connect_external(struct store *store, struct error *error)
{
    return gateway_connect(&store->gateway, CLIENT_EXTERNAL, error);
}
