/* The ranks of this run, and MPI's life.
 * Without a launcher it is one rank, and MPI never starts. */
#ifndef FARO_NET_WORLD_H
#define FARO_NET_WORLD_H

#include "base/error.h"

#include <stdint.h>

#define DEVICE_NAME_SIZE 32

struct peer {
    char host[64];           /* Slurm's name for it, if there is one */
    char system_host[64];    /* as `hostname` prints it */
    char slurm_address[120]; /* or empty */
    uint64_t machine;        /* equal for ranks that share memory and cores */
    uint64_t pid_space;      /* equal for ranks that can see each other's pid */
    uint64_t cpu_set;        /* equal for ranks that may use the same cores */
    uint64_t random;
    int64_t pid;
    uint64_t born; /* tells the process from a later one with its pid; 0 if unknown */
    char fabric_device[DEVICE_NAME_SIZE]; /* or empty */
};

/* What this rank has handed to MPI for another. */
struct traffic {
    uint64_t messages, bytes;
};

struct world {
    int rank, size;
    uint64_t id; /* the same on all ranks, and new for each mpirun */
    struct peer *peers;
    struct traffic *sent; /* to each rank; whoever measures may zero it */
    bool uses_mpi;
    bool is_guest;                /* of another program, which does not outlive a rank */
    void *messages, *collectives; /* their communicators */
};

static inline void world_count_sent(const struct world *world, int rank, uint64_t bytes)
{
    world->sent[rank].messages++;
    world->sent[rank].bytes += bytes;
}

/* Whether a launcher started this process as one of its ranks; net/origin.h says more. */
bool world_is_launched(void);
/* Known before MPI starts, so that of many ranks one reports a bad command line. */
bool world_is_first_rank(void);

/* Collective. From then on, a rank stuck inside MPI for `patience` ends itself. */
int world_start(struct world *world, int64_t patience, struct error *error);
/* Has world_start call this once the ranks have met, whatever they are for. It need not return. */
void world_on_meeting(void (*review)(struct world *world));
/* `together` says that every rank is known to call this too; otherwise MPI is left as it is,
 * because its shutdown would wait for the others. */
void world_stop(struct world *world, bool together, int exit_status);

/* Whether the rank runs beside this one, which can see its process. */
bool world_is_neighbour(const struct world *world, int rank);
/* True only if the rank ran beside this one and its process is certainly gone. */
bool world_saw_rank_exit(const struct world *world, int rank);
/* Sends SIGCONT to the ranks that run beside this one. */
void world_wake_neighbours(const struct world *world);

/* The mpirun of the Open MPI in use, and the variables that say where it keeps files. The list ends
 * with NULL. */
const char *world_mpirun(void);
const char *const *world_directory_variables(void);
/* Whether the user has asked MPI's blocking calls to give up the core while they wait. */
bool world_yields_when_idle(void);
/* Whether a line from mpirun is only the noise that Open MPI makes about a death it survives. */
bool world_is_needless_alarm(const char *line);
/* Whether mpirun's errors say that it could not make its directory. All of a user's mpiruns and
 * daemons on a host share its parent, and each removes that if it is empty, so this can be luck. */
bool world_lacked_its_directory(const char *errors);

#endif
