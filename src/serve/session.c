#include "serve/session.h"

#include "vfs/vfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Not under TMPDIR, which may be shared between hosts, or too long for a socket. */
#define TEMPLATE "/tmp/faro-session-XXXXXX"
#define SOCKET "socket"
#define ALIVE "alive"
#define FILES "files"
#define STATUS "status"
#define READY "ready"
#define RESTARTED "restarted"

static struct session_path path_in(const char *directory, const char *name)
{
    struct session_path path;
    snprintf(path.text, sizeof path.text, "%.*s/%s", PATH_MAX / 2, directory, name);
    return path;
}

int session_make(struct session *session, struct error *error)
{
    char directory[] = TEMPLATE;
    if (!mkdtemp(directory) || mkfifo(path_in(directory, ALIVE).text, S_IRUSR | S_IWUSR))
        return error_system(error, "cannot make %s", directory);
    session_find(session, directory);
    int alive = open(path_in(directory, ALIVE).text, O_RDWR | O_CLOEXEC);
    return alive < 0 ? error_system(error, "cannot open a FIFO in %s", directory) : alive;
}

bool session_find(struct session *session, const char *directory)
{
    struct stat status;
    if (!directory || stat(path_in(directory, ALIVE).text, &status) || !S_ISFIFO(status.st_mode) ||
        status.st_uid != geteuid())
        return false;
    snprintf(session->directory.text, sizeof session->directory.text, "%s", directory);
    session->socket = path_in(directory, SOCKET);
    return true;
}

void session_remove(const struct session *session)
{
    struct error ignored;
    if (!*session->directory.text)
        return;
    char *files = realpath(path_in(session->directory.text, FILES).text, NULL);
    if (files)
        vfs_remove_tree(files, &ignored);
    free(files);
    vfs_remove_tree(session->directory.text, &ignored);
}

int session_watch_script(const struct session *session)
{
    return *session->directory.text ? open(path_in(session->directory.text, ALIVE).text,
                                           O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                                    : -1;
}

/* A FIFO that was opened after its last writer left never polls as ready, so it is read. */
bool session_script_has_ended(int watched)
{
    char ignored;
    return watched >= 0 && !read(watched, &ignored, 1);
}

/* A note's number is its file's size, which takes no room on a disk that is full. */
static void leave_note(const struct session *session, const char *name, int size)
{
    int fd = open(path_in(session->directory.text, name).text, O_WRONLY | O_CREAT | O_CLOEXEC,
                  S_IRUSR | S_IWUSR);
    if (fd >= 0 && ftruncate(fd, size))
        unlink(path_in(session->directory.text, name).text);
    if (fd >= 0)
        close(fd);
}

static int read_note(const struct session *session, const char *name, int if_missing)
{
    struct stat note;
    return stat(path_in(session->directory.text, name).text, &note) ? if_missing
                                                                    : (int)note.st_size;
}

void session_note_status(const struct session *session, int status)
{
    leave_note(session, STATUS, status);
}

int session_status(const struct session *session)
{
    return read_note(session, STATUS, session->is_of_command ? EXIT_FAILURE : EXIT_SUCCESS);
}

void session_note_ready(const struct session *session)
{
    leave_note(session, READY, true);
}

bool session_is_ready(const struct session *session)
{
    return read_note(session, READY, false);
}

void session_note_restart(const struct session *session)
{
    leave_note(session, RESTARTED, true);
}

bool session_was_restarted(const struct session *session)
{
    return read_note(session, RESTARTED, false);
}
