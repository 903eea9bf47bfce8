/* A client of the store in a process that is not a rank. It comes in through a socket of the
 * leader's, the door, and follows the door to the next leader. */
#ifndef FARO_STORE_GUEST_H
#define FARO_STORE_GUEST_H

#include "vfs/store_client.h"

#include <sys/types.h>

struct store_guest {
    /* Set by its holder, who zeroes the rest, and closes the client. */
    const char *door;
    bool is_patient; /* the door may be yet to open, so it waits for it without end */

    struct store_client client;
    ino_t inode;
};

/* Makes this thread's store paths go through the door. The guest must stay put. */
int store_guest_enter(struct store_guest *guest, struct store_defaults defaults,
                      struct error *error);

#endif
