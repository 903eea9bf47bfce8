#include "cli/pipes/spool.h"

#include "vfs/vfs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* It keeps no pipeline waiting. */
static void clean_up_afterwards(const char *directory, int lifeline)
{
    char byte;
    prctl(PR_SET_NAME, "faro-cleaner");
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        close(fd);
    while (read(lifeline, &byte, 1) < 0 && errno == EINTR)
        continue;
    vfs_remove_tree(directory, &(struct error){0});
}

static int start_cleaner(struct spool *spool, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return error_system(error, "cannot make a pipe");
    pid_t child = fork();
    if (!child) {
        close(ends[1]);
        clean_up_afterwards(spool->directory.data, ends[0]);
        _exit(EXIT_SUCCESS);
    }
    int status = child < 0 ? error_system(error, "cannot start a process") : 0;
    close(ends[0]);
    if (status) {
        close(ends[1]);
        return -1;
    }
    /* Then it outlives a kill of the command's whole group. */
    setpgid(child, child);
    spool->cleaner = child;
    spool->lifeline = ends[1];
    return 0;
}

static int make_directory(struct buffer *directory, const char *parent, const char *stem,
                          struct error *error)
{
    buffer_printf(directory, "%s/%s-XXXXXX", parent, stem);
    if (!directory->failed && mkdtemp(directory->data))
        return 0;
    error_system(error, "cannot make a directory in %s", parent);
    buffer_free(directory);
    return -1;
}

/* Signals wait until the cleaner is there, and it keeps them blocked. */
int spool_make(struct spool *spool, const char *parent, const char *stem, struct error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    bool failed =
        make_directory(&spool->directory, parent, stem, error) || start_cleaner(spool, error);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return failed ? -1 : 0;
}

void spool_keep(struct spool *spool)
{
    /* It is no child any more if something has waited for it, and then its number may be another's.
     */
    if (spool->cleaner && !waitpid(spool->cleaner, NULL, WNOHANG) && !kill(spool->cleaner, SIGKILL))
        while (waitpid(spool->cleaner, NULL, 0) < 0 && errno == EINTR)
            continue;
    if (spool->cleaner)
        close(spool->lifeline);
    spool->cleaner = 0;
}

void spool_remove(struct spool *spool)
{
    if (spool->directory.size)
        vfs_remove_tree(spool->directory.data, &(struct error){0});
    spool_keep(spool);
    buffer_free(&spool->directory);
}
