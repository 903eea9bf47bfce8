#include "cli/script_keeper.h"

#include "base/clock.h"
#include "launch/relay.h"
#include "net/forwarding.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define STOP_PATIENCE (5 * SECOND)
#define LOOK_INTERVAL_MS 2
#define STOP_SIGNAL SIGTERM
#define ORPHAN_SIGNAL SIGUSR2

enum { SIGNALS, SCRIPT_STDOUT, SCRIPT_STDERR, WATCHED };

struct keeper {
    const struct session *session;
    pid_t parent, script;
    sigset_t users_mask;
    struct pollfd fds[WATCHED];
};

/* 0 if none has come. */
static int next_signal(const struct keeper *keeper)
{
    struct signalfd_siginfo taken;
    return read(keeper->fds[SIGNALS].fd, &taken, sizeof taken) > 0 ? (int)taken.ssi_signo : 0;
}

static bool is_orphan(const struct keeper *keeper)
{
    return getppid() != keeper->parent;
}

static bool await_server(struct keeper *keeper)
{
    while (!session_is_ready(keeper->session))
        if (is_orphan(keeper) ||
            (poll(keeper->fds, 1, LOOK_INTERVAL_MS) && next_signal(keeper) == STOP_SIGNAL))
            return false;
    return true;
}

static void start_script(struct keeper *keeper, const struct script *script, bool relays)
{
    int output[2] = {-1, -1}, errors[2] = {-1, -1};
    pid_t own = getpid();
    bool has_pipes = relays && !pipe2(output, O_CLOEXEC) && !pipe2(errors, O_CLOEXEC);
    keeper->script = has_pipes == relays ? fork() : -1;
    if (!keeper->script) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigprocmask(SIG_SETMASK, &keeper->users_mask, NULL);
        if (relays) {
            dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
            dup2(output[1], STDOUT_FILENO);
            dup2(errors[1], STDERR_FILENO);
        }
        forwarding_restore_for_jobs();
        _exit(getppid() != own ? STATUS_FAILED
                               : script->run(script->context, keeper->session->socket.text,
                                             session_was_restarted(keeper->session)));
    }
    if (keeper->script < 0)
        perror("faro: cannot start the script");
    keeper->fds[SCRIPT_STDOUT] = (struct pollfd){output[0], POLLIN, 0};
    keeper->fds[SCRIPT_STDERR] = (struct pollfd){errors[0], POLLIN, 0};
    if (has_pipes) {
        close(output[1]);
        close(errors[1]);
        relay_standard_streams();
    }
}

/* False if nothing was printed within the time. */
static bool pass_on_printed(struct keeper *keeper, int patience_ms)
{
    bool passed = false;
    poll(keeper->fds, WATCHED, patience_ms);
    for (int i = SCRIPT_STDOUT; i <= SCRIPT_STDERR; i++) {
        char chunk[16 * KIB];
        FILE *stream = i == SCRIPT_STDOUT ? stdout : stderr;
        ssize_t got = keeper->fds[i].revents ? read(keeper->fds[i].fd, chunk, sizeof chunk) : -1;
        if (!got)
            keeper->fds[i].fd = -1;
        passed |= got > 0 && fwrite(chunk, 1, (size_t)got, stream) && !fflush(stream);
    }
    return passed;
}

static int follow_script(struct keeper *keeper, const char *name)
{
    int ending = 0;
    int64_t told_at = 0;
    while (!waitpid(keeper->script, &ending, WNOHANG)) {
        pass_on_printed(keeper, told_at ? LOOK_INTERVAL_MS : -1);
        if (next_signal(keeper) == STOP_SIGNAL && !told_at && !kill(keeper->script, STOP_SIGNAL))
            told_at = clock_now();
        if (is_orphan(keeper) || (told_at && clock_now() - told_at > STOP_PATIENCE))
            kill(keeper->script, SIGKILL);
    }
    while (pass_on_printed(keeper, 0))
        continue;
    if (WIFEXITED(ending))
        return WEXITSTATUS(ending);
    if (!told_at && !is_orphan(keeper))
        fprintf(stderr, "faro: the %s ended with signal %d (%s)\n", name, WTERMSIG(ending),
                strsignal(WTERMSIG(ending)));
    return 128 + WTERMSIG(ending);
}

/* Any other signal to the group is for the script and the ranks, which get it themselves. */
static void keep(struct keeper *keeper, const struct script *script, bool relays)
{
    static const int taken[] = {STOP_SIGNAL, ORPHAN_SIGNAL, SIGCHLD, SIGINT,
                                SIGHUP,      SIGUSR1,       SIGPIPE};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        sigaddset(&signals, taken[i]);
    sigprocmask(SIG_BLOCK, &signals, &keeper->users_mask);
    prctl(PR_SET_PDEATHSIG, ORPHAN_SIGNAL);
    prctl(PR_SET_NAME, "faro-script");
    keeper->fds[SIGNALS] =
        (struct pollfd){signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC), POLLIN, 0};
    if (keeper->fds[SIGNALS].fd >= 0 && await_server(keeper))
        start_script(keeper, script, relays);
    if (keeper->script > 0)
        session_note_status(keeper->session, follow_script(keeper, script->name));
    if (is_orphan(keeper))
        session_remove(keeper->session);
}

pid_t script_keeper_start(struct session *session, const struct script *script, bool relays,
                          struct error *error)
{
    struct keeper keeper = {session, .parent = getpid()};
    int alive = session_make(session, error);
    if (alive < 0)
        return -1;
    fflush(NULL);
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (!child) {
        keep(&keeper, script, relays);
        _exit(EXIT_SUCCESS);
    }
    if (child < 0)
        error_system(error, "cannot start the script");
    close(alive);
    return child;
}

void script_keeper_end(pid_t keeper)
{
    kill(keeper, STOP_SIGNAL);
    while (waitpid(keeper, NULL, 0) < 0 && errno == EINTR)
        continue;
}
