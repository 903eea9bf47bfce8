#include "doctor/host_facts.h"

#include "base/json_text.h"
#include "base/system/process.h"
#include "config.h"
#include "net/library.h"
#include "sort/runs/run_store.h"
#include "vfs/vfs.h"
#include "worker/budget.h"
#include "worker/scratch.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#define SCRATCH_SAMPLE MIB

static json_t *error_if(bool failed, const struct error *error)
{
    return failed ? json_text(error->message) : NULL;
}

/* ---- Cores and memory ---- */

static int count_bound_cores(void)
{
    cpu_set_t cores = {0};
    sched_getaffinity(0, sizeof cores, &cores);
    return CPU_COUNT(&cores);
}

/* A binding can be undone, but the kernel holds a process to its container's or its job's cores. */
static int count_permitted_cores(void)
{
    cpu_set_t bound, all;
    memset(&all, 0xff, sizeof all);
    if (sched_getaffinity(0, sizeof bound, &bound))
        return INT_MAX;
    sched_setaffinity(0, sizeof all, &all);
    int count = count_bound_cores();
    sched_setaffinity(0, sizeof bound, &bound);
    return count;
}

json_t *facts_of_rank(const struct doctor_request *request, const struct world *world)
{
    struct budget budget = {0};
    struct run_store store = {0};
    struct error error;
    struct limits allowance = budget_allowance(world);
    bool failed = budget_divide(&budget, &request->settings, world, &error) ||
                  run_store_create(&store, budget.arena, "", 0, &error);
    run_store_close(&store);
    return json_pack("{si si sI so* si sI si so}", "rank", world->rank, "slots", (int)budget.slots,
                     "memory", (json_int_t)budget.memory, "error", error_if(failed, &error),
                     "core_share", (int)allowance.cores, "memory_share",
                     (json_int_t)allowance.memory, "bound_cores", count_bound_cores(), "cpu_set",
                     json_hash(world->peers[world->rank].cpu_set));
}

json_t *facts_of_host(const struct world *world)
{
    struct utsname system = {0};
    struct buffer mpi = {0};
    char libc[64] = "";
    uname(&system);
    confstr(_CS_GNU_LIBC_VERSION, libc, sizeof libc);
    library_describe_version(&mpi);
    struct limits limits = budget_host_limits();
    json_t *host = json_pack(
        "{so ss so so so so so si si sI sb}", "name", json_text(world->peers[world->rank].host),
        "faro", PACKAGE_VERSION, "build", json_hash(hash_of_this_program()), "mpi",
        json_text(buffer_text(&mpi)), "libc", json_text(libc), "kernel", json_text(system.release),
        "processor", json_text(system.machine), "cores",
        MIN((int)(limits.cores + 0.99), count_permitted_cores()), "installed_cores",
        (int)sysconf(_SC_NPROCESSORS_ONLN), "memory", (json_int_t)limits.memory, "in_slurm",
        getenv("SLURM_CPUS_ON_NODE") != NULL);
    buffer_free(&mpi);
    return host;
}

/* ---- The directory ---- */

static int write_and_rename(const char *directory, int rank, struct error *error)
{
    char draft[PATH_MAX + 32], path[PATH_MAX + 32];
    snprintf(draft, sizeof draft, "%s/draft-%d", directory, rank);
    snprintf(path, sizeof path, "%s/rank-%d", directory, rank);
    struct vfs_file *file = vfs_open(draft, VFS_CREATE, error);
    int status = !file || vfs_write(file, path, strlen(path), error) || vfs_sync(file, error);
    return vfs_close(file, status ? NULL : error) || status || vfs_rename(draft, path, error) ? -1
                                                                                              : 0;
}

json_t *facts_of_directory(const char *test_directory, const struct world *world)
{
    struct error error;
    bool is_seen = !access(test_directory, F_OK);
    bool failed = is_seen && write_and_rename(test_directory, world->rank, &error);
    return json_pack("{sb sb so*}", "shared", is_seen, "noexec", vfs_is_noexec(test_directory),
                     "error", error_if(failed, &error));
}

/* ---- Scratch ---- */

/* Cuts the last name off, and returns the size that is left. */
static size_t go_up(char *path)
{
    char *slash = strrchr(path, '/');
    *(slash ? slash : path) = '\0';
    return strlen(path);
}

struct scratch_visit scratch_look(const struct doctor_request *request)
{
    struct scratch_visit visit = {.path = scratch_choose(request->settings.scratch)};
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", visit.path);
    for (visit.existing = strlen(path); visit.existing && access(path, F_OK);)
        visit.existing = go_up(path);
    return visit;
}

static int write_sample(const char *scratch, struct error *error)
{
    struct run_store store = {0};
    struct extent extent = {MEDIUM_ARENA + 1, 0, SCRATCH_SAMPLE};
    int status = run_store_create(&store, SCRATCH_SAMPLE, scratch, 1, error) ||
                 run_store_write(&store, extent, store.arena, error);
    /* A file server may tell of a full disk only now. */
    if (!status && fdatasync(store.fds[extent.medium]))
        status = error_system(error, "cannot write to scratch in %s", scratch);
    run_store_close(&store);
    return status ? -1 : 0;
}

json_t *facts_of_scratch(struct scratch_visit visit)
{
    static const char *const media[] = {[SCRATCH_ON_DISK] = "disk",
                                        [SCRATCH_ON_NETWORK] = "network",
                                        [SCRATCH_IN_MEMORY] = "memory"};
    struct vfs_space space = {0};
    struct error error;
    bool failed = scratch_make(visit.path, &error) || vfs_space(visit.path, &space, &error) ||
                  write_sample(visit.path, &error);
    return json_pack("{so sb ss sb sI so*}", "path", json_text(visit.path), "noexec",
                     vfs_is_noexec(visit.path), "medium", media[scratch_medium(visit.path)],
                     "existed", visit.existing == strlen(visit.path), "free",
                     (json_int_t)space.available, "error", error_if(failed, &error));
}

void scratch_restore(struct scratch_visit visit)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", visit.path);
    for (size_t size = strlen(path); size > visit.existing; size = go_up(path))
        rmdir(path);
}
