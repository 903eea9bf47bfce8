#include "worker/budget.h"

#include "base/units.h"
#include "executor/spawner.h"
#include "worker/scratch.h"

#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#define MAX_LANDING_PER_SLOT (64 * MIB)
#define RANK_DESCRIPTORS 32
#define SLOT_DESCRIPTORS 3

/* The numbers at the start of a control file; "max" and a missing file give none. */
static int read_numbers(const char *directory, const char *name, double numbers[2])
{
    char path[4200], text[64] = "";
    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    char *next = fgets(text, sizeof text, file) ? text : "";
    fclose(file);
    int count = 0;
    for (char *end; count < 2 && (numbers[count] = strtod(next, &end)) > 0; next = end)
        count++;
    return count;
}

static void apply_cgroup(struct limits *limits, const char *directory)
{
    double numbers[2], period[2];
    if (read_numbers(directory, "memory.max", numbers) ||
        read_numbers(directory, "memory.limit_in_bytes", numbers))
        limits->memory = MIN(limits->memory, numbers[0]);
    if (read_numbers(directory, "cpu.max", numbers) == 2)
        limits->cores = MIN(limits->cores, numbers[0] / numbers[1]);
    else if (read_numbers(directory, "cpu.cfs_quota_us", numbers) &&
             read_numbers(directory, "cpu.cfs_period_us", period))
        limits->cores = MIN(limits->cores, numbers[0] / period[0]);
}

/* A line is ID:CONTROLLERS:PATH, and the limit may be on any ancestor of the path. */
static void apply_cgroups(struct limits *limits)
{
    FILE *groups = fopen("/proc/self/cgroup", "re");
    for (char line[2048]; groups && fgets(line, sizeof line, groups);) {
        char *rest = line, directory[4096];
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (!rest ||
            (*controllers && !strstr(controllers, "memory") && !strstr(controllers, "cpu")))
            continue;
        char *path = strsep(&rest, "\n");
        for (char *cut = path + strlen(path); cut; cut = strrchr(path, '/')) {
            *cut = '\0';
            snprintf(directory, sizeof directory, "/sys/fs/cgroup/%s%s", controllers, path);
            apply_cgroup(limits, directory);
        }
    }
    if (groups)
        fclose(groups);
}

static uint64_t number_from_environment(const char *name)
{
    uint64_t number;
    return getenv(name) && parse_count(getenv(name), &number) ? number : 0;
}

struct limits budget_host_limits(void)
{
    struct limits limits = {(double)sysconf(_SC_PHYS_PAGES) * getpagesize(),
                            (double)sysconf(_SC_NPROCESSORS_ONLN)};
    apply_cgroups(&limits);
    /* Not every Slurm enforces what it grants. */
    uint64_t cores = number_from_environment("SLURM_CPUS_ON_NODE");
    uint64_t memory = number_from_environment("SLURM_MEM_PER_NODE");
    if (!memory)
        memory = number_from_environment("SLURM_MEM_PER_CPU") * cores;
    if (memory)
        limits.memory = MIN(limits.memory, (double)(memory * MIB));
    /* A bare srun names no memory in a variable, but always in this limit, which Linux ignores. */
    struct rlimit resident;
    if (cores && !getrlimit(RLIMIT_RSS, &resident) && resident.rlim_cur)
        limits.memory = MIN(limits.memory, (double)resident.rlim_cur);
    if (cores)
        limits.cores = MIN(limits.cores, (double)cores);
    return limits;
}

struct limits budget_allowance(const struct world *world)
{
    const struct peer *self = &world->peers[world->rank];
    int on_machine = 0, on_cores = 0, earlier_on_cores = 0;
    for (int rank = 0; rank < world->size; rank++) {
        on_machine += world->peers[rank].machine == self->machine;
        on_cores += world->peers[rank].cpu_set == self->cpu_set;
        earlier_on_cores += rank < world->rank && world->peers[rank].cpu_set == self->cpu_set;
    }
    struct limits limits = budget_host_limits();
    cpu_set_t usable;
    int cores =
        sched_getaffinity(0, sizeof usable, &usable) ? (int)limits.cores : CPU_COUNT(&usable);
    on_cores = MAX(on_cores, 1);
    int own_cores = cores / on_cores + (earlier_on_cores < cores % on_cores);
    /* A quarter stays free for the system, and for what the job's own code allocates. */
    struct limits allowance = {limits.memory * 3 / 4 / on_machine,
                               MIN(own_cores, limits.cores / on_machine + 0.99)};
    /* A guest leaves most to its program, whose other ranks on this machine it may not know. */
    if (world->is_guest)
        allowance.memory =
            MAX(limits.memory / MAX(limits.cores, on_machine) / 4, budget_minimum(1));
    struct rlimit address_space;
    if (!getrlimit(RLIMIT_AS, &address_space) && address_space.rlim_cur != RLIM_INFINITY)
        allowance.memory = MIN(allowance.memory, (double)address_space.rlim_cur / 2);
    return allowance;
}

/* The most slots that the limit on open files allows, after raising it as far as it goes. */
static uint32_t slots_for_descriptors(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files))
        return MAX_SLOTS;
    files.rlim_cur = MAX(files.rlim_cur, MIN(files.rlim_max, 65536));
    if (setrlimit(RLIMIT_NOFILE, &files))
        getrlimit(RLIMIT_NOFILE, &files);
    uint64_t spare = files.rlim_cur - MIN(files.rlim_cur, RANK_DESCRIPTORS);
    return (uint32_t)MIN(MAX(spare / SLOT_DESCRIPTORS, 1), MAX_SLOTS);
}

int budget_divide(struct budget *budget, const struct settings *settings, const struct world *world,
                  struct error *error)
{
    struct limits allowance = budget_allowance(world);
    budget->memory = settings->memory ? settings->memory : (uint64_t)allowance.memory;
    uint32_t most = world->is_guest ? 1 : slots_for_descriptors();
    budget->slots =
        settings->slots ? (uint32_t)settings->slots : (uint32_t)MIN(MAX(allowance.cores, 1), most);
    if (budget->slots > most)
        return error_permanent(error,
                               "%u slots need %u open files, which is more than 'ulimit -n' allows",
                               budget->slots, RANK_DESCRIPTORS + SLOT_DESCRIPTORS * budget->slots);
    while (!settings->slots && budget->slots > 1 && budget_minimum(budget->slots) > budget->memory)
        budget->slots--;
    if (budget->memory < budget_minimum(budget->slots))
        return error_permanent(
            error,
            "this rank's share of memory is %s, and it needs %s; use fewer ranks "
            "or --slots",
            format_size(budget->memory).text, format_size(budget_minimum(budget->slots)).text);

    budget->slot_memory = slot_share(budget->memory, budget->slots);
    budget->arena = arena_share(budget->memory, budget->slots);
    budget->arena -= budget->arena % (uint64_t)getpagesize();
    /* The arena is a file in memory, and so falls under the limit on files' size. */
    struct rlimit file_size;
    if (!getrlimit(RLIMIT_FSIZE, &file_size))
        budget->arena = MIN(budget->arena, MAX(file_size.rlim_cur, 1));
    budget->landing =
        world->size > 1 ? MIN(budget->arena / 4, (budget->slots + 1) * MAX_LANDING_PER_SLOT) : 0;
    return 0;
}

int budget_plan(struct budget *budget, const struct settings *settings, const struct world *world,
                struct error *error)
{
    budget->scratch = scratch_choose(settings->scratch);
    if (budget_divide(budget, settings, world, error) || scratch_make(budget->scratch, error))
        return -1;
    budget->scratch_files =
        scratch_medium(budget->scratch) == SCRATCH_IN_MEMORY ? 0 : budget->slots + 1;
    return 0;
}
