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

void collective_begin_allgather(struct collective *collective, const struct world *world, void *all,
                                size_t size_each)
{
    MPI_Request request = MPI_REQUEST_NULL;
    watchdog_enter();
    int result = MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, all, (int)size_each, MPI_BYTE,
                                world->collectives, &request);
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

static void count_traffic(const struct world *world, const struct portions *sent, uint64_t unit)
{
    for (int peer = 0; peer < world->size; peer++)
        if (sent->counts[peer] && peer != world->rank)
            world_count_sent(world, peer, (uint64_t)sent->counts[peer] * unit);
}

void collective_begin_alltoallv(struct collective *collective, const struct world *world,
                                const struct portions *sent, const struct portions *received)
{
    MPI_Request request = MPI_REQUEST_NULL;
    count_traffic(world, sent, 1);
    watchdog_enter();
    int result =
        MPI_Ialltoallv(sent->data, sent->counts, sent->offsets, MPI_BYTE, received->data,
                       received->counts, received->offsets, MPI_BYTE, world->collectives, &request);
    began(collective, result, request);
}

int collective_bare_alltoallv(const struct world *world, const struct portions *sent,
                              const struct portions *received, int unit)
{
    MPI_Datatype type;
    count_traffic(world, sent, (uint64_t)unit);
    watchdog_enter();
    bool failed = MPI_Type_contiguous(unit, MPI_BYTE, &type) || MPI_Type_commit(&type) ||
                  MPI_Alltoallv(sent->data, sent->counts, sent->offsets, type, received->data,
                                received->counts, received->offsets, type, world->collectives) ||
                  MPI_Type_free(&type);
    watchdog_leave();
    return failed ? -1 : 0;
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
