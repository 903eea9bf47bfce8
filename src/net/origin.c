#include "net/origin.h"

#include "base/units.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define SLURM_NAMESPACE "slurm.pmix."

static const char *value_of(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static uint64_t number_of(const char *name)
{
    uint64_t number;
    return parse_count(value_of(name), &number) ? number : 0;
}

/* ---- The processes of this task ---- */

static const char *value_among(const struct buffer *entries, const char *name)
{
    for (size_t at = 0; at < entries->size; at += strlen(entries->data + at) + 1)
        if (starts_with(entries->data + at, name) && entries->data[at + strlen(name)] == '=')
            return entries->data + at + strlen(name) + 1;
    return "";
}

static bool is_in_this_task(const struct process *process)
{
    static const char *const identity[] = {
        "OMPI_COMM_WORLD_RANK", "PMIX_NAMESPACE", "PMIX_RANK",           "PMI_RANK",
        "SLURM_JOB_ID",         "SLURM_STEP_ID",  "SLURM_STEP_NUM_TASKS"};
    struct buffer entries = process_read(process->pid, "environ");
    bool is_same = entries.size > 0;
    for (size_t i = 0; is_same && i < COUNT_OF(identity); i++)
        is_same = !strcmp(value_among(&entries, identity[i]), value_of(identity[i]));
    buffer_free(&entries);
    return is_same;
}

/* Some sites have every process preload a profiler, which brings MPI along. */
static bool is_mpi_preloaded(void)
{
    char *list = strdup(value_of("LD_PRELOAD"));
    bool found = false;
    for (char *rest = list, *name; rest && (name = strtok_r(rest, " :", &rest));) {
        void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
        if (library) {
            found |= dlsym(library, "PMPI_Init") != NULL;
            dlclose(library);
        }
    }
    free(list);
    return found;
}

/* A debugger maps the library too, but only to read it. */
static bool has_loaded_mpi(pid_t pid)
{
    struct buffer maps = process_read(pid, "maps");
    bool found = false;
    for (char *rest = maps.data, *line; !found && rest && (line = strtok_r(rest, "\n", &rest));) {
        const char *name = strrchr(line, '/');
        found = name && strstr(line, " r-xp ") &&
                (starts_with(name, "/libmpi.so") || starts_with(name, "/libmpi_") ||
                 starts_with(name, "/libmpich"));
    }
    buffer_free(&maps);
    return found;
}

/* MPI_Init starts threads, which no wrapper has. */
static bool is_mpi_program(const struct process *process)
{
    return has_loaded_mpi(process->pid) && (process->threads > 1 || !is_mpi_preloaded());
}

/* It reads a terminal, and either controls jobs, as a shell does, or was given nothing to run. */
static bool is_interactive(const struct process *process)
{
    char link[48], input[32] = "";
    snprintf(link, sizeof link, "/proc/%d/fd/0", process->pid);
    if (readlink(link, input, sizeof input - 1) < 0 || !starts_with(input, "/dev/pts/"))
        return false;
    struct buffer words = process_read(process->pid, "cmdline");
    bool has_no_arguments = strlen(buffer_text(&words)) + 1 == words.size;
    buffer_free(&words);
    return has_no_arguments || (process->ignored_signals >> (SIGTSTP - 1) & 1);
}

/* sbatch exports the variables of the step in which it was called. Slurm's daemon says in its title
 * what it runs, but a site may hide other users' processes. */
static bool is_batch_script(const struct process *process)
{
    struct process parent = process_find(process->parent);
    if (!parent.pid)
        return process_file_holds(process->pid, "cmdline", "/slurm_script");
    return !strcmp(parent.name, "slurmstepd") &&
           process_file_holds(parent.pid, "cmdline", ".batch]");
}

static bool is_no_wrapper(const struct process *process)
{
    return is_mpi_program(process) || is_interactive(process) || is_batch_script(process);
}

static void trace_ancestors(struct origin *origin)
{
    origin->task = process_find(getpid());
    origin->inherits = is_batch_script(&origin->task);
    for (origin->daemon = process_find(getppid()); is_in_this_task(&origin->daemon);
         origin->daemon = process_find(origin->task.parent)) {
        origin->task = origin->daemon;
        origin->inherits |= is_no_wrapper(&origin->task);
    }
    /* One that was started in the background may have lost its parent by now. */
    const pid_t elders[] = {getpgrp(), getsid(0), (pid_t)number_of("SLURM_TASK_PID")};
    for (size_t i = 0; !origin->inherits && i < COUNT_OF(elders); i++) {
        struct process elder = process_find(elders[i]);
        origin->inherits =
            elder.pid != getpid() && is_in_this_task(&elder) && is_no_wrapper(&elder);
    }
}

/* ---- The launcher ---- */

/* srun exports the variables of the task in which it was called, too. */
static bool has_pmix_of_this_step(void)
{
    char expected[96];
    snprintf(expected, sizeof expected, SLURM_NAMESPACE "%s.%s", value_of("SLURM_JOB_ID"),
             value_of("SLURM_STEP_ID"));
    /* The parts of a heterogeneous job share the first one's name. */
    return getenv("SLURM_HET_SIZE") ? starts_with(value_of("PMIX_NAMESPACE"), SLURM_NAMESPACE)
                                    : !strcmp(value_of("PMIX_NAMESPACE"), expected);
}

static void name_launcher(struct origin *origin)
{
    bool is_by_slurm = !strcmp(origin->daemon.name, "slurmstepd") ||
                       starts_with(value_of("PMIX_NAMESPACE"), SLURM_NAMESPACE);
    if (getenv("OMPI_COMM_WORLD_RANK") && !is_by_slurm) {
        origin->kind = ORIGIN_MPIRUN;
        origin->rank = number_of("OMPI_COMM_WORLD_RANK");
        origin->size = number_of("OMPI_COMM_WORLD_SIZE");
    } else if (getenv("SLURM_STEP_NUM_TASKS") && (is_by_slurm || !getenv("PMIX_RANK"))) {
        origin->kind = has_pmix_of_this_step() ? ORIGIN_SRUN : ORIGIN_SRUN_WITHOUT_PMIX;
        origin->rank = number_of("SLURM_PROCID");
        origin->size = number_of("SLURM_STEP_NUM_TASKS");
    } else {
        origin->kind = ORIGIN_OTHER;
        origin->rank = number_of(getenv("PMIX_RANK") ? "PMIX_RANK" : "PMI_RANK");
        origin->size = number_of("PMI_SIZE");
        /* An MPI program that no launcher started gives itself the variables of one. */
        origin->inherits |= is_mpi_program(&origin->daemon);
    }
}

static struct origin examine(void)
{
    struct origin origin = {0};
    if (!getenv("OMPI_COMM_WORLD_RANK") && !getenv("PMIX_RANK") && !getenv("PMI_RANK") &&
        !getenv("SLURM_STEP_NUM_TASKS"))
        return origin;
    trace_ancestors(&origin);
    name_launcher(&origin);
    /* A lone task needs no MPI, which it could start only once, whatever it goes on to run. */
    bool is_lone =
        origin.size == 1 && (origin.kind != ORIGIN_MPIRUN || origin.task.pid != getpid());
    return origin.inherits || is_lone ? (struct origin){.inherits = origin.inherits} : origin;
}

const struct origin *origin_find(void)
{
    static struct origin origin;
    static bool is_found;
    if (!is_found)
        origin = examine();
    is_found = true;
    return &origin;
}
