/* A client of the store in a process that is not a rank. It connects to the socket that the
 * leader listens on, and connects again when the next leader takes that path over. */
#ifndef FARO_STORE_CLIENT_EXTERNAL_H
#define FARO_STORE_CLIENT_EXTERNAL_H

#include "store/client/client.h"

#include <sys/types.h>

struct external_client {
    /* Set by its holder, who zeroes the rest, and closes the client. */
    const char *socket_path;
    bool is_patient; /* the socket may be yet to open, so it waits for it without end */

    struct store_client client;
    ino_t inode;
};

/* Makes this thread's store paths go through the leader. The client must stay put. */
int external_client_connect(struct external_client *external, struct store_defaults defaults,
                            struct error *error);

#endif
