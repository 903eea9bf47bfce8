#include "net/world.h"

#include "config.h"
#include "net/dismissal.h"
#include "net/origin.h"
#include "net/peers.h"
#include "net/task_variables.h"
#include "net/transport.h"
#include "net/watchdog.h"

#include <inttypes.h>
#include <mpi.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#define STARTUP_PATIENCE (600 * SECOND)
#define SHUTDOWN_PATIENCE (3 * SECOND)

bool world_is_launched(void)
{
    enum origin_kind kind = origin_find()->kind;
    return kind != ORIGIN_NONE && kind != ORIGIN_SRUN_WITHOUT_PMIX;
}

bool world_is_first_rank(void)
{
    return !world_is_launched() || origin_find()->rank == 0;
}

const char *world_mpirun(void)
{
    return FARO_MPIRUN;
}

const char *const *world_directory_variables(void)
{
#if OMPI_MAJOR_VERSION >= 5
    static const char *const names[] = {"PRTE_MCA_prte_tmpdir_base",
                                        "OMPI_MCA_btl_sm_backing_directory", NULL};
#else
    static const char *const names[] = {"OMPI_MCA_orte_tmpdir_base",
                                        "OMPI_MCA_btl_vader_backing_directory", NULL};
#endif
    return names;
}

bool world_yields_when_idle(void)
{
    const char *setting = getenv("OMPI_MCA_mpi_yield_when_idle");
    return setting && strcmp(setting, "0") != 0;
}

bool world_is_needless_alarm(const char *line)
{
    /* Shared memory says this when a sender is gone (ESRCH). Any other errno is worth seeing. */
    if (strstr(line, "] Read -1, expected "))
        return strstr(line, ", errno = 3\n");
    return strstr(line, "/pmix_event_notification.c at line") || strstr(line, "NBC_Progress: ");
}

bool world_lacked_its_directory(const char *errors)
{
    return strstr(errors, "call to mkdir was unable to create");
}

static int start_mpi(struct world *world, struct error *error)
{
    int threading;
    if (origin_find()->kind == ORIGIN_SRUN) {
        /* srun may have been called by one of mpirun's ranks. */
        variables_forget_mpirun();
        /* Slurm 22.05 lets a rank through the barrier that ends MPI_Init at once, and its first
         * message crashes a peer that still waits for addresses. This puts that wait last. */
        setenv("OMPI_MCA_pmix_base_async_modex", "1", false);
    }
    transport_prepare();
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading))
        return error_set(error, "MPI did not start");
    dismissal_allow();
    world->uses_mpi = true;
    world->messages = MPI_COMM_WORLD;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &world->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world->size);
    return 0;
}

/* Each copy would take itself for the whole job, or MPI would abort as it starts. */
static int refuse_srun_without_pmix(struct error *error)
{
    if (origin_find()->kind != ORIGIN_SRUN_WITHOUT_PMIX)
        return 0;
    return error_permanent(error, "srun started separate copies, which MPI cannot connect; use "
                                  "'srun --mpi=pmix faro ...', or 'faro -np N ...' without srun");
}

static int refuse_foreign_launcher(const struct world *world, struct error *error)
{
    uint64_t size = origin_find()->size;
    if (!world->uses_mpi || world->size > 1 || size <= 1)
        return 0;
    return error_permanent(error,
                           "the launcher started %" PRIu64 " separate copies, so it does not suit "
                           "the Open MPI that Faro was built with; use %s, or 'faro -np N ...'",
                           size, world_mpirun());
}

static void (*review_meeting)(struct world *world);

void world_on_meeting(void (*review)(struct world *world))
{
    review_meeting = review;
}

int world_start(struct world *world, int64_t patience, struct error *error)
{
    *world = (struct world){.size = 1};
    if (refuse_srun_without_pmix(error) || (world_is_launched() && watchdog_start(error)))
        return -1;
    watchdog_set(STARTUP_PATIENCE, EXIT_FAILURE);
    watchdog_enter();
    bool failed = (world_is_launched() && start_mpi(world, error)) || peers_meet(world, error) ||
                  refuse_foreign_launcher(world, error);
    watchdog_leave();
    watchdog_set(patience, EXIT_FAILURE);
    if (!failed && review_meeting)
        review_meeting(world);
    return failed ? -1 : 0;
}

/* MPI_Finalize writes to its launcher several times before it reads, over a TCP socket that holds
 * all but the first back for an acknowledgement, which Linux delays by 40 ms. MPI opens that socket
 * early, so its descriptor is a low one. */
static void send_without_delay(void)
{
    enum { LOW_DESCRIPTORS = 64 };
    for (int fd = STDERR_FILENO + 1; fd < LOW_DESCRIPTORS; fd++)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

void world_stop(struct world *world, bool together, int exit_status)
{
    if (world->uses_mpi && together) {
        watchdog_set(SHUTDOWN_PATIENCE, exit_status);
        watchdog_enter();
        send_without_delay();
        MPI_Finalize();
        watchdog_leave();
    }
    peers_forget(world);
    dismissal_finish(exit_status);
}
