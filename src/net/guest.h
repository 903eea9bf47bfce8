/* A world inside somebody else's MPI program, which starts and ends MPI itself. */
#ifndef FARO_NET_GUEST_H
#define FARO_NET_GUEST_H

#include "net/collective.h"

/* It stays true after MPI_Finalize. */
bool mpi_was_started(void);
bool mpi_has_ended(void);

/* Collective. It works on duplicates of the MPI_Comm. The world is left also after an error. */
int guest_join(struct world *world, void *communicator, struct error *error);
void guest_leave(struct world *world);

/* These have an order of their own, so one may be under way beside an exchange's. Rank 0 is the
 * root. */
void guest_begin_minimum(struct collective *collective, const struct world *world,
                         uint64_t *numbers, int count);
void guest_begin_broadcast(struct collective *collective, const struct world *world, void *data,
                           int size);
/* The root gets each rank's size, as the counts for the second. */
void guest_begin_gather_sizes(struct collective *collective, const struct world *world,
                              const int *size, int *sizes);
void guest_begin_gather(struct collective *collective, const struct world *world, const void *data,
                        int size, const struct portions *received);

#endif
