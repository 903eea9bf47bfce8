/* The collective exchanges. Once all maps are done, the ranks trade sizes, then listings, then
 * data, in bounded rounds of MPI_Ialltoallv. In `alltoall` a round is one collective. In
 * `hierarchical` it is two, by way of gateways (gateways.h). Where the listings would be too long
 * for the heap, all three steps are repeated, in waves. */
#ifndef FARO_SHUFFLE_ALLTOALL_H
#define FARO_SHUFFLE_ALLTOALL_H

#include "shuffle/exchange.h"

extern const struct exchange_strategy alltoall_strategy, hierarchical_strategy;

#endif
