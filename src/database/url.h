/* The URLs of databases. No message repeats one, since a mistyped one may hold a password anywhere.
 */
#ifndef FARO_DATABASE_URL_H
#define FARO_DATABASE_URL_H

#include "base/buffer.h"

#define SQLITE_PREFIX "sqlite://"

/* What a URL of PostgreSQL may hold that is secret, and the variable that takes it to the ranks. */
struct url_secret {
    const char *keyword, *variable;
};

#define URL_SECRETS 3
extern const struct url_secret url_secrets[URL_SECRETS]; /* the password comes first */

bool is_postgres_url(const char *word);
/* Of any database, also of one that Faro does not know. */
bool looks_like_database_url(const char *word);

/* Cuts the secrets out of such a URL, in place, so that a command line no longer shows them, and
 * appends each to its buffer. The bytes that fall free become NULs. What may be the rest of a
 * secret is cut too, and is an error of usage. */
int url_cut_secrets(char *url, struct buffer secrets[URL_SECRETS], struct error *error);

/* Appends the URL as it means the same in any directory. An error is one of usage. */
int url_resolve(const char *url, struct buffer *to, struct error *error);

#endif
