/* The part of every rank that serves its volumes. The rank's loop hands the work to threads. */
#ifndef FARO_STORE_DATANODE_H
#define FARO_STORE_DATANODE_H

#include "base/helper_thread.h"
#include "store/gateway.h"
#include "store/store.h"
#include "vfs/store_client.h"

#define DISK_THREADS 8
#define COURIERS 4

/* Each starts when it first has work. */
struct hand {
    struct watched watched;
    struct helper_thread thread;
    size_t load;
    struct store_client client; /* a courier's */
};

struct datanode {
    /* Set by the owner; the rest starts zeroed. */
    const struct store_setup *setup;
    struct router *router;
    struct gateway *gateway;

    ARRAY(struct volume *) volumes;
    struct hand disks[DISK_THREADS];
    /* These copy blocks and do chores, as clients of the store like any other. */
    struct hand couriers[COURIERS];
    LIST_HEAD(, job) jobs;
};

void datanode_serve(struct datanode *datanode, struct message *request);
/* Close the gateway and stop the router first. It waits for what the threads are doing. */
void datanode_stop(struct datanode *datanode);

#endif
