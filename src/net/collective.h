/* Non-blocking collectives over all ranks, one at a time, begun in the same order everywhere.
 *
 * One that loses a member may never end. Its owner then just stops polling it and, since MPI may
 * still use them, keeps its buffers for ever and begins no other. */
#ifndef FARO_NET_COLLECTIVE_H
#define FARO_NET_COLLECTIVE_H

#include "net/world.h"

#include <stdbool.h>
#include <stddef.h>

struct collective {
    void *request;
    bool failed;
};

/* Bytes for or from each rank: its count, at its offset in the data. */
struct portions {
    char *data;
    int *counts, *offsets;
};

void collective_begin_barrier(struct collective *collective, const struct world *world);
/* Each rank has filled its own entry. */
void collective_begin_allgather(struct collective *collective, const struct world *world, void *all,
                                size_t size_each);
void collective_begin_alltoall(struct collective *collective, const struct world *world,
                               const void *sent, void *received, size_t size_each);
void collective_begin_alltoallv(struct collective *collective, const struct world *world,
                                const struct portions *sent, const struct portions *received);

/* MPI_Alltoallv itself, which blocks, as a yardstick. Counts and offsets are in units of so many
 * bytes. Returns -1 if MPI says that it failed. */
int collective_bare_alltoallv(const struct world *world, const struct portions *sent,
                              const struct portions *received, int unit);

/* 1 when it has ended, 0 until then, or -1 if MPI says that it failed. */
int collective_poll(struct collective *collective);

#endif
