/* Running ranks as a server: for faro serve, and for a Python script. */
#ifndef FARO_CLI_SERVING_H
#define FARO_CLI_SERVING_H

#include "cli/live_pages.h"
#include "serve/session.h"

/* All borrowed. */
struct serving {
    const char *socket, *scheduler;
    enum pool_policy policy;
    const struct queues *queues;
    const struct session *session; /* or NULL */
    bool starts_afresh;            /* after a restart, without the jobs that it had */
};

/* Returns the exit status. */
int run_server(const struct invocation *invocation, struct run_options *ranks,
               struct serving serving);

#endif
