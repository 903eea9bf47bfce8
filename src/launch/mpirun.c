#include "launch/mpirun.h"

#include "base/clock.h"
#include "base/word_list.h"
#include "launch/relay.h"
#include "net/transport.h"
#include "vfs/vfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* What mpirun gets to end the ranks on other hosts. */
#define REMOTE_GRACE (5 * SECOND)

static pid_t parent_of(const char *pid)
{
    char path[300], line[512] = "";
    snprintf(path, sizeof path, "/proc/%s/stat", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    /* The line is "PID (NAME) STATE PARENT ...". */
    const char *name_end = read(fd, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
    close(fd);
    return name_end ? (pid_t)strtol(name_end + strlen(") S "), NULL, 10) : 0;
}

static bool has_children(void)
{
    siginfo_t ignored;
    return !waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT);
}

/* Returns how many visits said true. */
static size_t visit_children(struct mpirun *mpirun, bool (*visit)(struct mpirun *, pid_t))
{
    size_t count = 0;
    DIR *processes = has_children() ? opendir("/proc") : NULL;
    for (struct dirent *entry; processes && (entry = readdir(processes));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9' &&
            parent_of(entry->d_name) == getpid())
            count += visit(mpirun, (pid_t)strtol(entry->d_name, NULL, 10));
    if (processes)
        closedir(processes);
    return count;
}

static bool note_stranger(struct mpirun *mpirun, pid_t child)
{
    return ARRAY_PUSH(&mpirun->strangers, child);
}

static bool kill_unless_stranger(struct mpirun *mpirun, pid_t child)
{
    for (size_t i = 0; i < mpirun->strangers.count; i++)
        if (mpirun->strangers.items[i] == child)
            return false;
    if (kill(child, SIGKILL))
        return false;
    waitpid(child, NULL, WNOHANG);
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

/* A scheduler may offer a place for each core, and mpirun would fill the first node's. With a rank
 * for each of Slurm's tasks, its places are the right ones. */
static bool must_deal_ranks(struct placement placement)
{
    const char *tasks = getenv("SLURM_NTASKS");
    return hosts_are_provided() && !(tasks && strtoull(tasks, NULL, 10) == placement.ranks);
}

static int compose(struct word_list *command, struct placement placement, char *const *arguments,
                   struct error *error)
{
    char *program = realpath("/proc/self/exe", NULL);
    if (!program) {
        error_system(error, "cannot find this program's file");
        return -1;
    }
    word_list_add(command, faro_text(world_mpirun()));
    for (const char *const *option = transport_mpirun_options(true, must_deal_ranks(placement));
         *option; option++)
        word_list_add(command, faro_text(*option));
    /* A rank is many processes, and works out its own share of the cores. */
    static const char *const always[] = {"--bind-to", "none", "-x", RELAY_VARIABLE, "-np"};
    for (size_t i = 0; i < COUNT_OF(always); i++)
        word_list_add(command, faro_text(always[i]));
    word_list_printf(command, "%" PRIu64, placement.ranks);
    /* Ranks on other hosts must find the same store. */
    static const char *const shared[] = {"FARO_STORE", "FARO_RACKS", "FARO_TOPOLOGY"};
    for (size_t i = 0; i < COUNT_OF(shared); i++) {
        if (getenv(shared[i])) {
            word_list_add(command, faro_text("-x"));
            word_list_add(command, faro_text(shared[i]));
        }
    }
    if (placement.hosts) {
        word_list_add(command, faro_text("--host"));
        word_list_add(command, faro_text(placement.hosts));
    }
    word_list_add(command, faro_text(program));
    for (; *arguments; arguments++) {
        relay_escape_argument(*arguments, &command->text);
        word_list_add(command, FARO_EMPTY);
    }
    free(program);
    return word_list_finish(command) ? 0 : error_no_memory(error);
}

/* In the child. Its own process group keeps the terminal's Ctrl-C for the launcher alone. */
static void become_mpirun(const struct mpirun *mpirun, const struct word_list *command, int output,
                          int errors)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    setenv("OMPI_ALLOW_RUN_AS_ROOT", "1", false);
    setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1", false);
    for (const char *const *name = world_directory_variables(); mpirun->directory.size && *name;
         name++)
        setenv(*name, mpirun->directory.data, false);
    if (mpirun->on_one_host)
        transport_hide_devices();
    execv(command->text.data, command->words.items);
    fprintf(stderr, "faro: cannot run %s: %s\n", command->text.data, strerror(errno));
    _exit(EXIT_FAILURE);
}

int mpirun_start(struct mpirun *mpirun, struct placement placement, char *const *arguments,
                 struct error *error)
{
    *mpirun = (struct mpirun){
        .output = -1, .errors = -1, .on_one_host = !placement.hosts && !hosts_are_provided()};
    visit_children(mpirun, note_stranger);
    /* Orphans then become this process's children, where they can be found. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    buffer_printf(&mpirun->directory, "/dev/shm/faro-XXXXXX");
    if (!mpirun->on_one_host || mpirun->directory.failed || !mkdtemp(mpirun->directory.data))
        buffer_free(&mpirun->directory);

    struct word_list command = {0};
    int output[2] = {-1, -1}, errors[2] = {-1, -1};
    int status = compose(&command, placement, arguments, error);
    if (!status &&
        (pipe2(output, O_CLOEXEC) || pipe2(errors, O_CLOEXEC) || (mpirun->pid = fork()) < 0))
        status = error_system(error, "cannot start mpirun");
    if (!status && mpirun->pid == 0)
        become_mpirun(mpirun, &command, output[1], errors[1]);
    mpirun->pid = MAX(mpirun->pid, 0);
    mpirun->output = output[0];
    mpirun->errors = errors[0];
    fcntl(output[0], F_SETFL, O_NONBLOCK);
    fcntl(errors[0], F_SETFL, O_NONBLOCK);
    close(output[1]);
    close(errors[1]);
    word_list_free(&command);
    return status;
}

bool mpirun_has_exited(struct mpirun *mpirun)
{
    if (mpirun->pid && waitpid(mpirun->pid, NULL, WNOHANG))
        mpirun->pid = 0;
    return !mpirun->pid;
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
    for (int64_t since = clock_now();
         visit_children(mpirun, kill_unless_stranger) && clock_now() - since < 30 * SECOND;)
        clock_sleep(MILLISECOND);
    struct error ignored;
    if (mpirun->directory.size)
        vfs_remove_tree(mpirun->directory.data, &ignored);
    buffer_free(&mpirun->directory);
    ARRAY_FREE(&mpirun->strangers);
    close(mpirun->output);
    close(mpirun->errors);
}
