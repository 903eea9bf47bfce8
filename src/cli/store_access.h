/* How commands reach the store. */
#ifndef FARO_CLI_STORE_ACCESS_H
#define FARO_CLI_STORE_ACCESS_H

#include "cli/invocation.h"
#include "cli/options/file_options.h"
#include "store/client/external.h"

/* Where a server listens for the store's clients. The caller frees it. NULL if memory ran out. */
char *store_socket_of_server(const char *socket);

/* For a server's client: makes store paths work. The external client starts with a closed channel,
 * and its holder leaves, whether it has entered or not. */
int enter_store_of_server(struct external_client *store, const char *socket,
                          struct store_defaults defaults, struct error *error);
void leave_store_of_server(struct external_client *store);

/* Runs a command once, with store paths working if a store or a server is named: through the
 * server, or else on ranks that last as long as the command. Returns the exit status. */
int run_with_store(const struct invocation *invocation, const struct file_request *request,
                   int (*run)(void *context), void *context);
/* For such a command. */
bool store_is_reachable(void);
/* For one that needs a store to exist. As store_ask_overview, but it prints its own failure. */
int describe_store(struct store_overview *overview, struct store_frame *frame);

#endif
