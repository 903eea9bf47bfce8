/* The thread that keeps the namespace, and decides where replicas go. It reaches the volumes as a
 * client of the store, so it can wait for them while its rank carries on. */
#ifndef FARO_STORE_NAMENODE_NAMENODE_H
#define FARO_STORE_NAMENODE_NAMENODE_H

#include "store/rpc/setup.h"

struct namenode;

/* Takes the connection, also if it fails. The setup is borrowed. */
struct namenode *namenode_start(const struct store_setup *setup, int fd, struct error *error);
/* Its connection must have ended. NULL is fine. */
void namenode_stop(struct namenode *namenode);

#endif
