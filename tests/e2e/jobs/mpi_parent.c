/* An MPI program that runs a shell command: mpi_parent WHEN COMMAND
 *
 * WHEN is "first" or "all" for the ranks that do so while MPI runs, or "after" for the first rank
 * once MPI has ended. The command finds the rank in $CALLER. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* MPI's own barrier would spin on a core that the command needs. */
static void await_others(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; !done; usleep(10000))
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank, failed = 0;
    char caller[16];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(caller, sizeof caller, "%d", rank);
    setenv("CALLER", caller, 1);
    await_others();
    if (!strcmp(argv[1], "all") || (!strcmp(argv[1], "first") && rank == 0))
        failed = system(argv[2]); /* NOLINT(cert-env33-c): that is its purpose */
    await_others();
    MPI_Finalize();
    if (!strcmp(argv[1], "after") && rank == 0)
        failed = system(argv[2]); /* NOLINT(cert-env33-c): that is its purpose */
    return failed != 0;
}
