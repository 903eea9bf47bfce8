/* A follower keeps a job's output current while its input grows. docs/follow.md tells what users
 * see.
 *
 * It polls the input, and runs an ordinary job over what is new: a *batch*. A batch's result and
 * the ledger of what is consumed change in one step, so a batch counts whole or not at all, and one
 * that is cut short is simply chosen again. The follower runs no tasks itself; its host has them
 * run. */
#ifndef FARO_FOLLOW_FOLLOWER_H
#define FARO_FOLLOW_FOLLOWER_H

#include "graph/settings.h"

#include <jansson.h>

#define NEVER_FINISHED (-1)

struct follow_request {
    const struct settings *settings; /* of the job as if it ran once, on all INPUT, into OUTPUT */
    bool is_once;
    bool forces;          /* --resume=force */
    bool resumes;         /* so --overwrite has been done already, if OUTPUT is this job's */
    bool spares_followed; /* --overwrite is only for an OUTPUT that no follower has made */
    int64_t poll_interval;
    int64_t finished_after; /* a file that is unchanged for so long is; or NEVER_FINISHED */
    uint64_t batch_size;    /* 0 to go by how long batches take */
};

struct follower_host {
    /* Runs a job to its end, and gives its exit status. Unless that is 0 it fills the error, which
     * is permanent if the job is not to be tried again. */
    enum exit_status (*run)(struct follower_host *host, const struct settings *settings,
                            struct error *error);
    /* The job that it ran last has been committed. */
    void (*count)(struct follower_host *host);
    /* After each look at the input. docs/formats.md has the fields, as "following". */
    void (*show)(struct follower_host *host, json_t *lag);
    void (*say)(struct follower_host *host, bool is_warning, const char *text);
};

/* It ends at a stop signal, which the caller catches. Unless it has succeeded, it fills the error.
 */
enum exit_status follow(const struct follow_request *request, struct follower_host *host,
                        struct error *error);

#endif
