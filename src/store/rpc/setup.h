/* What a rank tells its part of the store, and the namenode and datanode go by. */
#ifndef FARO_STORE_RPC_SETUP_H
#define FARO_STORE_RPC_SETUP_H

#include "net/links.h"
#include "net/topology.h"
#include "store/client/client.h"

/* All that it points to is borrowed. */
struct store_setup {
    const char *directory; /* absolute */
    struct store_defaults defaults;
    uint64_t reserved; /* bytes to leave free on each volume's file system */
    bool allows_stale; /* for all clients */
    bool may_be_made;  /* if there is none, it looks empty until the first write makes it */
    const struct world *world;
    const struct rank_site *sites;
    struct links *links;
    uint64_t topic;

    void (*notice)(void *context, enum store_notice kind, const char *text);
    void *context;
    /* Optional: serves a STORE_REMOTE_CALL, in a thread that can use store paths. */
    int (*serve_remote_call)(struct wire request, struct buffer *reply, struct error *error);
};

#endif
