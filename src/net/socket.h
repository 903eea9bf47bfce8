/* A server's Unix socket, which only its own user can use. */
#ifndef FARO_NET_SOCKET_H
#define FARO_NET_SOCKET_H

#include "base/error.h"

#include <sys/types.h>

struct listening_socket {
    int fd; /* non-blocking */
    const char *path;
    ino_t inode;
};

/* A socket that nobody listens on is replaced; with `takes_over`, any socket is. The path is
 * borrowed. */
int socket_listen(struct listening_socket *listening, const char *path, bool takes_over,
                  struct error *error);
/* Removes the path, unless a successor has taken it. */
void socket_close(struct listening_socket *listening);
/* Leaves the file, as a death would, which tells clients to wait for a successor. */
void socket_abandon(struct listening_socket *listening);

/* A blocking descriptor, or -1. The error is permanent unless it is just that nobody listens. */
int socket_connect(const char *path, struct error *error);
/* For how long a new client should keep trying: a dead leader's socket may soon be taken over. */
int64_t socket_patience(const char *path);
bool socket_peer_is_same_user(int fd);

#endif
