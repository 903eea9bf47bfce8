/* The pages. Each gives HTML, or for its script just the data. docs/report.md lists them. */
#ifndef FARO_WEB_ROUTES_H
#define FARO_WEB_ROUTES_H

#include "report/profile.h"
#include "store/client/external.h"
#include "web/web.h"

#define FOLLOWED_JOBS 4

struct web_request {
    const char *route;            /* what follows the token and its slash */
    const char *id, *path, *from; /* from the query, or NULL */
    bool data_only;
};

/* Starts zeroed but for the site. Its holder frees it. */
struct routes {
    const struct web_site *site;
    struct external_client external; /* has a path only during a request that reads the store */
    /* Kept between requests, so that only a log's new lines are read. */
    struct followed_job {
        uint64_t id;
        struct profile profile;
    } followed[FOLLOWED_JOBS];
};

/* Appends the body, and returns the HTTP status. */
unsigned routes_answer(struct routes *routes, const struct web_request *request,
                       struct buffer *body);
void routes_free(struct routes *routes);

#endif
