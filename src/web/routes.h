/* The pages. Each gives HTML, or for its script just the data. docs/report.md lists them. */
#ifndef FARO_WEB_ROUTES_H
#define FARO_WEB_ROUTES_H

#include "store/client/external.h"
#include "web/followed_job.h"
#include "web/web.h"

#define FOLLOWED_JOBS 4

struct web_request {
    const char *route;            /* what follows the token and its slash */
    const char *id, *path, *from; /* from the query, or NULL */
    bool data_only;
};

struct routes {
    const struct web_site *site;
    int bulletin;
    uint64_t bulletin_offset;
    json_t *news;                    /* all of the bulletin so far; for one job, its record */
    struct external_client external; /* has a path only during a visit to the store */
    struct followed_job followed[FOLLOWED_JOBS];
};

/* The site is borrowed. The holder frees the routes, also after an error. */
int routes_init(struct routes *routes, const struct web_site *site, int bulletin,
                struct error *error);
/* A store closes with its job, so a log there must be read as it grows, whether or not a page asks.
 * False if there is no such log. */
bool routes_keep_up(struct routes *routes);
/* Appends the body, and returns the HTTP status. */
unsigned routes_answer(struct routes *routes, const struct web_request *request,
                       struct buffer *body);
void routes_free(struct routes *routes);

#endif
