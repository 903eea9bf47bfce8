#include "replay/replay.h"

#include "base/system/word_list.h"
#include "executor/executor.h"
#include "executor/spawner.h"
#include "executor/start.h"
#include "plan/job_library.h"
#include "replay/preparation.h"
#include "vfs/private_directory.h"
#include "vfs/vfs.h"
#include "worker/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Makes a process the preparer: its socket's number, and then the directory. */
#define PREPARER_VARIABLE "FARO_REPLAY_PREPARER"
/* Tells a runtime that it has the attempt: the number of the socket on which the status comes. */
#define STATUS_VARIABLE "FARO_REPLAY_STATUS"

static int complain(const struct error *error)
{
    fprintf(stderr, "faro: %s\n", error->message);
    return STATUS_FAILED;
}

/* ---- The preparer ---- */

/* It is nobody's child, since Streaming ends an executor's children. In a session of its own, it is
 * spared the Ctrl-C that is meant for a debugger. */
static int be_preparer(const struct replay_request *request, const char *orders)
{
    char *rest;
    int socket = (int)strtol(orders, &rest, 10);
    char *directory = strdup(rest);
    unsetenv(PREPARER_VARIABLE);
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    pid_t orphan = directory ? fork() : -1;
    if (orphan)
        _exit(orphan < 0);
    setsid();
    job_library_suit_debuggers(directory);
    char status = (char)preparation_run(request, directory, socket);
    vfs_remove_tree(directory, &(struct error){0});
    free(directory);
    send(socket, &status, sizeof status, MSG_NOSIGNAL);
    return status;
}

/* ---- The process that has the attempt ---- */

/* Returns the socket that leads to it, or -1. */
static int start_preparer(char *const *words, const char *directory, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends))
        return error_system(error, "cannot make a socket");
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    struct word_list command = {0}, environment = {0};
    char *program = realpath("/proc/self/exe", NULL);
    word_list_add(&command, faro_text(program ? program : ""));
    for (; *words; words++)
        word_list_add(&command, faro_text(*words));
    for (char **variable = environ; *variable; variable++)
        word_list_add(&environment, faro_text(*variable));
    word_list_printf(&environment, PREPARER_VARIABLE "=%d%s", ends[1], directory);
    pid_t preparer;
    int status =
        word_list_finish(&command) && word_list_finish(&environment) ? 0 : error_no_memory(error);
    if (!status && (errno = posix_spawn(&preparer, command.text.data, NULL, NULL,
                                        command.words.items, environment.words.items)))
        status = error_system(error, "cannot start %s", command.text.data);
    if (!status)
        waitpid(preparer, NULL, 0);
    else
        close(ends[0]);
    close(ends[1]);
    free(program);
    word_list_free(&command);
    word_list_free(&environment);
    return status ? -1 : ends[0];
}

static pid_t process_in_attempt;

static void note_early_exit(void)
{
    if (process_in_attempt == getpid())
        fprintf(stderr, "faro: the job's code called exit, which fails an attempt\n");
}

static void serve_attempt(int socket, const int *fds, size_t count)
{
    char number[16];
    snprintf(number, sizeof number, "%d", socket);
    setenv(STATUS_VARIABLE, number, true);
    fcntl(socket, F_SETFD, 0);
    if (!private_directories_init(1))
        return;
    process_in_attempt = getpid();
    atexit(note_early_exit);
    executor_start_as_it_is(fds, count);
    process_in_attempt = 0;
    private_directory_remove(0);
}

/* The status is the last that the preparer says. Its first word orders the one executor, or
 * else is of a failure. */
static int follow_preparer(int socket)
{
    int fds[EXECUTOR_MAX_FDS];
    size_t count = spawner_accept_start(socket, fds);
    if (count) {
        serve_attempt(socket, fds, count);
        shutdown(socket, SHUT_WR);
    }
    char status = STATUS_FAILED, said[2];
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(recv(socket, said, sizeof said, 0))) > 0;)
        if (size == sizeof status)
            status = *said;
    close(socket);
    return status;
}

/* The caller frees it. NULL after an error. */
static char *make_directory(const struct settings *settings, struct error *error)
{
    const char *scratch = scratch_choose(settings->scratch);
    char *parent = scratch_make(scratch, error) ? NULL : vfs_absolute(scratch, error), *directory;
    if (!parent)
        return NULL;
    if (asprintf(&directory, "%s/faro-replay-XXXXXX", parent) < 0)
        directory = NULL;
    if (!directory || !mkdtemp(directory)) {
        error_system(error, "cannot make a directory in %s", parent);
        free(directory);
        directory = NULL;
    }
    free(parent);
    return directory;
}

bool replay_is_preparer(void)
{
    return getenv(PREPARER_VARIABLE);
}

int replay_run(const struct replay_request *request)
{
    const char *orders = getenv(PREPARER_VARIABLE);
    if (orders)
        return be_preparer(request, orders);
    struct error error;
    char *directory = make_directory(request->settings, &error);
    if (!directory)
        return complain(&error);
    job_library_suit_debuggers(directory);
    int socket = start_preparer(request->words, directory, &error);
    int status = socket < 0 ? complain(&error) : follow_preparer(socket);
    job_library_suit_debuggers(NULL);
    vfs_remove_tree(directory, &error);
    free(directory);
    return status;
}
