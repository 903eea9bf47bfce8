#include "net/socket.h"

#include "base/clock.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* A rank on this host sees at once that its leader has died, so this need not be long. */
#define TAKEOVER_PATIENCE (3 * SECOND)

static int open_socket(const char *path, int flags, struct sockaddr_un *address,
                       struct error *error)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address->sun_path)
        return error_permanent(error, "%s is too long for a socket; its path can have %zu bytes",
                               path, sizeof address->sun_path - 1);
    memcpy(address->sun_path, path, strlen(path));
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    return fd < 0 ? error_system(error, "cannot make a socket") : fd;
}

bool socket_peer_is_same_user(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == geteuid();
}

int socket_connect(const char *path, struct error *error)
{
    struct sockaddr_un address;
    int fd = open_socket(path, 0, &address, error);
    if (fd < 0)
        return -1;
    bool connected = !connect(fd, (struct sockaddr *)&address, sizeof address);
    if (connected && socket_peer_is_same_user(fd))
        return fd;
    if (connected || errno == EACCES)
        error_permanent(error, "the server at %s is another user's", path);
    else if (errno == ENOENT || errno == ECONNREFUSED)
        error_set(error,
                  "no server listens at %s on this host; 'faro serve' starts one, "
                  "and prints 'ready' once it listens",
                  path);
    else
        error_system(error, "cannot reach the server at %s", path);
    close(fd);
    return -1;
}

int64_t socket_patience(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISSOCK(status.st_mode) ? TAKEOVER_PATIENCE : 0;
}

static int clear_path(const char *path, bool takes_over, struct error *error)
{
    struct stat status;
    if (lstat(path, &status))
        return 0;
    if (!S_ISSOCK(status.st_mode))
        return error_permanent(error, "%s exists, and is not a socket", path);
    int other = takes_over ? -1 : socket_connect(path, error);
    if (other >= 0) {
        close(other);
        return error_permanent(error, "a server listens at %s already", path);
    }
    if (!takes_over && error->permanent)
        return -1;
    return unlink(path) ? error_system(error, "cannot replace the old socket %s", path) : 0;
}

int socket_listen(struct listening_socket *listening, const char *path, bool takes_over,
                  struct error *error)
{
    struct sockaddr_un address;
    struct stat status;
    int fd = clear_path(path, takes_over, error)
                 ? -1
                 : open_socket(path, SOCK_NONBLOCK, &address, error);
    if (fd < 0)
        return -1;
    /* Linux gives the path the socket's own mode, so it is never open to others. */
    if (fchmod(fd, S_IRUSR | S_IWUSR) || bind(fd, (struct sockaddr *)&address, sizeof address) ||
        listen(fd, SOMAXCONN) || lstat(path, &status)) {
        error_system(error, "cannot listen at %s", path);
        close(fd);
        return -1;
    }
    *listening = (struct listening_socket){fd, path, status.st_ino};
    return 0;
}

void socket_abandon(struct listening_socket *listening)
{
    if (listening->path)
        close(listening->fd);
    *listening = (struct listening_socket){0};
}

void socket_close(struct listening_socket *listening)
{
    struct stat status;
    if (!listening->path)
        return;
    if (!lstat(listening->path, &status) && status.st_ino == listening->inode)
        unlink(listening->path);
    close(listening->fd);
    *listening = (struct listening_socket){0};
}
