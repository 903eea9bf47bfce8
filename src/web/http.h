/* The only user of libmicrohttpd. It checks each request's method and token. */
#ifndef FARO_WEB_HTTP_H
#define FARO_WEB_HTTP_H

#include "base/units.h"
#include "web/web.h"

#include <signal.h>

#define HTTP_STOP_SIGNAL SIGUSR2
/* How long after that signal an open page may take to ask once more. */
#define HTTP_LINGER (3 * SECOND)

int http_load(struct error *error);
/* Takes the listening socket, and returns after the signal, which must be blocked. */
int http_serve(int listener, int bulletin, const char *token, const struct web_site *site,
               struct error *error);

#endif
