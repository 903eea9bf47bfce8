#include "executor/spawner.h"

#include "base/clock.h"
#include "base/system/process.h"
#include "executor/executor.h"
#include "executor/start.h"
#include "net/forwarding.h"
#include "vfs/private_directory.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct order {
    enum { ORDER_START, ORDER_KILL, ORDER_PAUSE } type;
    uint32_t slot;
    int64_t micros;
};

union passed_fds {
    struct cmsghdr header;
    char room[CMSG_SPACE(EXECUTOR_MAX_FDS * sizeof(int))];
};

/* ---- Inside the spawner ---- */

struct spawner_state {
    int socket, child_signals;
    pid_t rank;
    pid_t executors[MAX_EXECUTORS];     /* each leads a process group */
    pid_t killed_groups[MAX_EXECUTORS]; /* of each slot's latest executor that has ended */
    int64_t wake_at;
};

static void signal_executors(const struct spawner_state *state, int signal_number)
{
    for (size_t slot = 0; slot < MAX_EXECUTORS; slot++)
        if (state->executors[slot])
            kill(-state->executors[slot], signal_number);
}

static void kill_executor(pid_t executor)
{
    process_kill_tree(executor);
    kill(-executor, SIGKILL);
}

static void report_ending(const struct spawner_state *state, struct executor_ending ending)
{
    send(state->socket, &ending, sizeof ending, MSG_NOSIGNAL);
}

static void start_executor(struct spawner_state *state, uint32_t slot, const int *fds, size_t count)
{
    pid_t spawner = getpid(), executor = -1;
    errno = EMFILE;
    if (count > EXECUTOR_STORE)
        executor = fork();
    if (executor == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_NAME, "faro-executor");
        private_directory_choose(slot);
        close(state->socket);
        close(state->child_signals);
        /* A scheduler's warning is meant for the rank,
         * which then ends the executor in good order. */
        sigset_t blocked;
        sigemptyset(&blocked);
        sigaddset(&blocked, SIGUSR1);
        sigprocmask(SIG_SETMASK, &blocked, NULL);
        setpgid(0, 0);
        _exit(getppid() == spawner ? executor_start(fds, count) : EXIT_FAILURE);
    }
    if (executor < 0) {
        report_ending(state, (struct executor_ending){.slot = slot, .start_errno = errno});
    } else {
        setpgid(executor, executor);
        state->executors[slot] = executor;
    }
}

/* False once the rank has gone. The caller closes the descriptors. */
static bool receive_order(int socket, struct order *order, int *fds, size_t *count)
{
    union passed_fds passed;
    struct msghdr message = {.msg_iov = &(struct iovec){order, sizeof *order},
                             .msg_iovlen = 1,
                             .msg_control = &passed,
                             .msg_controllen = sizeof passed};
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) != sizeof *order)
        return false;
    *count = CMSG_FIRSTHDR(&message) ? (passed.header.cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
    memcpy(fds, CMSG_DATA(&passed.header), *count * sizeof(int));
    while ((message.msg_flags & MSG_CTRUNC) && *count)
        close(fds[--*count]);
    return true;
}

size_t spawner_accept_start(int socket, int *fds)
{
    struct order order;
    size_t count;
    return receive_order(socket, &order, fds, &count) && count > EXECUTOR_STORE ? count : 0;
}

/* False once the rank has gone. */
static bool obey_next_order(struct spawner_state *state)
{
    struct order order;
    int fds[EXECUTOR_MAX_FDS];
    size_t count;
    if (!receive_order(state->socket, &order, fds, &count))
        return false;
    if (order.type == ORDER_START) {
        start_executor(state, order.slot, fds, count);
    } else if (order.type == ORDER_PAUSE) {
        kill(state->rank, SIGSTOP);
        signal_executors(state, SIGSTOP);
        state->wake_at = order.micros ? clock_now() + order.micros : 0;
    } else if (state->executors[order.slot]) {
        kill_executor(state->executors[order.slot]);
    }
    for (size_t i = 0; i < count; i++)
        close(fds[i]);
    return true;
}

/* Until an executor is reaped, its group's number cannot be given to a stranger. */
static void reap_executor(struct spawner_state *state, uint32_t slot)
{
    struct executor_ending ending = {.slot = slot};
    pid_t executor = state->killed_groups[slot] = state->executors[slot];
    kill(-executor, SIGKILL);
    waitpid(executor, &ending.wait_status, 0);
    state->executors[slot] = 0;
    private_directory_remove(slot);
    report_ending(state, ending);
}

static void reap_children(struct spawner_state *state)
{
    struct signalfd_siginfo taken;
    if (read(state->child_signals, &taken, sizeof taken) < 0)
        return;
    for (siginfo_t ended = {0};
         !waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) && ended.si_pid; ended.si_pid = 0) {
        uint32_t slot = 0;
        while (slot < MAX_EXECUTORS && state->executors[slot] != ended.si_pid)
            slot++;
        if (slot < MAX_EXECUTORS)
            reap_executor(state, slot);
        else
            waitpid(ended.si_pid, NULL, 0);
    }
}

static void await_group(pid_t group)
{
    while (group && waitpid(-group, NULL, 0) > 0)
        continue;
}

/* A killed process takes a moment to die, and none may outlive the rank. */
static void end_executors(const struct spawner_state *state)
{
    for (size_t slot = 0; slot < MAX_EXECUTORS; slot++)
        if (state->executors[slot])
            kill_executor(state->executors[slot]);
    for (uint32_t slot = 0; slot < MAX_EXECUTORS; slot++) {
        await_group(state->killed_groups[slot]);
        await_group(state->executors[slot]);
        if (state->executors[slot])
            private_directory_remove(slot);
    }
}

static int spawner_main(int socket, pid_t rank)
{
    struct spawner_state state = {.socket = socket, .rank = rank};
    prctl(PR_SET_NAME, "faro-spawner");
    /* So that it can wait for what an executor has started, too. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    /* It outlives a signal to the rank's group just long enough to end the executors. */
    setpgid(0, 0);
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL);
    forwarding_restore_for_jobs();
    if (!private_directories_init(MAX_EXECUTORS))
        return EXIT_FAILURE;
    /* mpirun waits for every holder of a rank's descriptors. */
    process_drop_descriptors_except(socket);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    state.child_signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);

    for (bool rank_lives = state.child_signals >= 0; rank_lives;) {
        struct pollfd watched[] = {{socket, POLLIN, 0}, {state.child_signals, POLLIN, 0}};
        poll(watched, COUNT_OF(watched), state.wake_at ? 5 : -1);
        if (watched[1].revents)
            reap_children(&state);
        if (watched[0].revents)
            rank_lives = obey_next_order(&state);
        if (state.wake_at && clock_now() >= state.wake_at && getppid() == rank) {
            state.wake_at = 0;
            signal_executors(&state, SIGCONT);
            kill(rank, SIGCONT);
        }
    }
    end_executors(&state);
    return EXIT_SUCCESS;
}

/* ---- Inside the rank ---- */

int spawner_start(struct spawner *spawner, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return error_system(error, "cannot make a socket for the spawner");
    /* Executors flush their streams, and must not repeat what the program printed before. */
    fflush(NULL);
    pid_t rank = getpid();
    *spawner = (struct spawner){ends[0], fork()};
    if (spawner->pid == 0) {
        close(ends[0]);
        _exit(spawner_main(ends[1], rank));
    }
    if (spawner->pid < 0) {
        error_system(error, "cannot start the spawner");
        close(ends[0]);
    }
    close(ends[1]);
    return spawner->pid < 0 ? -1 : 0;
}

void spawner_stop(struct spawner *spawner)
{
    if (spawner->pid <= 0)
        return;
    close(spawner->fd);
    kill(spawner->pid, SIGCONT);
    while (waitpid(spawner->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    *spawner = (struct spawner){.fd = -1};
}

static int send_order(struct spawner *spawner, struct order order, const int *fds, size_t count)
{
    union passed_fds passed = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&order, sizeof order}, .msg_iovlen = 1};
    if (count) {
        passed.header.cmsg_len = CMSG_LEN(count * sizeof(int));
        passed.header.cmsg_level = SOL_SOCKET;
        passed.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&passed.header), fds, count * sizeof(int));
        message.msg_control = &passed;
        message.msg_controllen = CMSG_SPACE(count * sizeof(int));
    }
    /* A spawner that was stopped along with its rank need not have been woken with it. */
    kill(spawner->pid, SIGCONT);
    return TEMP_FAILURE_RETRY(sendmsg(spawner->fd, &message, MSG_NOSIGNAL)) < 0 ? -1 : 0;
}

int spawner_start_executor(struct spawner *spawner, uint32_t slot, const int *fds, size_t count,
                           struct error *error)
{
    if (send_order(spawner, (struct order){ORDER_START, slot, 0}, fds, count))
        return error_system(error, "cannot reach the spawner");
    return 0;
}

/* If these two fail, spawner_next_ending tells. */
void spawner_kill_executor(struct spawner *spawner, uint32_t slot)
{
    send_order(spawner, (struct order){ORDER_KILL, slot, 0}, NULL, 0);
}

void spawner_pause_rank(struct spawner *spawner, int64_t micros)
{
    send_order(spawner, (struct order){ORDER_PAUSE, 0, micros}, NULL, 0);
}

int spawner_next_ending(struct spawner *spawner, struct executor_ending *ending)
{
    ssize_t got = recv(spawner->fd, ending, sizeof *ending, MSG_DONTWAIT);
    if (got == sizeof *ending)
        return 1;
    return got < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : -1;
}
