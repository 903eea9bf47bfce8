#include "sweep/case_process.h"

#include "base/clock.h"
#include "base/system/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* A scheduler that ends a job signals all its processes. How a case then ends says nothing of the
 * case, so the rank gets time to end this executor before anything is recorded. The longer wait is
 * for when the executor has had such a signal too. */
#define SHORT_GRACE SECOND
#define LONG_GRACE (5 * SECOND)

enum { STREAMS = 2 };

static sigset_t watched_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGHUP);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    return set;
}

int case_process_open(struct case_process *process, const char *scratch, struct error *error)
{
    sigset_t set = watched_signals();
    *process = (struct case_process){.streams = {{.scratch = scratch}, {.scratch = scratch}},
                                     .no_input = open("/dev/null", O_RDONLY | O_CLOEXEC),
                                     .signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC)};
    return process->no_input < 0 || process->signals < 0
               ? error_system(error, "cannot prepare to run cases")
               : children_adopt_orphans(error);
}

void case_process_close(struct case_process *process)
{
    for (size_t i = 0; i < STREAMS; i++)
        capture_free(&process->streams[i]);
    close_descriptor(&process->no_input);
    close_descriptor(&process->signals);
}

struct running {
    struct case_process *process;
    faro_task *task;
    struct children children;
    struct child child;
    pid_t pid;
    struct pollfd watched[STREAMS + 1]; /* the pipes, and then the signals */
    int64_t began, deadline;            /* the second is 0 for none */
    bool was_signalled, signalled_itself;
};

static int start(struct running *running, struct spawning *spawning)
{
    struct case_process *process = running->process;
    int *theirs = spawning->streams, status = 0;
    theirs[STDIN_FILENO] = process->no_input;
    theirs[STDOUT_FILENO] = theirs[STDERR_FILENO] = -1;
    for (int i = 0, pair[2]; !status && i < STREAMS; i++) {
        if (pipe2(pair, O_CLOEXEC)) {
            status = error_system(task_error(running->task), "cannot make a pipe for a case");
        } else {
            running->watched[i].fd = pair[0];
            theirs[STDOUT_FILENO + i] = pair[1];
        }
    }
    process->start_errno = status ? 0 : spawn_child(spawning, &running->children, &running->child);
    running->pid = running->child.pid;
    close_descriptor(&theirs[STDOUT_FILENO]);
    close_descriptor(&theirs[STDERR_FILENO]);
    return status;
}

/* A script's "kill 0" reaches the executor, which is in its group. */
static void take_signals(struct running *running)
{
    struct signalfd_siginfo taken[4];
    ssize_t size = read(running->process->signals, taken, sizeof taken);
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *taken; i++) {
        bool is_its_own = (pid_t)taken[i].ssi_pid == running->pid;
        running->signalled_itself |= taken[i].ssi_signo != SIGCHLD && is_its_own;
        running->was_signalled |= taken[i].ssi_signo != SIGCHLD && !is_its_own;
    }
}

static bool has_open_pipe(const struct running *running)
{
    return running->watched[0].fd >= 0 || running->watched[1].fd >= 0;
}

/* Waits for so long at most, or for good if that is negative. Returns whether anything came, or -1.
 */
static int attend(struct running *running, int64_t wait)
{
    struct timespec span = clock_span(wait);
    int ready = ppoll(running->watched, COUNT_OF(running->watched), wait < 0 ? NULL : &span, NULL);
    if (ready < 0)
        return errno == EINTR ? 1
                              : error_system(task_error(running->task), "cannot wait for a case");
    for (size_t i = 0; i < STREAMS; i++) {
        struct pollfd *pipe = &running->watched[i];
        ssize_t got = pipe->revents & POLLIN ? capture_read(&running->process->streams[i], pipe->fd,
                                                            task_error(running->task))
                                             : 0;
        if (got < 0)
            return -1;
        if (pipe->revents && !got)
            close_descriptor(&pipe->fd);
    }
    if (running->watched[STREAMS].revents) {
        take_signals(running);
        children_reap(&running->children);
    }
    return ready > 0;
}

static bool has_time(struct running *running)
{
    running->process->timed_out = running->deadline && clock_now() >= running->deadline;
    return !running->process->timed_out;
}

static int wait_for_command(struct running *running)
{
    while (running->child.pid && has_time(running))
        if (attend(running, running->deadline ? MAX(running->deadline - clock_now(), 0) : -1) < 0)
            return -1;
    return 0;
}

static int wait_for_background(struct running *running)
{
    struct patience patience = {0};
    for (int64_t next_look = 0; children_reap(&running->children) && has_time(running);) {
        if (clock_now() >= next_look) {
            if (!patience_lasts(&patience, running->task, true))
                break;
            next_look = clock_now() + CHILDREN_INTERVAL;
        }
        if (attend(running, CHILDREN_INTERVAL) < 0)
            return -1;
    }
    return 0;
}

static bool ended_as_if_stopped(int ending)
{
    int signal = WIFSIGNALED(ending) ? WTERMSIG(ending) : WEXITSTATUS(ending) - 128;
    return signal == SIGHUP || signal == SIGINT || signal == SIGTERM || signal == SIGKILL;
}

static int see_to_end(struct running *running)
{
    struct case_process *process = running->process;
    bool failed = wait_for_command(running) || wait_for_background(running);
    process->duration = clock_now() - running->began;
    child_kill(&running->children, &running->child);
    process->left_processes = children_kill_all(&running->children) && !process->timed_out;
    process->ending = running->child.ending;
    int more = failed ? -1 : 1;
    while (more > 0 && has_open_pipe(running))
        more = attend(running, 0);
    take_signals(running);
    if (running->was_signalled)
        clock_sleep(LONG_GRACE);
    else if (!process->timed_out && !running->signalled_itself &&
             ended_as_if_stopped(process->ending))
        clock_sleep(SHORT_GRACE);
    return more < 0 ? -1 : 0;
}

int case_process_run(struct case_process *process, faro_task *task, struct spawning *spawning,
                     int64_t timeout)
{
    struct running running = {
        process, task, .watched = {{-1, POLLIN, 0}, {-1, POLLIN, 0}, {process->signals, POLLIN, 0}},
        .began = clock_now()};
    running.deadline = timeout ? running.began + timeout : 0;
    process->started = clock_read(CLOCK_REALTIME);
    process->duration = process->ending = 0;
    process->timed_out = process->left_processes = false;
    sigset_t set = watched_signals(), before;
    sigprocmask(SIG_BLOCK, &set, &before);
    bool failed = start(&running, spawning) || (!process->start_errno && see_to_end(&running));
    sigprocmask(SIG_SETMASK, &before, NULL);
    for (size_t i = 0; i < STREAMS; i++)
        close_descriptor(&running.watched[i].fd);
    return failed ? -1 : 0;
}
