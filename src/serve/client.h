/* Asking a server. A request outlasts a change of the server's leader. */
#ifndef FARO_SERVE_CLIENT_H
#define FARO_SERVE_CLIENT_H

#include "report/console.h"
#include "serve/protocol.h"

struct server_call {
    const char *socket_path;
    enum serve_message type;
    struct buffer request;   /* what follows the protocol's name, and a submission's `is_repeat` */
    struct console *console; /* shows what is meant for stderr */
    struct buffer answer;    /* what is meant for stdout */
    bool tries_once;         /* for a caller that will ask again anyway */
};

/* Returns the status that the server gives, or -1. While it waits for a job, a signal stops the
 * job. The caller frees both buffers. */
int server_call(struct server_call *call, struct error *error);

#endif
