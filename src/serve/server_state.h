/* What the parts of the server share. */
#ifndef FARO_SERVE_SERVER_STATE_H
#define FARO_SERVE_SERVER_STATE_H

#include "net/socket.h"
#include "rank/state.h"
#include "serve/ledger.h"
#include "serve/protocol.h"
#include "serve/session.h"

/* Further clients wait in the socket's backlog. */
#define MAX_CLIENTS 400
/* A further one takes the place of that which has been silent for longest. */
#define MAX_FOLLOWERS 32

struct client {
    struct channel channel; /* closed if the place is free */
    enum {
        CLIENT_ASKING,
        CLIENT_FOLLOWING, /* its job, to the end */
        CLIENT_DETACHING, /* once its job has begun or must wait, and all ranks know of it */
        CLIENT_KILLING,   /* until its job has ended, and all ranks know */
        CLIENT_ANSWERED
    } state;
    bool wants_details;
    uint64_t job, change;
    int64_t heard_at, told_at;
};

struct running_job {
    struct console console;
    struct server *server;
    struct entry *entry;
    struct submission submission; /* points into the entry's request */
    struct secrets secrets;
    bool closing, killed;
    struct job_ending told; /* if it was told to end, */
    int64_t told_at;        /* and when; or 0 */
};

struct follower_note {
    int64_t heard_at;
    json_t *news; /* NULL if the place is free */
};

struct server {
    struct program base;
    const char *path;
    struct ledger ledger;
    const struct session *session; /* or NULL */
    int script;                    /* as session_watch_script gives it */

    struct listening_socket socket;
    bool ready, stopping, has_news;
    enum exit_status status; /* these two once it is stopping */
    struct error cause;
    int64_t latest_told_at; /* of its jobs, while any may still become overdue */
    struct client clients[MAX_CLIENTS];
    size_t client_count; /* past this, all places are free */
    uint64_t changes;    /* to the ledger, that the ranks were asked to confirm */
    uint64_t *confirmed; /* by each rank */
    struct follower_note followers[MAX_FOLLOWERS];
};

/* Jobs: server.c. */
/* Sends an entry to all ranks. With `confirm`, it returns the change that they will confirm. */
uint64_t server_publish(struct server *server, const struct entry *entry, bool confirm);
bool server_is_confirmed(const struct server *server, uint64_t change);
/* Ends a job that waits, or has one that runs end soon. */
void server_end_job(struct server *server, struct entry *entry, enum job_stage stage);

/* Clients: requests.c. */
/* A list of one job, or with NULL of all, which the caller owns. */
json_t *describe_jobs(const struct server *server, const struct entry *only, bool in_detail);
json_t *describe_followers(const struct server *server);
size_t clients_watch(const struct server *server, struct pollfd *fds);
bool clients_listen(struct server *server, const struct pollfd *fds);
/* Answers those whose wait is over, and lets go of those that are answered. */
void clients_answer(struct server *server);
void clients_tell(struct server *server, const struct entry *entry, FILE *stream, const char *text);
void clients_close(struct server *server);

#endif
