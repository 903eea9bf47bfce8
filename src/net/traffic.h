/* What this rank hands to MPI for each other rank, counted while someone is watching. */
#ifndef FARO_NET_TRAFFIC_H
#define FARO_NET_TRAFFIC_H

#include <stdint.h>

struct traffic {
    uint64_t messages, bytes;
};

/* Borrows an array with an entry for each rank, until it is called with NULL. */
void traffic_watch(struct traffic *to_each);
void traffic_count(int peer, uint64_t bytes);

#endif
