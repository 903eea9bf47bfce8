#include "web/http.h"

#include "config.h"

#ifdef HAVE_MICROHTTPD

#include "base/clock.h"
#include "web/routes.h"

#include <dlfcn.h>
#include <microhttpd.h>
#include <poll.h>
#include <sys/signalfd.h>

#define MAX_CONNECTIONS 64u
#define IDLE_SECONDS 30u
/* A browser makes six connections to a host, and the pages' updates need some of them. */
#define MAX_HELD 4
/* While a log in the store is followed, and while stopping. */
#define TURN_MS 100u

/* Loaded on use: with GnuTLS, linking it would add half to the time that faro takes to start. */
#define LIBRARY "libmicrohttpd.so.12"
/* clang-format off */
#define FUNCTIONS(X) \
    X(start_daemon) X(stop_daemon) X(get_daemon_info) X(get_timeout) X(run) \
    X(lookup_connection_value) X(create_response_from_buffer) X(add_response_header) \
    X(queue_response) X(destroy_response) X(suspend_connection) X(resume_connection) \
    X(get_connection_info)
/* clang-format on */
#define DECLARE(name) __typeof__(MHD_##name) *(name);
#define FIND(name) found &= (mhd.name = (__typeof__(mhd.name))dlsym(library, "MHD_" #name)) != NULL;

static struct {
    FUNCTIONS(DECLARE)
} mhd;

int http_load(struct error *error)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return error_set(error, "--web cannot load its library: %s", dlerror());
    bool found = true;
    FUNCTIONS(FIND)
    return found ? 0 : error_set(error, "this host's " LIBRARY " is too old for --web");
}

struct http {
    const char *token;
    struct routes routes;
    int64_t followed_at; /* when a page was last sent or updated; 0 if none is waiting for more */
    size_t unsent;       /* replies */
    int64_t stopped_at;  /* when the signal came, or 0 */
    /* Requests for the ending, oldest first. A tab in the background may not ask again in time. */
    struct MHD_Connection *held[MAX_HELD];
    size_t held_count;
    bool has_turned_away; /* one of them, so that its page has only its updates to go by */
};

/* Takes as long for any token of the right length. */
static bool has_token(const char *url, const char *token)
{
    size_t size = strlen(token);
    if (strlen(url) < size + 2 || url[0] != '/' || url[size + 1] != '/')
        return false;
    unsigned difference = 0;
    for (size_t i = 0; i < size; i++)
        difference |= (unsigned char)(url[i + 1] ^ token[i]);
    return !difference;
}

/* Takes the body. */
static enum MHD_Result reply(struct MHD_Connection *connection, unsigned status, const char *type,
                             struct buffer *body)
{
    const char *const headers[][2] = {{"Content-Type", type},
                                      {"Allow", "GET, HEAD"},
                                      {"Cache-Control", "no-store"},
                                      {"Referrer-Policy", "no-referrer"},
                                      {"X-Content-Type-Options", "nosniff"},
                                      {"X-Frame-Options", "DENY"}};
    struct MHD_Response *response =
        body->failed
            ? NULL
            : mhd.create_response_from_buffer(body->size, body->data, MHD_RESPMEM_MUST_FREE);
    if (!response) {
        buffer_free(body);
        return MHD_NO;
    }
    bool whole = true;
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        whole &= mhd.add_response_header(response, headers[i][0], headers[i][1]) == MHD_YES;
    enum MHD_Result result = whole ? mhd.queue_response(connection, status, response) : MHD_NO;
    mhd.destroy_response(response);
    return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *why)
{
    struct buffer body = {0};
    buffer_printf(&body, "%s\n", why);
    return reply(connection, status, "text/plain", &body);
}

/* Its request then comes to answer() again. */
static void release(struct http *http, size_t place)
{
    mhd.resume_connection(http->held[place]);
    for (http->held_count--; place < http->held_count; place++)
        http->held[place] = http->held[place + 1];
}

static bool has_hung_up(struct MHD_Connection *connection)
{
    int fd = mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    return poll(&(struct pollfd){fd, POLLRDHUP, 0}, 1, 0) > 0;
}

static void hold(struct http *http, struct MHD_Connection *connection)
{
    for (size_t place = http->held_count; place-- > 0;)
        if (has_hung_up(http->held[place]))
            release(http, place);
    if (http->held_count == MAX_HELD) {
        http->has_turned_away = true;
        release(http, 0);
    }
    http->held[http->held_count++] = connection;
    mhd.suspend_connection(connection);
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, /* NOLINT(readability-non-const-parameter) */
                              void **is_counted)
{
    (void)version, (void)upload, (void)upload_size;
    struct http *http = context;
    if (!has_token(url, http->token))
        return refuse(connection, MHD_HTTP_FORBIDDEN,
                      "Open the whole address that Faro printed, with its token.");
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "These pages are read-only.");

    const char *accepted = mhd.lookup_connection_value(connection, MHD_HEADER_KIND, "Accept");
    struct web_request request = {
        .route = url + strlen(http->token) + 2,
        .id = mhd.lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "id"),
        .path = mhd.lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "path"),
        .from = mhd.lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "from"),
        .data_only = accepted && !strcmp(accepted, "application/json")};
    bool waits =
        mhd.lookup_connection_value(connection, MHD_HEADER_KIND, "Prefer") && !http->stopped_at;
    bool was_held = *is_counted;
    http->unsent += !was_held;
    *is_counted = http;
    if (waits && !was_held) {
        hold(http, connection);
        return MHD_YES;
    }
    struct buffer body = {0};
    unsigned status = waits ? MHD_HTTP_NO_CONTENT : routes_answer(&http->routes, &request, &body);
    if (!*request.route && http->routes.site->output)
        http->followed_at =
            http->stopped_at || record_has_ending(http->routes.news) ? 0 : clock_now();
    return reply(connection, status,
                 request.data_only ? "application/json" : "text/html; charset=utf-8", &body);
}

static void note_sent(void *context, struct MHD_Connection *connection, void **is_counted,
                      enum MHD_RequestTerminationCode why)
{
    (void)connection, (void)why;
    ((struct http *)context)->unsent -= *is_counted != NULL;
    *is_counted = NULL;
}

static bool is_needed(const struct http *http)
{
    int64_t awaited_since = http->has_turned_away ? http->stopped_at : http->followed_at;
    return !http->stopped_at || http->unsent || clock_now() < awaited_since + HTTP_LINGER;
}

int http_serve(int listener, int bulletin, const char *token, const struct web_site *site,
               struct error *error)
{
    struct http http = {.token = token};
    if (routes_init(&http.routes, site, bulletin, error))
        return -1;
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, HTTP_STOP_SIGNAL);
    int signals = signalfd(-1, &stop, SFD_CLOEXEC);
    struct MHD_Daemon *daemon =
        signals < 0
            ? NULL
            : mhd.start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, answer,
                               &http, MHD_OPTION_LISTEN_SOCKET, listener,
                               MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
                               MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
                               MHD_OPTION_NOTIFY_COMPLETED, note_sent, &http, MHD_OPTION_END);
    if (!daemon) {
        error_system(error, "libmicrohttpd did not start");
        routes_free(&http.routes);
        return -1;
    }
    struct pollfd fds[] = {
        {mhd.get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN, 0},
        {signals, POLLIN, 0}};
    int64_t follow_at = 0;
    while (is_needed(&http)) {
        if (clock_now() >= follow_at)
            follow_at =
                routes_keep_up(&http.routes) ? clock_now() + TURN_MS * MILLISECOND : INT64_MAX;
        MHD_UNSIGNED_LONG_LONG wait = 1000;
        mhd.get_timeout(daemon, &wait);
        poll(fds, http.stopped_at ? 1 : 2,
             (int)MIN(wait, http.stopped_at || follow_at < INT64_MAX ? TURN_MS : 1000u));
        if (fds[1].revents && !http.stopped_at)
            http.stopped_at = clock_now();
        while (http.stopped_at && http.held_count)
            release(&http, 0);
        mhd.run(daemon);
    }
    mhd.stop_daemon(daemon);
    routes_free(&http.routes);
    return 0;
}

#else

int http_load(struct error *error)
{
    return error_permanent(error, "--web needs libmicrohttpd, which this Faro was built without; "
                                  "'faro report' shows a running job too");
}

int http_serve(int listener, int bulletin, const char *token, const struct web_site *site,
               struct error *error)
{
    (void)listener, (void)bulletin, (void)token, (void)site;
    return http_load(error);
}

#endif
