/* The collective exchange. Once all maps are done, the ranks trade sizes, then listings, then data,
 * the last two in rounds of MPI_Ialltoallv through buffers of a fixed size. */
#ifndef FARO_SHUFFLE_ALLTOALL_H
#define FARO_SHUFFLE_ALLTOALL_H

#include "shuffle/exchange.h"

extern const struct exchange_strategy alltoall_strategy;

#endif
