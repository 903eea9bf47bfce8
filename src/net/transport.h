/* What carries messages between ranks, and what that means when one is lost.
 *
 * Only Open MPI's TCP and shared memory go on reliably without a peer. On a fabric, such as
 * InfiniBand, the ranks are started again instead, and resume. */
#ifndef FARO_NET_TRANSPORT_H
#define FARO_NET_TRANSPORT_H

#include "net/world.h"

enum recovery {
    RECOVERY_BY_HAND,  /* the job may end, and --resume carries on */
    RECOVERY_RESTART,  /* faro -np starts all ranks again */
    RECOVERY_IN_PLACE, /* the others go on */
};

struct transport {
    char name[64];        /* such as "TCP and shared memory" or "UCX"; "none" for a single rank */
    char components[128]; /* such as "pml=ob1 btl=self,tcp"; "none" without MPI */
    bool is_fabric;       /* anything but TCP and shared memory */
    /* A fabric's device, such as "mlx5_0", if there are several hosts, each has one, and none is
     * used. Otherwise empty. */
    char idle_device[DEVICE_NAME_SIZE];
    enum recovery recovery;
};

/* Of a world that has started; it takes microseconds. `offered` is the best that faro -np was
 * asked for, or RECOVERY_BY_HAND without it. */
struct transport transport_in_use(const struct world *world, enum recovery offered);
/* "in-place", "restart" or "by-hand", as options and JSON have them. */
const char *recovery_name(enum recovery recovery);
/* Such as "if a rank is lost, the others go on". */
const char *recovery_in_words(enum recovery recovery);

/* In a rank, before MPI starts: settles what needs no search. */
void transport_prepare(void);
/* Whether the environment names Open MPI's pml, which is then heeded on one host too. */
bool transport_is_named(void);

/* How mpirun is started. In each mode, it leaves the other ranks alive when one dies. */
enum mpi_mode {
    MODE_TOLERANT,      /* MPI is told to expect that */
    MODE_ANY_TRANSPORT, /* it is not, where that would narrow its choice */
    MODE_NO_FABRIC,     /* tolerant, and on TCP and shared memory whatever the settings say */
};

/* True of Open MPI 5, whose fault tolerance rules out UCX, libfabric, PSM2 and Portals. */
bool transport_tolerance_bars_fabrics(void);
/* The list ends with NULL. */
const char *const *transport_mpirun_options(enum mpi_mode mode, bool deal_ranks_over_hosts);
/* Sets the variables that mpirun needs for the mode, in this process's environment. */
void transport_export(enum mpi_mode mode, bool may_span_hosts);
/* Whether MPI was started tolerant although every host has a fabric, or was not and uses none. */
bool transport_suits_other_mode(const struct world *world);

/* Ranks on one host use shared memory, so MPI is spared its slow search for PCI devices. The first
 * says so in this process's environment. The second undoes that, for the programs of jobs. */
void transport_hide_devices(void);
void transport_show_devices(void);

#endif
