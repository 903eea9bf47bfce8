#include "doctor/child.h"

#include "base/clock.h"
#include "base/system/descriptor.h"
#include "base/system/stop_signals.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A launcher needs this long to end its ranks. */
#define STOP_GRACE (20 * SECOND)

static void wait_at_gate(const struct child *child, int gate)
{
    char sign;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    signal(SIGTERM, SIG_DFL);
    close(child->gate);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(child->output_file, STDOUT_FILENO);
    dup2(child->error_file, STDERR_FILENO);
    if (read_all(gate, &sign, 1))
        _exit(EXIT_SUCCESS);
}

int child_prepare(struct child *child, int (*work)(void *context), void *context,
                  struct error *error)
{
    int gate[2] = {0, 0};
    signal(SIGCHLD, SIG_DFL);
    if ((child->output_file = memfd_create("faro-output", MFD_CLOEXEC)) < 0 ||
        (child->error_file = memfd_create("faro-errors", MFD_CLOEXEC)) < 0 ||
        pipe2(gate, O_CLOEXEC))
        return error_system(error, "cannot prepare a process");
    child->gate = gate[1];
    pid_t pid = fork();
    if (pid == 0) {
        wait_at_gate(child, gate[0]);
        _exit(work(context));
    }
    int status = pid < 0 ? error_system(error, "cannot start a process") : 0;
    close(gate[0]);
    child->pid = MAX(pid, 0);
    return status;
}

static bool await_exit(struct child *child, int64_t patience, bool heeds_signals)
{
    for (int64_t since = clock_now(); !waitpid(child->pid, &child->ending, WNOHANG);) {
        if (clock_now() - since > patience || (heeds_signals && stop_signals_seen()))
            return false;
        clock_sleep(2 * MILLISECOND);
    }
    child->pid = 0;
    return true;
}

static void stop(struct child *child)
{
    pid_t pid = child->pid;
    kill(-pid, SIGTERM);
    if (await_exit(child, STOP_GRACE, false))
        return;
    kill(-pid, SIGKILL);
    /* One that is stuck on a dead file server may never end. */
    await_exit(child, SECOND, false);
    child->pid = 0;
}

static void take_file(int fd, struct buffer *to)
{
    lseek(fd, 0, SEEK_SET);
    read_to_end(fd, to);
}

void child_run(struct child *child, int64_t patience)
{
    write_all(child->gate, "", 1);
    child->timed_out = !await_exit(child, patience, true);
    if (child->timed_out)
        stop(child);
    take_file(child->output_file, &child->output);
    take_file(child->error_file, &child->errors);
}

void child_end(struct child *child)
{
    const int fds[] = {child->gate, child->output_file, child->error_file};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] > 0)
            close(fds[i]);
    if (child->pid && !await_exit(child, SECOND, false))
        stop(child);
    buffer_free(&child->output);
    buffer_free(&child->errors);
    *child = (struct child){0};
}
