#include "cli/serving.h"

#include "cli/store_access.h"
#include "serve/server.h"

static int take_back_jobs(const struct invocation *invocation, struct program *server,
                          struct error *error)
{
    struct buffer ledger = {0};
    int status = relay_read_ledger(&invocation->launch, &ledger, error);
    if (!status && !server_restore(server, buffer_bytes(&ledger)))
        status = error_no_memory(error);
    buffer_free(&ledger);
    return status;
}

int run_server(const struct invocation *invocation, struct run_options *ranks,
               struct serving serving)
{
    struct store_settings *store = &ranks->settings.store;
    struct console console = {.quiet = ranks->quiet};
    struct error error;
    char *store_socket = store_socket_of_server(serving.socket);
    struct program *server = server_create(serving.socket, serving.policy, serving.queues);
    int status;
    if (((!store_socket || !server) && error_no_memory(&error)) ||
        (!serving.starts_afresh && take_back_jobs(invocation, server, &error))) {
        status = refuse_usage(&error);
    } else {
        store->may_be_made = true;
        /* A script may have no use for the store that FARO_STORE names. */
        store->stays_open = !serving.session;
        store->socket_path = *serving.socket ? store_socket : NULL;
        server_devote(server, serving.session);
        status = run_with_web(invocation, ranks,
                              (struct web_site){.socket = serving.socket,
                                                .scheduler = serving.scheduler,
                                                .queues = serving.queues},
                              &console, server);
    }
    server_destroy(server);
    free(store_socket);
    return status;
}
