#include "store/guest.h"

#include "base/clock.h"
#include "net/socket.h"

#include <poll.h>
#include <sys/stat.h>

#define TURN (5 * MILLISECOND)
#define LOOK_INTERVAL_MS 200
/* A leader that is lost leaves its door behind. One that stops takes it away. */
#define PATIENCE_FOR_SUCCESSOR (60 * SECOND)
#define PATIENCE_WITHOUT_DOOR SECOND

static ino_t inode_of_door(const struct store_guest *guest)
{
    struct stat status;
    return lstat(guest->door, &status) ? 0 : status.st_ino;
}

static int knock(struct store_guest *guest, struct error *error)
{
    guest->inode = inode_of_door(guest);
    int fd = socket_connect(guest->door, error);
    if (fd >= 0)
        store_widen_socket(fd);
    return fd;
}

static int reconnect(void *context)
{
    struct store_guest *guest = context;
    for (int64_t since = clock_now();; clock_sleep(TURN)) {
        struct error error;
        int fd = knock(guest, &error);
        int64_t patience = guest->inode ? PATIENCE_FOR_SUCCESSOR : PATIENCE_WITHOUT_DOOR;
        if (fd >= 0 || error.permanent || (!guest->is_patient && clock_now() - since > patience))
            return fd;
    }
}

/* A leader that is only paused keeps its connections, but its successor replaces the door. */
static bool wait_at_door(void *context, short events)
{
    struct store_guest *guest = context;
    return poll(&(struct pollfd){guest->client.fd, events, 0}, 1, LOOK_INTERVAL_MS) ||
           inode_of_door(guest) == guest->inode;
}

int store_guest_enter(struct store_guest *guest, struct store_defaults defaults,
                      struct error *error)
{
    int64_t deadline = clock_now() + socket_patience(guest->door);
    int fd;
    while ((fd = knock(guest, error)) < 0 && !error->permanent && clock_now() < deadline)
        clock_sleep(TURN);
    if (fd < 0 && guest->is_patient)
        fd = reconnect(guest);
    guest->client = (struct store_client){.fd = fd,
                                          .defaults = defaults,
                                          .context = guest,
                                          .wait = wait_at_door,
                                          .reconnect = reconnect};
    if (fd < 0)
        return -1;
    store_client_use(&guest->client);
    return 0;
}
