#include "net/transport.h"

#include "base/bytes.h"
#include "net/fabric.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define HWLOC_VARIABLE "HWLOC_COMPONENTS"
#define HWLOC_WITHOUT_DEVICES "-pci,-linuxio,-opencl,-gl"

#if OMPI_MAJOR_VERSION >= 5
#define SHARED_MEMORY_BTL "sm"
#else
#define SHARED_MEMORY_BTL "vader"
#endif

/* ---- Before MPI starts ---- */

bool transport_is_named(void)
{
    return getenv("OMPI_MCA_pml");
}

bool transport_tolerance_bars_fabrics(void)
{
    return OMPI_MAJOR_VERSION >= 5;
}

const char *const *transport_mpirun_options(enum mpi_mode mode, bool deal_ranks_over_hosts)
{
#if OMPI_MAJOR_VERSION >= 5
    static const char *const options[][2][5] = {
        {{"--with-ft", "ulfm", "--map-by", ":OVERSUBSCRIBE"},
         {"--with-ft", "ulfm", "--map-by", "node:OVERSUBSCRIBE"}},
        {{"--runtime-options", "recoverable", "--map-by", ":OVERSUBSCRIBE"},
         {"--runtime-options", "recoverable", "--map-by", "node:OVERSUBSCRIBE"}}};
    return options[mode == MODE_ANY_TRANSPORT][deal_ranks_over_hosts];
#else
    static const char *const options[][5] = {
        {"--enable-recovery", "--oversubscribe"},
        {"--enable-recovery", "--oversubscribe", "--map-by", "node"}};
    (void)mode;
    return options[deal_ranks_over_hosts];
#endif
}

static bool lists_only_plain_btls(const char *list)
{
    static const char *const plain[] = {"self", "tcp", "sm", "vader"};
    size_t words = 1, found = 0;
    for (const char *comma = list; (comma = strchr(comma, ',')); comma++)
        words++;
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        found += component_list_names(list, plain[i]);
    return found == words;
}

void transport_export(enum mpi_mode mode, bool may_span_hosts)
{
    const char *btls = getenv("OMPI_MCA_btl");
    bool is_tolerant = mode == MODE_TOLERANT && transport_tolerance_bars_fabrics();
    /* The environment would outrank what Open MPI sets for its fault tolerance. */
    if (is_tolerant && transport_is_named())
        setenv("OMPI_MCA_pml", "ob1", true);
    if (mode != MODE_NO_FABRIC || (!may_span_hosts && !transport_is_named()))
        return;
    setenv("OMPI_MCA_pml", "ob1", true);
    if (!btls || !lists_only_plain_btls(btls) ||
        (may_span_hosts && !component_list_names(btls, "tcp")))
        setenv("OMPI_MCA_btl", "self,tcp," SHARED_MEMORY_BTL, true);
}

void transport_hide_devices(void)
{
    if (!transport_is_named())
        setenv(HWLOC_VARIABLE, HWLOC_WITHOUT_DEVICES, false);
}

void transport_show_devices(void)
{
    const char *components = getenv(HWLOC_VARIABLE);
    if (components && !strcmp(components, HWLOC_WITHOUT_DEVICES))
        unsetenv(HWLOC_VARIABLE);
}

/* Naming the transports saves most of MPI's start-up. A cluster's fabric needs MPI's own choice,
 * and so does a user who has made one. */
void transport_prepare(void)
{
    const char *size = getenv("OMPI_COMM_WORLD_SIZE"), *here = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    if (size && here && !strcmp(size, here) && !transport_is_named()) {
        transport_hide_devices();
        setenv("OMPI_MCA_pml", "ob1", false);
        setenv("OMPI_MCA_btl", "self," SHARED_MEMORY_BTL, false);
    }
    /* The rank sleeps by itself; yielding would hand its turn to a busy executor on every poll. */
    setenv("OMPI_MCA_mpi_yield_when_idle", "0", false);
}

/* ---- Once it has ---- */

enum medium { NO_MEDIUM, SHARED_MEMORY, TCP, FABRIC };

struct component {
    const char *framework, *name;
    const char *under; /* the pml that sends through it, or NULL if it is one */
    enum medium medium;
    const char *words;
};

/* Those of Open MPI 4.1 and 5, by framework. */
static const struct component components[] = {
    {"pml", "ob1", NULL, NO_MEDIUM, NULL},
    {"pml", "cm", NULL, NO_MEDIUM, NULL},
    {"pml", "ucx", NULL, FABRIC, "UCX"},
    {"pml", "yalla", NULL, FABRIC, "MXM"},
    {"mtl", "ofi", "cm", FABRIC, "libfabric"},
    {"mtl", "psm2", "cm", FABRIC, "PSM2"},
    {"mtl", "psm", "cm", FABRIC, "PSM"},
    {"mtl", "portals4", "cm", FABRIC, "Portals"},
    {"btl", "self", "ob1", NO_MEDIUM, NULL},
    {"btl", "openib", "ob1", FABRIC, "verbs"},
    {"btl", "uct", "ob1", FABRIC, "UCX"},
    {"btl", "ofi", "ob1", FABRIC, "libfabric"},
    {"btl", "ugni", "ob1", FABRIC, "uGNI"},
    {"btl", "usnic", "ob1", FABRIC, "usNIC"},
    {"btl", "portals4", "ob1", FABRIC, "Portals"},
    {"btl", "tcp", "ob1", TCP, "TCP"},
    {"btl", SHARED_MEMORY_BTL, "ob1", SHARED_MEMORY, "shared memory"},
    {"btl", "smcuda", "ob1", SHARED_MEMORY, "shared memory"},
};

/* Open MPI closes the components that it does not use, and their variables go with them. MPI_T
 * would tell the same, but first loads every component that is installed. */
static bool is_open(const char *framework, const char *name)
{
    int (*find)(const char *project, const char *framework, const char *component,
                const char *variable);
    *(void **)&find = dlsym(RTLD_DEFAULT, "mca_base_var_find");
    return find && find(NULL, framework, name, "major_version") >= 0;
}

static bool all_have_a_device(const struct world *world, const char *prefix)
{
    for (const struct peer *peer = world->peers; peer < world->peers + world->size; peer++)
        if (!*peer->fabric_device || !starts_with(peer->fabric_device, prefix))
            return false;
    return true;
}

/* It stays open even with nothing to drive, and by default it drives only Mellanox's devices. */
static bool uct_has_a_device(const struct world *world)
{
    return all_have_a_device(world, "mlx") || !is_open("btl", "tcp");
}

static bool is_used(const struct world *world, const struct component *component)
{
    if (!strcmp(component->name, "uct") && !uct_has_a_device(world))
        return false;
    return (!component->under || is_open("pml", component->under)) &&
           is_open(component->framework, component->name);
}

static bool spans_hosts(const struct world *world)
{
    for (int rank = 1; rank < world->size; rank++)
        if (world->peers[rank].machine != world->peers[0].machine)
            return true;
    return false;
}

static void append(char *text, size_t capacity, const char *separator, const char *word)
{
    size_t size = strlen(text);
    snprintf(text + size, capacity - size, "%s%s", size ? separator : "", word);
}

static void name_components(const struct world *world, struct transport *transport)
{
    /* ob1 opens all that it could use, and takes shared memory wherever that reaches. */
    bool is_all_shared = !spans_hosts(world) && is_open("pml", "ob1") &&
                         (is_open("btl", SHARED_MEMORY_BTL) || is_open("btl", "smcuda"));
    const char *framework = "";
    for (const struct component *one = components; one < components + COUNT_OF(components); one++) {
        if (!is_used(world, one))
            continue;
        bool is_first = strcmp(framework, one->framework) != 0;
        framework = one->framework;
        if (is_first)
            append(transport->components, sizeof transport->components, " ", framework);
        append(transport->components, sizeof transport->components, is_first ? "=" : ",",
               one->name);
        if (!one->words || (is_all_shared && one->medium != SHARED_MEMORY) ||
            strstr(transport->name, one->words))
            continue;
        append(transport->name, sizeof transport->name, " and ", one->words);
        transport->is_fabric |= one->medium == FABRIC;
    }
    /* Nothing is promised for a component that came after this table. */
    if (!*transport->name) {
        strcpy(transport->name, "Open MPI's own choice");
        transport->is_fabric = true;
    }
}

static bool is_on(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value && !strchr("0fFnN", *value);
}

/* Whether MPI and its launcher let the others live when a rank dies. */
static bool outlives_ranks(void)
{
#if OMPI_MAJOR_VERSION >= 5
    return is_on("OMPI_MCA_mpi_ft_enable");
#else
    bool is_under_mpirun = getenv("OMPI_COMM_WORLD_RANK");
    return !is_under_mpirun || is_on("OMPI_MCA_orte_enable_recovery");
#endif
}

struct transport transport_in_use(const struct world *world, enum recovery offered)
{
    struct transport transport = {.recovery = MIN(offered, RECOVERY_RESTART)};
    if (world->uses_mpi)
        name_components(world, &transport);
    else
        strcpy(transport.components, "none");
    if (world->size == 1) {
        strcpy(transport.name, "none");
        transport.is_fabric = false;
    } else if (!transport.is_fabric) {
        if (spans_hosts(world) && all_have_a_device(world, ""))
            memcpy(transport.idle_device, world->peers[world->rank].fabric_device,
                   DEVICE_NAME_SIZE);
        if (offered != RECOVERY_RESTART && outlives_ranks())
            transport.recovery = RECOVERY_IN_PLACE;
    }
    return transport;
}

bool transport_suits_other_mode(const struct world *world)
{
    bool has_fabric = spans_hosts(world) && all_have_a_device(world, "");
    if (!transport_tolerance_bars_fabrics() || world->size == 1)
        return false;
    return outlives_ranks() ? has_fabric : !transport_in_use(world, RECOVERY_BY_HAND).is_fabric;
}

const char *recovery_name(enum recovery recovery)
{
    static const char *const names[] = {[RECOVERY_BY_HAND] = "by-hand",
                                        [RECOVERY_RESTART] = "restart",
                                        [RECOVERY_IN_PLACE] = "in-place"};
    return names[recovery];
}

const char *recovery_in_words(enum recovery recovery)
{
    static const char *const words[] = {
        [RECOVERY_BY_HAND] = "if a rank is lost, the job may need --resume",
        [RECOVERY_RESTART] = "if a rank is lost, all start again and resume",
        [RECOVERY_IN_PLACE] = "if a rank is lost, the others go on"};
    return words[recovery];
}
