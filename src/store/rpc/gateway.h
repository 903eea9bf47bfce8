/* A rank's connections to clients of the store. It passes their requests to the router, and never
 * blocks. It lives in the rank's loop. */
#ifndef FARO_STORE_RPC_GATEWAY_H
#define FARO_STORE_RPC_GATEWAY_H

#include "store/rpc/router.h"

/* Marks the port of a client that is on the rank's host, but not one of its tasks. What it writes
 * may start on any volume of that host. */
#define EXTERNAL_PORT 0x80000000u

/* What the store's epoll set points to. */
struct watched {
    void (*on_ready)(struct watched *watched);
};

struct gateway {
    /* Set by the owner; the rest starts zeroed. */
    struct router *router;
    int epoll;
    int namenode_rank;

    LIST_HEAD(, connection) connections;
    struct connection *namenode;
    struct message_queue asked; /* of that namenode, and not yet answered */
    uint32_t last_port;
    bool namenode_has_gone;
};

enum client_kind { CLIENT_TASK, CLIENT_EXTERNAL, CLIENT_NAMENODE };

/* Takes a connected socket, also if it fails. */
int gateway_attach(struct gateway *gateway, int fd, enum client_kind kind, struct error *error);
/* Returns the other end of a new connection, which the caller closes, or -1. */
int gateway_connect(struct gateway *gateway, enum client_kind kind, struct error *error);
/* Passes a request to the CLIENT_NAMENODE. */
void gateway_ask_namenode(struct gateway *gateway, struct message *request);
/* Frees the connections that have ended. Call it when none is in use. */
void gateway_sweep(struct gateway *gateway);
/* Ends every connection. Once the router has stopped, a sweep frees them all. */
void gateway_close(struct gateway *gateway);

#endif
