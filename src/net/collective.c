#include "net/collective.h"

#include "net/watchdog.h"

#include <mpi.h>

/* Open MPI's request handle is a pointer, which keeps mpi.h out of the header. */
static void began(struct collective *collective, int result, MPI_Request request)
{
    watchdog_leave();
    *collective = (struct collective){request, result != MPI_SUCCESS};
}

void collective_begin_barrier(struct collective *collective, const struct world *world)
{
    MPI_Request request = MPI_REQUEST_NULL;
    watchdog_enter();
    int result = MPI_Ibarrier(world->collectives, &request);
    began(collective, result, request);
}

void collective_begin_alltoall(struct collective *collective, const struct world *world,
                               const void *sent, void *received, size_t size_each)
{
    MPI_Request request = MPI_REQUEST_NULL;
    watchdog_enter();
    int result = MPI_Ialltoall(sent, (int)size_each, MPI_BYTE, received, (int)size_each, MPI_BYTE,
                               world->collectives, &request);
    began(collective, result, request);
}

void collective_begin_alltoallv(struct collective *collective, const struct world *world,
                                const struct shares *sent, const struct shares *received)
{
    MPI_Request request = MPI_REQUEST_NULL;
    watchdog_enter();
    int result =
        MPI_Ialltoallv(sent->data, sent->counts, sent->offsets, MPI_BYTE, received->data,
                       received->counts, received->offsets, MPI_BYTE, world->collectives, &request);
    began(collective, result, request);
}

int collective_poll(struct collective *collective)
{
    MPI_Request request = collective->request;
    int done = 0;
    if (!collective->failed) {
        watchdog_enter();
        collective->failed = MPI_Test(&request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS;
        watchdog_leave();
        collective->request = request;
    }
    return collective->failed ? -1 : done != 0;
}
