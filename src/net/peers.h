/* How the ranks of a communicator learn of each other. */
#ifndef FARO_NET_PEERS_H
#define FARO_NET_PEERS_H

#include "net/world.h"

/* Collective. It fills in a world that has its rank, its size and its communicator for messages. */
int peers_meet(struct world *world, struct error *error);
void peers_forget(struct world *world);

#endif
