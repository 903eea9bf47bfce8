#include "net/dismissal.h"

#include "base/clock.h"
#include "net/origin.h"
#include "net/task_variables.h"
#include "net/watchdog.h"

#include <mpi.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* For the other ranks to clear their scratch, and for the last words to reach the user. */
#define CLEARING_UP (2 * SECOND)
/* For an mpirun that misses nobody to return by itself. */
#define MPIRUN_PATIENCE (5 * SECOND)
/* For a signal, or a request to Slurm, to take effect. */
#define EFFECT (3 * SECOND)
/* While a rank is busy with Slurm, another's exit would have mpirun kill it, or Open MPI 5 abort.
 */
#define LINGERING (DISMISSAL_WAKING + EFFECT)

/* A process has one launcher. */
static enum { JUST_EXIT, LINGER, CANCEL_STEP } plan;
static bool is_allowed;

void dismissal_allow(void)
{
    is_allowed = true;
}

static const char *const mpirun_names[] = {"mpirun", "mpiexec", "orterun", "prterun", NULL};

static bool is_named(const struct process *process, const char *name)
{
    return !strcmp(process->name, name);
}

/* Whether mpirun is on another host, and reaches this one through a daemon. */
static bool is_far_from_mpirun(const struct origin *origin)
{
    return is_named(&origin->daemon, "orted") || is_named(&origin->daemon, "prted");
}

/* A standing set of daemons may be running other jobs, and so may the mpirun of a spawned one. */
static bool has_mpirun_to_itself(const struct origin *origin)
{
    const char *job = getenv("PMIX_NAMESPACE");
    if (origin->kind != ORIGIN_MPIRUN || !job ||
        !(is_far_from_mpirun(origin) || variable_matches(origin->daemon.name, mpirun_names)))
        return false;
    /* The first job of an mpirun has the number 1: after an @, or in the lower 16 bits. */
    const char *at = strrchr(job, '@');
    return at ? !strcmp(at, "@1") && !starts_with(job, "prte-")
              : (uint16_t)strtoul(job, NULL, 10) == 1;
}

/* Otherwise the variables name a step around mpirun, such as the user's shell. */
static bool daemon_is_task_of_step(const struct origin *origin)
{
    const char *number = getenv("SLURM_TASK_PID");
    if (!number || !getenv("SLURM_STEP_ID") || !is_far_from_mpirun(origin))
        return false;
    struct process task = process_find((pid_t)strtol(number, NULL, 10));
    return task.pid == origin->daemon.pid ||
           (task.pid == origin->daemon.parent && is_named(&task, origin->daemon.name));
}

/* Where Slurm's name for mpirun's node is not the host's own, mpirun starts a daemon even there.
 * Its srun has the address that the rank was given. */
static bool kill_parent_if_our_srun(pid_t pid, void *address)
{
    struct process srun = process_find(pid);
    if (!is_named(&srun, "srun") || !process_file_holds(pid, "cmdline", address))
        return false;
    struct process parent = process_find(srun.parent);
    return variable_matches(parent.name, mpirun_names) && !kill(parent.pid, SIGKILL);
}

/* Open MPI 4 goes on waiting for a silent daemon even when its step is gone. */
static void kill_nearby_mpirun(void)
{
    char *address = getenv("OMPI_MCA_orte_hnp_uri");
    if (address && *address)
        process_visit_all(kill_parent_if_our_srun, address);
}

/* ---- Slurm ---- */

/* These would widen the request, up to the batch script. */
static bool is_option_of_scancel(const char *entry)
{
    return starts_with(entry, "SCANCEL_");
}

/* Returns scancel's pid, or -1. */
static pid_t signal_step(const char *signal_option)
{
    const char *job = getenv("SLURM_JOB_ID"), *step = getenv("SLURM_STEP_ID");
    char name[64];
    if (!job || !step || !*step)
        return -1;
    snprintf(name, sizeof name, "%s.%s", job, step);
    pid_t pid = fork();
    if (pid)
        return pid;
    process_drop_descriptors_except(-1);
    variables_forget(is_option_of_scancel);
    /* Only the controller tells srun of it, and it does not make scancel wait for silent nodes. */
    execlp("scancel", "scancel", "--ctld", signal_option, name, NULL);
    _exit(EXIT_FAILURE);
}

/* srun then stops waiting for silent nodes, after Slurm's KillWait. */
static bool cancel_step(void)
{
    int status;
    pid_t scancel = signal_step("--signal=KILL");
    return scancel > 0 && waitpid(scancel, &status, 0) == scancel && status == 0;
}

bool dismissal_wake_ranks(void)
{
    return is_allowed && origin_find()->kind == ORIGIN_SRUN && signal_step("--signal=CONT") > 0;
}

/* ---- The sentinel ---- */

static bool ends_within(const struct process *process, int64_t patience)
{
    for (int64_t since = clock_now(); process_lives(process); clock_sleep(20 * MILLISECOND))
        if (clock_now() - since > patience)
            return false;
    return true;
}

/* Whether mpirun hangs shows only once the ranks have gone. Open MPI 5 returns when it loses any
 * daemon. Open MPI 4 has to be killed, which takes a rank on its host. */
static void watch_mpirun(const struct origin *origin, struct dismissal dismissal)
{
    const struct process *daemon = &origin->daemon;
    ends_within(&origin->task, INT64_MAX);
    if (ends_within(daemon, MPIRUN_PATIENCE))
        return;
    if (dismissal.speaks && daemon_is_task_of_step(origin)) {
        kill_nearby_mpirun();
        cancel_step();
    }
    if (ends_within(daemon, EFFECT))
        return;
    /* A daemon's orderly end makes Open MPI 5 return 0, and Open MPI 4 may crash of this signal. */
    if (OMPI_MAJOR_VERSION >= 5 && !dismissal.exit_status) {
        kill(daemon->pid, SIGTERM);
        if (ends_within(daemon, EFFECT))
            return;
    }
    kill(daemon->pid, SIGKILL);
}

/* Open MPI 5 aborts a rank that still listens when a peer's connection closes. mpirun then recalls
 * the daemons that it can reach, and waits for the rest where no sentinel can end it. The rank's
 * connection to its own daemon is on loopback. */
static bool must_outlive_rank(int fd, void *unused)
{
    (void)unused;
    if (OMPI_MAJOR_VERSION < 5)
        return false;
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } peer = {.v6 = {0}};
    if (getpeername(fd, &peer.any, &(socklen_t){sizeof peer}))
        return false;
    if (peer.any.sa_family == AF_INET6)
        return !IN6_IS_ADDR_LOOPBACK(&peer.v6.sin6_addr);
    return peer.any.sa_family == AF_INET && ntohl(peer.v4.sin_addr.s_addr) != INADDR_LOOPBACK;
}

/* It has a session of its own and none of the rank's pipes, so mpirun neither kills nor awaits it.
 */
static void post_sentinel(const struct origin *origin, struct dismissal dismissal)
{
    if (fork())
        return;
    setsid();
    prctl(PR_SET_NAME, "faro-sentinel");
    process_drop_descriptors_unless(must_outlive_rank, NULL);
    watch_mpirun(origin, dismissal);
    _exit(EXIT_SUCCESS);
}

/* ---- The rank ---- */

/* Once a rank has left without MPI_Finalize, Open MPI 4 recalls its daemons, and Slurm kills what
 * they leave behind. */
static bool daemon_leaves_first(void)
{
    return OMPI_MAJOR_VERSION < 5 && !getenv("OMPI_MCA_orte_enable_recovery");
}

void dismissal_begin(struct dismissal dismissal)
{
    if (!is_allowed)
        return;
    const struct origin *origin = origin_find();
    if (origin->kind == ORIGIN_SRUN)
        plan = dismissal.speaks && dismissal.knows_first_hand ? CANCEL_STEP
               : OMPI_MAJOR_VERSION >= 5                      ? LINGER
                                                              : JUST_EXIT;
    else if (has_mpirun_to_itself(origin) && daemon_leaves_first() &&
             daemon_is_task_of_step(origin))
        plan = dismissal.speaks ? CANCEL_STEP : LINGER;
    else if (has_mpirun_to_itself(origin))
        post_sentinel(origin, dismissal);
}

void dismissal_finish(int exit_status)
{
    if (plan == JUST_EXIT)
        return;
    fflush(NULL);
    clock_sleep(plan == LINGER ? LINGERING : CLEARING_UP);
    if (plan == LINGER)
        return;
    bool is_under_srun = origin_find()->kind == ORIGIN_SRUN;
    if (!is_under_srun)
        kill_nearby_mpirun();
    if (cancel_step() || !is_under_srun)
        return;
    /* A container may lack scancel. Slurm's PMIx plugin does the same for this, with more noise. */
    watchdog_set(EFFECT, exit_status);
    watchdog_enter();
    MPI_Abort(MPI_COMM_WORLD, exit_status);
}
