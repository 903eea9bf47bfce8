/* The part of every rank that serves its volumes. The rank's loop hands the work to threads. */
#ifndef FARO_STORE_DATANODE_DATANODE_H
#define FARO_STORE_DATANODE_DATANODE_H

#include "base/system/helper_thread.h"
#include "store/client/client.h"
#include "store/rpc/gateway.h"
#include "store/rpc/setup.h"

#define DISK_THREADS 8
#define COPY_THREADS 4

/* Each starts when it first has work. */
struct io_thread {
    struct watched watched;
    struct helper_thread helper;
    size_t load;
    struct store_client client; /* a copier's */
};

struct datanode {
    /* Set by the owner; the rest starts zeroed. */
    const struct store_setup *setup;
    struct router *router;
    struct gateway *gateway;

    ARRAY(struct volume *) volumes;
    struct io_thread disks[DISK_THREADS];
    /* These copy blocks and serve remote calls, as clients of the store like any other. */
    struct io_thread copiers[COPY_THREADS];
    LIST_HEAD(, job) jobs;
};

void datanode_serve(struct datanode *datanode, struct message *request);
/* Close the gateway and stop the router first. It waits for what the threads are doing. */
void datanode_stop(struct datanode *datanode);

#endif
