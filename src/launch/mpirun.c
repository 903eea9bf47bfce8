#include "launch/mpirun.h"

#include "base/clock.h"
#include "base/system/descriptor.h"
#include "base/system/process.h"
#include "launch/relay.h"
#include "net/forwarding.h"
#include "net/task_variables.h"
#include "net/transport.h"
#include "vfs/vfs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* What mpirun gets to end the ranks on other hosts. */
#define REMOTE_GRACE (5 * SECOND)

static bool has_children(void)
{
    siginfo_t ignored;
    return !waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT);
}

static bool note_stranger(pid_t pid, void *context)
{
    struct mpirun *mpirun = context;
    return process_find(pid).parent == getpid() && ARRAY_PUSH(&mpirun->strangers, pid);
}

static bool kill_child_unless_stranger(pid_t pid, void *context)
{
    const struct mpirun *mpirun = context;
    for (size_t i = 0; i < mpirun->strangers.count; i++)
        if (mpirun->strangers.items[i] == pid)
            return false;
    if (process_find(pid).parent != getpid() || kill(pid, SIGKILL))
        return false;
    waitpid(pid, NULL, WNOHANG);
    return true;
}

static bool hosts_are_provided(void)
{
    static const char *const signs[] = {"SLURM_JOB_ID",
                                        "PBS_JOBID",
                                        "LSB_JOBID",
                                        "PE_HOSTFILE",
                                        "OMPI_MCA_orte_default_hostfile",
                                        "PRTE_MCA_prte_default_hostfile"};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        found |= getenv(signs[i]) != NULL;
    return found;
}

bool mpirun_stays_on_this_host(struct placement placement)
{
    return !placement.hosts && !hosts_are_provided();
}

bool mpirun_may_span_hosts(struct placement placement)
{
    const char *nodes = getenv("SLURM_JOB_NUM_NODES");
    if (placement.ranks == 1)
        return false;
    if (placement.hosts)
        return strchr(placement.hosts, ',');
    return hosts_are_provided() && !(nodes && !strcmp(nodes, "1"));
}

/* A scheduler may offer a place for each core, and mpirun would fill the first node's. With a rank
 * for each of Slurm's tasks, its places are the right ones. */
static bool must_deal_ranks(struct placement placement)
{
    const char *tasks = getenv("SLURM_NTASKS");
    return hosts_are_provided() && !(tasks && strtoull(tasks, NULL, 10) == placement.ranks);
}

/* It sets variables that the command needs. */
static int compose(struct word_list *command, struct placement placement, char *const *arguments,
                   struct error *error)
{
    char *program = realpath("/proc/self/exe", NULL);
    if (!program) {
        error_system(error, "cannot find this program's file");
        return -1;
    }
    word_list_add(command, faro_text(world_mpirun()));
    for (const char *const *option =
             transport_mpirun_options(placement.mode, must_deal_ranks(placement));
         *option; option++)
        word_list_add(command, faro_text(*option));
    /* A rank is many processes, and works out its own share of the cores. */
    static const char *const always[] = {"--bind-to", "none", "-np"};
    for (size_t i = 0; i < COUNT_OF(always); i++)
        word_list_add(command, faro_text(always[i]));
    word_list_printf(command, "%" PRIu64, placement.ranks);
    if (placement.hosts) {
        word_list_add(command, faro_text("--host"));
        word_list_add(command, faro_text(placement.hosts));
    }
    int status =
        forwarding_pack(mpirun_stays_on_this_host(placement) ? NULL : command, program, error);
    word_list_add(command, faro_text(program));
    for (; *arguments; arguments++) {
        relay_escape_argument(*arguments, &command->text);
        word_list_add(command, FARO_EMPTY);
    }
    free(program);
    return status || word_list_finish(command) ? status : error_no_memory(error);
}

static int open_input(faro_bytes input)
{
    int fd = input.size ? memfd_create("faro-input", MFD_CLOEXEC) : -1;
    return fd >= 0 && !write_all_at(fd, input.data, input.size, 0)
               ? fd
               : open("/dev/null", O_RDONLY | O_CLOEXEC);
}

/* In the child. Its own process group keeps the terminal's Ctrl-C for the launcher alone. */
static void become_mpirun(const struct mpirun *mpirun, struct placement placement,
                          char *const *arguments, int output, int errors)
{
    struct word_list command = {0};
    struct error error;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(open_input(placement.input), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    variables_forget_task();
    if (compose(&command, placement, arguments, &error)) {
        fprintf(stderr, "faro: %s\n", error.message);
        _exit(EXIT_FAILURE);
    }
    /* Only now, so that jobs get the user's settings and not these. */
    transport_export(placement.mode, mpirun_may_span_hosts(placement));
    setenv("OMPI_ALLOW_RUN_AS_ROOT", "1", false);
    setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1", false);
    for (const char *const *name = world_directory_variables(); mpirun->directory.size && *name;
         name++)
        setenv(*name, mpirun->directory.data, false);
    if (mpirun->on_one_host)
        transport_hide_devices();
    execv(command.text.data, command.words.items);
    fprintf(stderr, "faro: cannot run %s: %s\n", command.text.data, strerror(errno));
    _exit(EXIT_FAILURE);
}

int mpirun_start(struct mpirun *mpirun, struct placement placement, char *const *arguments,
                 struct error *error)
{
    *mpirun = (struct mpirun){
        .output = -1, .errors = -1, .on_one_host = mpirun_stays_on_this_host(placement)};
    if (has_children())
        process_visit_all(note_stranger, mpirun);
    /* Orphans then become this process's children, where they can be found. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    buffer_printf(&mpirun->directory, "/dev/shm/faro-XXXXXX");
    if (!mpirun->on_one_host || mpirun->directory.failed || !mkdtemp(mpirun->directory.data))
        buffer_free(&mpirun->directory);

    int output[2] = {-1, -1}, errors[2] = {-1, -1}, status = 0;
    if (pipe2(output, O_CLOEXEC) || pipe2(errors, O_CLOEXEC) || (mpirun->pid = fork()) < 0)
        status = error_system(error, "cannot start mpirun");
    if (!status && mpirun->pid == 0)
        become_mpirun(mpirun, placement, arguments, output[1], errors[1]);
    mpirun->pid = MAX(mpirun->pid, 0);
    mpirun->output = output[0];
    mpirun->errors = errors[0];
    fcntl(output[0], F_SETFL, O_NONBLOCK);
    fcntl(errors[0], F_SETFL, O_NONBLOCK);
    close(output[1]);
    close(errors[1]);
    return status;
}

bool mpirun_has_exited(struct mpirun *mpirun)
{
    if (mpirun->pid && waitpid(mpirun->pid, NULL, WNOHANG))
        mpirun->pid = 0;
    return !mpirun->pid;
}

void mpirun_read(const struct mpirun *mpirun, struct buffer *output, struct buffer *errors)
{
    char chunk[4096];
    for (ssize_t got; (got = read(mpirun->output, chunk, sizeof chunk)) > 0;)
        buffer_append(output, chunk, (size_t)got);
    for (ssize_t got; (got = read(mpirun->errors, chunk, sizeof chunk)) > 0;)
        buffer_append(errors, chunk, (size_t)got);
}

static void await_exit(struct mpirun *mpirun, int64_t grace)
{
    for (int64_t since = clock_now(); !mpirun_has_exited(mpirun) && clock_now() - since < grace;)
        clock_sleep(MILLISECOND / 2);
}

void mpirun_end(struct mpirun *mpirun, int64_t grace)
{
    await_exit(mpirun, grace);
    if (mpirun->pid && !mpirun->on_one_host) {
        kill(mpirun->pid, SIGTERM);
        await_exit(mpirun, REMOTE_GRACE);
    }
    /* One stuck in the kernel, on a dead file server say, is not waited for without end. */
    for (int64_t since = clock_now(); has_children() &&
                                      process_visit_all(kill_child_unless_stranger, mpirun) &&
                                      clock_now() - since < 30 * SECOND;)
        clock_sleep(MILLISECOND);
    struct error ignored;
    if (mpirun->directory.size)
        vfs_remove_tree(mpirun->directory.data, &ignored);
    buffer_free(&mpirun->directory);
    ARRAY_FREE(&mpirun->strangers);
    close(mpirun->output);
    close(mpirun->errors);
}
