#include "database/url.h"

#include "base/ascii.h"
#include "vfs/vfs.h"

#include <sys/stat.h>

#define JDBC "jdbc:"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

const struct url_secret url_secrets[URL_SECRETS] = {
    {"password", "FARO_PGPASSWORD"},
    {"sslpassword", "FARO_PGSSLPASSWORD"},
    {"oauth_client_secret", "FARO_PGOAUTHSECRET"},
};

bool is_postgres_url(const char *word)
{
    return starts_with(word, "postgresql://") || starts_with(word, "postgres://");
}

bool looks_like_database_url(const char *word)
{
    const char *scheme = word + (starts_with(word, JDBC) ? strlen(JDBC) : 0);
    return starts_with(scheme + strspn(scheme, LETTERS "0123456789+"), "://") &&
           vfs_scheme_of(scheme) == VFS_UNKNOWN;
}

/* ---- Secrets ---- */

/* A percent sign that starts no escape stands for itself. */
static void append_decoded(struct buffer *to, const char *start, const char *end)
{
    buffer_truncate(to, 0);
    for (; start < end; start++) {
        int escaped = *start == '%' ? hex_byte(bytes_of(start + 1, (size_t)(end - start - 1))) : -1;
        buffer_append(to, escaped < 0 ? start : &(char){(char)escaped}, 1);
        start += escaped < 0 ? 0 : 2;
    }
}

static void cut(char *start, const char *end)
{
    size_t rest = strlen(end) + 1;
    memmove(start, end, rest);
    memset(start + rest, 0, (size_t)(end - start));
}

/* People forget to escape the @ and the / of a password. libpq would then take a part of it for the
 * host, and print that. */
static char *find_end_of_user(char *user)
{
    size_t size = strcspn(user, "/"), name = strcspn(user, ":/");
    char *at = memrchr(user, '@', size);
    if (at || *user == '[' || user[name] != ':')
        return at;
    const char *after_port = user + name + 1 + strspn(user + name + 1, "0123456789");
    return strchr("/?,", *after_port) ? NULL : strchr(user, '@');
}

static void cut_password_of_user(char *user, struct buffer *password)
{
    char *end = find_end_of_user(user),
         *colon = end ? memchr(user, ':', (size_t)(end - user)) : NULL;
    if (!colon)
        return;
    append_decoded(password, colon + 1, end);
    cut(colon, end);
}

/* As of libpq 18. */
static bool is_keyword(const char *name)
{
    static const char *const keywords[] = {"application_name",
                                           "channel_binding",
                                           "client_encoding",
                                           "connect_timeout",
                                           "dbname",
                                           "fallback_application_name",
                                           "gssdelegation",
                                           "gssencmode",
                                           "gsslib",
                                           "host",
                                           "hostaddr",
                                           "keepalives",
                                           "keepalives_count",
                                           "keepalives_idle",
                                           "keepalives_interval",
                                           "krbsrvname",
                                           "load_balance_hosts",
                                           "max_protocol_version",
                                           "min_protocol_version",
                                           "oauth_client_id",
                                           "oauth_issuer",
                                           "oauth_scope",
                                           "options",
                                           "passfile",
                                           "port",
                                           "replication",
                                           "require_auth",
                                           "requirepeer",
                                           "requiressl",
                                           "service",
                                           "ssl",
                                           "ssl_max_protocol_version",
                                           "ssl_min_protocol_version",
                                           "sslcert",
                                           "sslcertmode",
                                           "sslcompression",
                                           "sslcrl",
                                           "sslcrldir",
                                           "sslkey",
                                           "sslkeylogfile",
                                           "sslmode",
                                           "sslnegotiation",
                                           "sslrootcert",
                                           "sslsni",
                                           "target_session_attrs",
                                           "tcp_user_timeout",
                                           "user"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (!strcmp(name, keywords[i]))
            return true;
    return false;
}

/* People also forget to escape the & of a password, and libpq would print what follows it. False if
 * that may be so here. */
static bool cut_secret_parameters(char *url, struct buffer secrets[URL_SECRETS])
{
    struct buffer name = {0};
    bool follows_secret = false, is_clear = true;
    for (char *mark = strchr(url, '?'); mark && *mark;) {
        char *start = mark + 1, *end = start + strcspn(start, "&");
        const char *equals = start + strcspn(start, "=&");
        size_t i = 0;
        append_decoded(&name, start, equals);
        while (i < URL_SECRETS && strcmp(buffer_text(&name), url_secrets[i].keyword) != 0)
            i++;
        if (i == URL_SECRETS || equals == end) {
            is_clear =
                !follows_secret || !*start || (equals < end && is_keyword(buffer_text(&name)));
            if (!is_clear)
                cut(mark, end + strlen(end));
            mark = is_clear ? end : NULL;
            continue;
        }
        follows_secret = true;
        append_decoded(&secrets[i], equals + 1, end);
        cut(*end ? start : mark, *end ? end + 1 : end);
    }
    buffer_free(&name);
    return is_clear;
}

int url_cut_secrets(char *url, struct buffer secrets[URL_SECRETS], struct error *error)
{
    bool is_clear = true;
    char *user = strstr(url, "://") + strlen("://");
    /* Before a parameter, a colon can only be a port's, and an @ may be the parameter's. */
    const char *mark = user + strcspn(user, "?");
    if (*mark && mark[1 + strspn(mark + 1, LETTERS "_")] == '=' &&
        !memchr(user, '@', (size_t)(mark - user)))
        is_clear = cut_secret_parameters(url, secrets);
    struct buffer password = {0};
    cut_password_of_user(user, secrets->size ? &password : secrets);
    buffer_free(&password);
    is_clear &= cut_secret_parameters(url, secrets);
    return is_clear
               ? 0
               : error_set(error,
                           "what follows the password in the URL is no parameter that Faro knows. "
                           "Write an & in a password as %%26, or else put the password last");
}

/* ---- Resolving ---- */

static bool has_its_directory(const char *path)
{
    const char *slash = strrchr(path, '/');
    char *directory = slash ? strndup(path, (size_t)(slash + 1 - path)) : strdup(".");
    struct stat status;
    bool exists = directory && !stat(directory, &status);
    free(directory);
    return exists;
}

/* To SQLAlchemy, three slashes start a relative path, and to most other programs an absolute one.
 */
static int resolve_sqlite(const char *path, struct buffer *to, struct error *error)
{
    const char *relative = path + strspn(path, "/");
    if (*path != '/' || !*relative)
        return error_set(error, "a URL of SQLite has three slashes and then the file, as in "
                                "sqlite:///shop.db");
    const char *query = strrchr(relative, '?');
    if (query && query[1 + strspn(query + 1, LETTERS "_")] == '=')
        return error_set(
            error, "a URL of SQLite takes no options, so leave out the ? and what follows it");
    if (!strcmp(path, "/:memory:"))
        return error_set(error, "a database in memory would end with the job, so name a file");
    bool is_absolute =
        relative > path + 1 || (!has_its_directory(relative) && has_its_directory(path));
    char *absolute = vfs_absolute(is_absolute ? relative - 1 : relative, error);
    if (absolute)
        buffer_printf(to, SQLITE_PREFIX "%s", absolute);
    free(absolute);
    return absolute ? 0 : -1;
}

int url_resolve(const char *url, struct buffer *to, struct error *error)
{
    if (starts_with(url, SQLITE_PREFIX))
        return resolve_sqlite(url + strlen(SQLITE_PREFIX), to, error);
    if (!is_postgres_url(url))
        return error_set(error,
                         "a database's URL is postgresql://USER@HOST/DATABASE or "
                         "sqlite:///PATH%s",
                         starts_with(url, JDBC) ? ", without " JDBC : "");
    buffer_printf(to, "%s", url);
    return 0;
}
