/* Live pages. A process of their own serves them, so they take nothing from a rank's loop or its
 * memory, and outlast a lost master. It only reads: the command's bulletin, job logs, a server's
 * list, and the store. */
#ifndef FARO_WEB_WEB_H
#define FARO_WEB_WEB_H

#include "base/buffer.h"
#include "sched/queues.h"

#include <sys/types.h>

/* What there is to show. All of it is borrowed. */
struct web_site {
    const char *directory;     /* where the one job works and logs, which may be its output */
    const char *output, *name; /* of the one job; NULL for a server */
    const char *store_socket;  /* where the store listens for clients; NULL if there is none */

    const char *socket, *scheduler; /* a server's */
    const struct queues *queues;
};

struct web {
    pid_t process;
    int bulletin; /* the file of report/bulletin.h, once it has started */
    uint16_t port;
    char address[80]; /* with the token */
};

/* Listens on 127.0.0.1; port 0 is any that is free. It forks, so call it before MPI and threads. */
int web_start(struct web *web, uint16_t port, const struct web_site *site, struct error *error);
/* First gives a page that is open a moment to fetch the ending. One that never started is fine. */
void web_stop(struct web *web);

#endif
