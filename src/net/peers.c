#include "net/peers.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/system/descriptor.h"
#include "base/system/process.h"
#include "net/fabric.h"

#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define TAG_GREETING 100
#define POLLS_PER_NAP 8
#define SHORTEST_NAP 50
#define LONGEST_NAP (10 * MILLISECOND)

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
    fabric_find_device(self->fabric_device);
    self->pid = getpid();
    self->born = process_find(getpid()).born;
    self->random =
        hash_words((uint64_t)clock_read(CLOCK_REALTIME), self->machine + (uint64_t)self->pid);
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
        status = MPI_Irecv(NULL, 0, MPI_BYTE, from, TAG_GREETING, world->messages, &pair[0]) ||
                 MPI_Isend(NULL, 0, MPI_BYTE, to, TAG_GREETING, world->messages, &pair[1]) ||
                 wait_for(2, pair);
    }
    return status;
}

/* When Open MPI 5 aborts a collective, later messages between living ranks on that communicator may
 * never arrive. So collectives get one of their own. */
static int set_collectives_apart(struct world *world)
{
    MPI_Request request;
    return MPI_Comm_idup(world->messages, (MPI_Comm *)&world->collectives, &request) ||
           wait_for(1, &request);
}

int peers_meet(struct world *world, struct error *error)
{
    world->peers = calloc((size_t)world->size, sizeof *world->peers);
    world->sent = calloc((size_t)world->size, sizeof *world->sent);
    if (!world->peers || !world->sent)
        return error_no_memory(error);
    describe_self(&world->peers[world->rank]);
    MPI_Request request;
    if (world->size > 1 &&
        (MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, world->peers, sizeof *world->peers, MPI_BYTE,
                        world->messages, &request) ||
         wait_for(1, &request) || (!world->is_guest && greet_all(world)) ||
         set_collectives_apart(world)))
        return error_set(error, "a rank was lost while MPI was starting");
    world->id = world->peers[0].random;
    return 0;
}

void peers_forget(struct world *world)
{
    free(world->peers);
    free(world->sent);
    world->peers = NULL;
    world->sent = NULL;
}

static bool is_neighbour(const struct world *world, const struct peer *peer)
{
    return peer->pid_space && peer->pid_space == world->peers[world->rank].pid_space;
}

bool world_is_neighbour(const struct world *world, int rank)
{
    return is_neighbour(world, &world->peers[rank]);
}

bool world_saw_rank_exit(const struct world *world, int rank)
{
    const struct peer *peer = &world->peers[rank];
    return is_neighbour(world, peer) && kill((pid_t)peer->pid, 0) && errno == ESRCH;
}

void world_wake_neighbours(const struct world *world)
{
    for (const struct peer *peer = world->peers; peer < world->peers + world->size; peer++)
        if (is_neighbour(world, peer) && peer->born &&
            process_find((pid_t)peer->pid).born == peer->born)
            kill((pid_t)peer->pid, SIGCONT);
}
