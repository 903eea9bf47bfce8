#include "net/world.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/hash.h"
#include "config.h"
#include "net/watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define STARTUP_PATIENCE (600 * SECOND)
#define SHUTDOWN_PATIENCE (3 * SECOND)
#define TAG_GREETING 100

static const char *rank_variable(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (getenv(names[i]))
            return getenv(names[i]);
    return NULL;
}

bool world_is_launched(void)
{
    return rank_variable() != NULL;
}

bool world_is_first_rank(void)
{
    return !rank_variable() || !strcmp(rank_variable(), "0");
}

const char *world_mpirun(void)
{
    return FARO_MPIRUN;
}

const char *const *world_mpirun_options(void)
{
#if OMPI_MAJOR_VERSION >= 5
    static const char *const options[] = {"--with-ft", "ulfm", "--map-by", ":OVERSUBSCRIBE", NULL};
#else
    static const char *const options[] = {"--enable-recovery", "--oversubscribe", NULL};
#endif
    return options;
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

static void describe_self(struct peer *self)
{
    gethostname(self->host, sizeof self->host - 1);
    char boot[64] = "";
    int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        read_all(fd, boot, 36);
        close(fd);
    }
    self->machine =
        XXH3_64bits_withSeed(boot, sizeof boot, XXH3_64bits(self->host, sizeof self->host));
    struct stat space;
    if (!stat("/proc/self/ns/pid", &space))
        self->pid_space = hash_chain(self->machine, space.st_ino);
    cpu_set_t cores = {0};
    sched_getaffinity(0, sizeof cores, &cores);
    self->cpu_set = XXH3_64bits_withSeed(&cores, sizeof cores, self->machine);
    self->pid = getpid();
    self->random =
        hash_words((uint64_t)clock_read(CLOCK_REALTIME), self->machine + (uint64_t)self->pid);
}

/* Naming the transports saves most of MPI's start-up. A cluster's fabric needs MPI's own choice,
 * and so does a user who has made one. */
static void prefer_shared_memory_on_one_host(void)
{
    const char *size = getenv("OMPI_COMM_WORLD_SIZE"), *here = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    if (size && here && !strcmp(size, here) && !getenv("OMPI_MCA_pml")) {
        setenv("OMPI_MCA_pml", "ob1", false);
        setenv("OMPI_MCA_btl", OMPI_MAJOR_VERSION >= 5 ? "self,sm" : "self,vader", false);
    }
    /* The rank sleeps by itself; yielding would hand its turn to a busy executor on every poll. */
    setenv("OMPI_MCA_mpi_yield_when_idle", "0", false);
}

/* MPI's own wait would spin, taking the core from a rank that has yet to get here. */
static int wait_for(int count, MPI_Request *requests)
{
    for (int done = 0, polls = 1;; polls++) {
        int status = MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE);
        if (status != MPI_SUCCESS || done)
            return status;
        if (polls % 8 == 0)
            clock_sleep(50);
    }
}

/* Open MPI 5 over TCP crashes on a first-ever send to a dead rank, so every pair talks now. */
static int greet_all(const struct world *world)
{
    int status = MPI_SUCCESS;
    for (int step = 1; OMPI_MAJOR_VERSION >= 5 && !status && step < world->size; step++) {
        MPI_Request pair[2];
        int from = (world->rank + world->size - step) % world->size;
        int to = (world->rank + step) % world->size;
        status = MPI_Irecv(NULL, 0, MPI_BYTE, from, TAG_GREETING, MPI_COMM_WORLD, &pair[0]) ||
                 MPI_Isend(NULL, 0, MPI_BYTE, to, TAG_GREETING, MPI_COMM_WORLD, &pair[1]) ||
                 wait_for(2, pair);
    }
    return status;
}

static int start_mpi(struct world *world, struct error *error)
{
    int threading;
    prefer_shared_memory_on_one_host();
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading))
        return error_set(error, "MPI did not start");
    world->uses_mpi = true;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &world->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world->size);
    return 0;
}

static int meet_peers(struct world *world, struct error *error)
{
    world->peers = calloc((size_t)world->size, sizeof *world->peers);
    if (!world->peers)
        return error_no_memory(error);
    describe_self(&world->peers[world->rank]);
    MPI_Request request;
    if (world->size > 1 &&
        (MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, world->peers, sizeof *world->peers, MPI_BYTE,
                        MPI_COMM_WORLD, &request) ||
         wait_for(1, &request) || greet_all(world)))
        return error_set(error, "a rank was lost while MPI was starting");
    world->id = world->peers[0].random;
    return 0;
}

/* Otherwise each copy would take itself for the whole job. */
static int refuse_unconnected_copies(const struct world *world, struct error *error)
{
    const char *tasks = getenv("SLURM_STEP_NUM_TASKS");
    if (world->size > 1 || getenv("OMPI_COMM_WORLD_SIZE") || !tasks || !strcmp(tasks, "1"))
        return 0;
    return error_permanent(
        error, "srun started %s copies that MPI cannot connect; use srun --mpi=pmix", tasks);
}

int world_start(struct world *world, int64_t patience, struct error *error)
{
    *world = (struct world){.size = 1};
    if (world_is_launched() && watchdog_start(error))
        return -1;
    watchdog_set(STARTUP_PATIENCE, EXIT_FAILURE);
    watchdog_enter();
    bool failed = (world_is_launched() && start_mpi(world, error)) || meet_peers(world, error) ||
                  refuse_unconnected_copies(world, error);
    watchdog_leave();
    watchdog_set(patience, EXIT_FAILURE);
    return failed ? -1 : 0;
}

void world_stop(struct world *world, bool together, int exit_status)
{
    if (world->uses_mpi && together) {
        watchdog_set(SHUTDOWN_PATIENCE, exit_status);
        watchdog_enter();
        MPI_Finalize();
        watchdog_leave();
    }
    free(world->peers);
    world->peers = NULL;
}

bool world_saw_rank_exit(const struct world *world, int rank)
{
    const struct peer *peer = &world->peers[rank];
    return peer->pid_space && peer->pid_space == world->peers[world->rank].pid_space &&
           kill((pid_t)peer->pid, 0) && errno == ESRCH;
}
