#include "net/world.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/hash.h"
#include "config.h"
#include "net/watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define STARTUP_PATIENCE (600 * SECOND)
#define SHUTDOWN_PATIENCE (3 * SECOND)
#define TAG_GREETING 100
#define POLLS_PER_NAP 8
#define SHORTEST_NAP 50
#define LONGEST_NAP (10 * MILLISECOND)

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

const char *const *world_mpirun_options(bool deal_ranks_over_hosts)
{
#if OMPI_MAJOR_VERSION >= 5
    static const char *const options[][5] = {
        {"--with-ft", "ulfm", "--map-by", ":OVERSUBSCRIBE"},
        {"--with-ft", "ulfm", "--map-by", "node:OVERSUBSCRIBE"}};
#else
    static const char *const options[][5] = {
        {"--enable-recovery", "--oversubscribe"},
        {"--enable-recovery", "--oversubscribe", "--map-by", "node"}};
#endif
    return options[deal_ranks_over_hosts];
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

/* In clock ticks since the machine started; 0 if there is no such process. */
static uint64_t birth_of(int64_t pid)
{
    enum { FIELDS_FROM_NAME_TO_BIRTH = 20 };
    char path[48], line[1024] = "";
    snprintf(path, sizeof path, "/proc/%lld/stat", (long long)pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    const char *field = read(fd, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
    close(fd);
    for (int i = 0; field && i < FIELDS_FROM_NAME_TO_BIRTH; i++)
        field = strchr(field + 1, ' ');
    return field ? strtoull(field, NULL, 10) : 0;
}

static void describe_self(struct peer *self)
{
    gethostname(self->system_host, sizeof self->system_host - 1);
    const char *node = getenv("SLURMD_NODENAME"), *address = getenv("SLURM_TOPOLOGY_ADDR");
    snprintf(self->host, sizeof self->host, "%s", node ? node : self->system_host);
    snprintf(self->slurm_address, sizeof self->slurm_address, "%s", address ? address : "");
    char boot[64] = "";
    int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        read_all(fd, boot, 36);
        close(fd);
    }
    self->machine = XXH3_64bits_withSeed(boot, sizeof boot,
                                         XXH3_64bits(self->system_host, sizeof self->system_host));
    struct stat space;
    if (!stat("/proc/self/ns/pid", &space))
        self->pid_space = hash_chain(self->machine, space.st_ino);
    cpu_set_t cores = {0};
    sched_getaffinity(0, sizeof cores, &cores);
    self->cpu_set = XXH3_64bits_withSeed(&cores, sizeof cores, self->machine);
    self->pid = getpid();
    self->born = birth_of(self->pid);
    self->random =
        hash_words((uint64_t)clock_read(CLOCK_REALTIME), self->machine + (uint64_t)self->pid);
}

#define HWLOC_VARIABLE "HWLOC_COMPONENTS"
#define HWLOC_WITHOUT_DEVICES "-pci,-linuxio,-opencl,-gl"

void world_hide_devices(void)
{
    if (!getenv("OMPI_MCA_pml"))
        setenv(HWLOC_VARIABLE, HWLOC_WITHOUT_DEVICES, false);
}

void world_show_devices(void)
{
    const char *components = getenv(HWLOC_VARIABLE);
    if (components && !strcmp(components, HWLOC_WITHOUT_DEVICES))
        unsetenv(HWLOC_VARIABLE);
}

/* Naming the transports saves most of MPI's start-up. A cluster's fabric needs MPI's own choice,
 * and so does a user who has made one. */
static void prefer_shared_memory_on_one_host(void)
{
    const char *size = getenv("OMPI_COMM_WORLD_SIZE"), *here = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    if (size && here && !strcmp(size, here) && !getenv("OMPI_MCA_pml")) {
        world_hide_devices();
        setenv("OMPI_MCA_pml", "ob1", false);
        setenv("OMPI_MCA_btl", OMPI_MAJOR_VERSION >= 5 ? "self,sm" : "self,vader", false);
    }
    /* The rank sleeps by itself; yielding would hand its turn to a busy executor on every poll. */
    setenv("OMPI_MCA_mpi_yield_when_idle", "0", false);
}

/* MPI's own wait would spin, taking the core from a rank that has yet to get here. */
static int wait_for(int count, MPI_Request *requests)
{
    int64_t began = clock_now();
    for (int done = 0, polls = 1;; polls++) {
        int status = MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE);
        if (status != MPI_SUCCESS || done)
            return status;
        if (polls % POLLS_PER_NAP == 0)
            clock_sleep(MIN(MAX((clock_now() - began) / 32, SHORTEST_NAP), LONGEST_NAP));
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

/* When Open MPI 5 aborts a collective, later messages between living ranks on that communicator may
 * never arrive. So collectives get one of their own. */
static int set_collectives_apart(struct world *world)
{
    MPI_Request request;
    return MPI_Comm_idup(MPI_COMM_WORLD, (MPI_Comm *)&world->collectives, &request) ||
           wait_for(1, &request);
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
    world->sent = calloc((size_t)world->size, sizeof *world->sent);
    if (!world->peers || !world->sent)
        return error_no_memory(error);
    describe_self(&world->peers[world->rank]);
    MPI_Request request;
    if (world->size > 1 &&
        (MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, world->peers, sizeof *world->peers, MPI_BYTE,
                        MPI_COMM_WORLD, &request) ||
         wait_for(1, &request) || greet_all(world) || set_collectives_apart(world)))
        return error_set(error, "a rank was lost while MPI was starting");
    world->id = world->peers[0].random;
    return 0;
}

/* Each copy would take itself for the whole job, or MPI would abort as it starts. */
static int refuse_srun_without_pmix(struct error *error)
{
    const char *tasks = getenv("SLURM_STEP_NUM_TASKS");
    if (!tasks || getenv("OMPI_COMM_WORLD_RANK") || getenv("PMIX_RANK") ||
        (!strcmp(tasks, "1") && !getenv("PMI_RANK")))
        return 0;
    return error_permanent(error, "srun started separate copies, which MPI cannot connect; use "
                                  "'srun --mpi=pmix faro ...', or 'faro -np N ...' without srun");
}

static int refuse_foreign_launcher(const struct world *world, struct error *error)
{
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    const char *size = NULL;
    for (size_t i = 0; !size && i < COUNT_OF(sizes); i++)
        size = getenv(sizes[i]);
    if (!world->uses_mpi || world->size > 1 || !size || !strcmp(size, "1"))
        return 0;
    return error_permanent(error,
                           "the launcher started %s separate copies, so it does not suit the Open "
                           "MPI that Faro was built with; use %s, or 'faro -np N ...'",
                           size, world_mpirun());
}

int world_start(struct world *world, int64_t patience, struct error *error)
{
    *world = (struct world){.size = 1};
    if (refuse_srun_without_pmix(error) || (world_is_launched() && watchdog_start(error)))
        return -1;
    watchdog_set(STARTUP_PATIENCE, EXIT_FAILURE);
    watchdog_enter();
    bool failed = (world_is_launched() && start_mpi(world, error)) || meet_peers(world, error) ||
                  refuse_foreign_launcher(world, error);
    watchdog_leave();
    watchdog_set(patience, EXIT_FAILURE);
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
    free(world->peers);
    free(world->sent);
    world->peers = NULL;
    world->sent = NULL;
}

static bool is_neighbour(const struct world *world, const struct peer *peer)
{
    return peer->pid_space && peer->pid_space == world->peers[world->rank].pid_space;
}

bool world_saw_rank_exit(const struct world *world, int rank)
{
    const struct peer *peer = &world->peers[rank];
    return is_neighbour(world, peer) && kill((pid_t)peer->pid, 0) && errno == ESRCH;
}

void world_wake_neighbours(const struct world *world)
{
    for (const struct peer *peer = world->peers; peer < world->peers + world->size; peer++)
        if (is_neighbour(world, peer) && peer->born && birth_of(peer->pid) == peer->born)
            kill((pid_t)peer->pid, SIGCONT);
}
