#include "store/client/external.h"

#include "base/clock.h"
#include "net/socket.h"

#include <poll.h>
#include <sys/stat.h>

#define TURN (5 * MILLISECOND)
#define LOOK_INTERVAL_MS 200
/* A leader that is lost leaves its socket behind. One that stops takes it away. */
#define PATIENCE_FOR_SUCCESSOR (60 * SECOND)
#define PATIENCE_WITHOUT_SOCKET SECOND

static ino_t inode_of_socket(const struct external_client *external)
{
    struct stat status;
    return lstat(external->socket_path, &status) ? 0 : status.st_ino;
}

static int connect_to_leader(struct external_client *external, struct error *error)
{
    external->inode = inode_of_socket(external);
    int fd = socket_connect(external->socket_path, error);
    if (fd >= 0)
        store_widen_socket(fd);
    return fd;
}

static int reconnect(void *context)
{
    struct external_client *external = context;
    for (int64_t since = clock_now();; clock_sleep(TURN)) {
        struct error error;
        int fd = connect_to_leader(external, &error);
        int64_t patience = external->inode ? PATIENCE_FOR_SUCCESSOR : PATIENCE_WITHOUT_SOCKET;
        if (fd >= 0 || error.permanent || (!external->is_patient && clock_now() - since > patience))
            return fd;
    }
}

/* A leader that is only paused keeps its connections, but its successor replaces the socket. */
static bool wait_for_leader(void *context, short events)
{
    struct external_client *external = context;
    return poll(&(struct pollfd){external->client.channel.fd, events, 0}, 1, LOOK_INTERVAL_MS) ||
           inode_of_socket(external) == external->inode;
}

int external_client_connect(struct external_client *external, struct store_defaults defaults,
                            struct error *error)
{
    int64_t deadline = clock_now() + socket_patience(external->socket_path);
    int fd;
    while ((fd = connect_to_leader(external, error)) < 0 && !error->permanent &&
           clock_now() < deadline)
        clock_sleep(TURN);
    if (fd < 0 && external->is_patient)
        fd = reconnect(external);
    external->client = (struct store_client){.channel.fd = fd,
                                             .defaults = defaults,
                                             .context = external,
                                             .wait = wait_for_leader,
                                             .reconnect = reconnect};
    if (fd < 0)
        return -1;
    store_client_use(&external->client);
    return 0;
}
