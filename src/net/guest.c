#include "net/guest.h"

#include "net/peers.h"

#include <mpi.h>

bool mpi_was_started(void)
{
    int answer = 0;
    MPI_Initialized(&answer);
    return answer;
}

bool mpi_has_ended(void)
{
    int answer = 0;
    MPI_Finalized(&answer);
    return answer;
}

int guest_join(struct world *world, void *communicator, struct error *error)
{
    int joins_two_groups = 0;
    *world = (struct world){.size = 1, .is_guest = true};
    if (!mpi_was_started() || mpi_has_ended())
        return error_set(error, "faro_open must come between MPI_Init and MPI_Finalize");
    if (!communicator || communicator == MPI_COMM_NULL)
        return error_set(error, "faro_open was given MPI_COMM_NULL");
    if (MPI_Comm_test_inter(communicator, &joins_two_groups) || joins_two_groups)
        return error_set(error, "faro_open takes no intercommunicator; MPI_Intercomm_merge makes "
                                "one that it does take");
    if (MPI_Comm_dup(communicator, (MPI_Comm *)&world->messages))
        return error_set(error, "MPI cannot duplicate the communicator");
    world->uses_mpi = true;
    MPI_Comm_set_errhandler(world->messages, MPI_ERRORS_RETURN);
    MPI_Comm_rank(world->messages, &world->rank);
    MPI_Comm_size(world->messages, &world->size);
    return peers_meet(world, error);
}

void guest_leave(struct world *world)
{
    if (world->collectives && !mpi_has_ended())
        MPI_Comm_free((MPI_Comm *)&world->collectives);
    if (world->uses_mpi && !mpi_has_ended())
        MPI_Comm_free((MPI_Comm *)&world->messages);
    peers_forget(world);
}

void guest_begin_minimum(struct collective *collective, const struct world *world,
                         uint64_t *numbers, int count)
{
    collective->failed = MPI_Iallreduce(MPI_IN_PLACE, numbers, count, MPI_UINT64_T, MPI_MIN,
                                        world->messages, (MPI_Request *)&collective->request);
}

void guest_begin_broadcast(struct collective *collective, const struct world *world, void *data,
                           int size)
{
    collective->failed =
        MPI_Ibcast(data, size, MPI_BYTE, 0, world->messages, (MPI_Request *)&collective->request);
}

void guest_begin_gather_sizes(struct collective *collective, const struct world *world,
                              const int *size, int *sizes)
{
    collective->failed = MPI_Igather(size, 1, MPI_INT, sizes, 1, MPI_INT, 0, world->messages,
                                     (MPI_Request *)&collective->request);
}

void guest_begin_gather(struct collective *collective, const struct world *world, const void *data,
                        int size, const struct portions *received)
{
    collective->failed =
        MPI_Igatherv(data, size, MPI_BYTE, received->data, received->counts, received->offsets,
                     MPI_BYTE, 0, world->messages, (MPI_Request *)&collective->request);
}
