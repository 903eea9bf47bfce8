/* The process that runs statements one after another, as jobs on a server or on a session's ranks.
 * It never loads DuckDB.
 *
 * Its *workspace* is a private directory that the ranks see too. It holds results on their way to
 * the client, and is the warehouse for what is TEMP. */
#ifndef FARO_CLI_SQL_CLIENT_H
#define FARO_CLI_SQL_CLIENT_H

#include "cli/pipes/spool.h"
#include "cli/server_client.h"
#include "cli/sql/request.h"
#include "sql/catalogue/catalogue.h"

/* One go through the statements, from its first start to the end of its last --resume. */
struct sql_run {
    uint64_t id;
    uint64_t key; /* the same for each run of this command */
    int64_t started;
    size_t done;        /* statements */
    uint64_t done_hash; /* of their texts */
    size_t resumes_at;  /* the statements before this one are passed over */
    bool is_resumed;
    bool has_changed_warehouse; /* or a keyed table */
    bool follows_another;       /* of this command, which it does not resume */
};

struct sql_client {
    /* Its holder sets these, and zeroes the rest. */
    struct sql_request *request;
    struct submit_options submit;
    size_t width;        /* of the terminal that results go to, or 0 */
    int error_width;     /* the same for progress */
    bool is_on_one_host; /* with all its ranks, for certain */
    bool has_own_ranks, was_restarted;
    bool is_far;        /* from its launcher, so that it has no standard input */
    struct sql_run run; /* only its id */

    struct catalogue catalogue;
    struct spool workspace;
    struct params settings;          /* from SET; one that is reset is missing */
    struct column_list last_columns; /* of Python's result */
    uint64_t struck_faults;          /* a bit for each --inject */
    bool was_stopped;                /* the statement at hand, by a signal to it or to the ranks */
    bool has_reported;               /* its job has said all that there is to say of its end */
    bool has_lost_reader;            /* of the standard output */
};

/* Where Python wants the last result, or NULL. The directory around that is the workspace. */
static inline const char *python_result(const struct sql_client *client)
{
    return argument_text(client->request->arguments, "--python");
}

/* Whether a job that writes a keyed table goes by the run and by its place in that. One that is all
 * of a command goes by the command, as any job does. */
static inline bool client_tracks_statements(const struct sql_client *client)
{
    return client->request->statements.count != 1 || python_result(client);
}

/* Whether a stop is likely to be followed by --resume, so that unfinished work is worth keeping. */
bool client_expects_resume(const struct sql_client *client);
/* Whether the statement at hand was stopped in that way. */
bool client_keeps_work(const struct sql_client *client);

/* The caller frees it. */
char *workspace_parent(const struct sql_client *client, struct error *error);
/* With which the name of each workspace of this command starts. */
struct short_text workspace_stem(const struct sql_client *client);
/* Takes one that exists. */
int workspace_adopt(struct sql_client *client, const char *directory, struct error *error);
/* Makes it, unless it is there. */
int workspace_make(struct sql_client *client, struct error *error);
/* Appends a path in it for the statement at hand, which is the same after --resume. */
int workspace_append_path(struct sql_client *client, const char *purpose, struct buffer *to,
                          struct error *error);

#endif
