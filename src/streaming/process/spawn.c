#include "streaming/process/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

static int spawn(const struct spawning *spawning, const char *program, char *const *arguments,
                 pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    int status = 0;
    for (int fd = 0; !status && fd < 3; fd++)
        status = posix_spawn_file_actions_adddup2(&actions, spawning->streams[fd], fd);
    if (!status)
        status = posix_spawn(pid, program, &actions, &attributes, arguments, spawning->environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return status;
}

static int spawn_here(struct spawning *spawning, struct children *children, struct child *child)
{
    pid_t pid = 0;
    int status = spawn(spawning, spawning->words[1], spawning->words + 1, &pid);
    spawning->lacks_interpreter = status == ENOEXEC;
    if (spawning->lacks_interpreter)
        status = spawn(spawning, "/bin/sh", spawning->words, &pid);
    if (!status)
        child_watch(children, child, pid);
    return status;
}

/* glibc 2.28 cannot have the child change its directory, so the executor, which has one thread,
 * does so for a moment. Where it may not search its own, no relative path can depend on that. */
int spawn_child(struct spawning *spawning, struct children *children, struct child *child)
{
    int before = open(".", O_PATH | O_CLOEXEC);
    if (before < 0 && errno != EACCES)
        return errno;
    int status = chdir(spawning->directory) ? errno : spawn_here(spawning, children, child);
    if ((before < 0 ? chdir("/") : fchdir(before)) && !status)
        status = errno;
    if (before >= 0)
        close(before);
    return status;
}
