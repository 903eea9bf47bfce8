/* Statements in PostgreSQL. Its errors are permanent, unless they are of the connection, of a
 * conflict with another transaction, or of the server's resources.
 *
 * All is done in transactions, and settings last only as long, so a pooler can lie in between. */
#ifndef FARO_DATABASE_POSTGRES_CONNECTION_H
#define FARO_DATABASE_POSTGRES_CONNECTION_H

#include "database/connection.h"
#include "database/postgres/library.h"

/* A job that has never got through will not do so at a second try, and each wrong password may
 * count against the user. Later, the server may just be starting again. */
enum pg_contact { PG_FIRST_CONTACT, PG_LATER_CONTACT };

int pg_connect(struct database *db, enum pg_contact contact, struct error *error);
/* `mode` follows BEGIN, and `first` must come before any query. Both may be empty. */
int pg_begin(struct database *db, const char *mode, const char *first, struct error *error);

/* Any number of Faro's own statements. */
int pg_run(struct database *db, const char *sql, struct error *error);
/* Exactly one, so it may hold the user's SQL. The caller clears the result. A COPY has then begun.
 */
pg_result pg_query(struct database *db, const char *sql, struct error *error);
int pg_ask(struct database *db, const char *sql, struct answer *answer, struct error *error);
/* Takes the outcome of a COPY whose data has ended. */
int pg_end_copy(struct database *db, struct error *error);

/* Reads more of what the server sends, but returns after a second without any. */
int pg_await(struct database *db, struct error *error);
/* Keeps its transaction open, and returns only once the connection is lost. */
int pg_hold(struct database *db, struct error *error);
/* Fills the error after libpq has failed. */
int pg_lost(struct database *db, struct error *error);
/* Whether the error is one that the server gave with that SQLSTATE. */
bool pg_error_is(const struct error *error, const char *state);

/* What a user's name for a table means. The connection owns the text. */
struct pg_table {
    uint32_t oid; /* 0 if there is none; then the rest is of the one that could be made */
    char kind;    /* its relkind */
    const char *schema,
        *name; /* without quotes; the first is empty if there is none to make it in */
    const char *sql;
};

int pg_find_table(struct database *db, struct pg_table *table, struct error *error);

#endif
