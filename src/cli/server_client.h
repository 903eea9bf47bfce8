/* What the commands that call a server share. */
#ifndef FARO_CLI_SERVER_CLIENT_H
#define FARO_CLI_SERVER_CLIENT_H

#include "cli/options/run_options.h"
#include "serve/client.h"

/* clang-format off */
#define SOCKET_OPTION \
    {"--socket", "PATH", "where the server listens; default: $FARO_SOCKET", .type = OPTION_TEXT}
/* clang-format on */

struct submit_options {
    const char *socket, *queue, *priority;
    bool detach;
};

/* Before a job is parsed, so that a file of -conf cannot overrule the queue or the priority. */
int submit_define_terms(const struct submit_options *submit, struct run_options *options,
                        struct error *error);
/* Those are the server's own. An error is one of usage. */
int refuse_options_of_ranks(const struct run_options *options, struct error *error);
/* Sends a parsed job to the server, and returns the exit status. */
int submit_job(const struct submit_options *submit, const struct run_options *options);
/* The same for a caller that prints nothing but through the console. It may also return -1. */
int follow_job(const struct submit_options *submit, const struct run_options *options,
               struct console *console, struct error *error);

/* Falls back on FARO_SOCKET. An error is one of usage. */
int choose_socket(const char **socket, struct error *error);
/* As server_call, but it reports a failure itself. */
int call_server(struct server_call *call);

#endif
