#include "serve/client.h"

#include "base/clock.h"
#include "base/system/stop_signals.h"
#include "config.h"
#include "net/socket.h"

#include <fcntl.h>
#include <poll.h>

#define TURN (50 * MILLISECOND)
#define LOST (-2)

struct connection {
    struct server_call *call;
    struct channel channel;
    int64_t rank_timeout; /* the default, until the server has said what its own is */
    int64_t silence;      /* of all servers, so it spans connections */
    bool is_repeat;
};

static int send_request(struct connection *connection)
{
    const struct server_call *call = connection->call;
    struct buffer body = {.failed = call->request.failed};
    wire_put_string(&body, SERVE_PROTOCOL);
    if (call->type == REQUEST_SUBMIT)
        wire_put(&body, connection->is_repeat);
    buffer_append(&body, call->request.data, call->request.size);
    int status = fcntl(connection->channel.fd, F_SETFL, O_NONBLOCK) ||
                 channel_send(&connection->channel, call->type, &body);
    buffer_free(&body);
    return status;
}

/* The exit status, or -1 until it has come, or LOST. */
static int take_replies(struct connection *connection)
{
    struct server_call *call = connection->call;
    unsigned type;
    struct wire reply;
    int status;
    while ((status = channel_receive(&connection->channel, &type, &reply)) > 0) {
        connection->silence = 0;
        if (type == REPLY_STATUS)
            return (int)(wire_get(&reply) & 0xff);
        if (type == REPLY_ALIVE)
            connection->rank_timeout = (int64_t)wire_get(&reply);
        else if (type == REPLY_STDOUT)
            buffer_printf(&call->answer, "%s", wire_get_string(&reply));
        else
            console_relay(call->console, wire_get_string(&reply));
    }
    return status < 0 || channel_flush(&connection->channel) ? LOST : -1;
}

/* A leader that is only stopped keeps its connections open, so silence ends them too. */
static int converse(struct connection *connection)
{
    struct channel *channel = &connection->channel;
    int64_t silence_before = connection->silence;
    bool interrupted = false;
    buffer_truncate(&connection->call->answer, 0);
    send_request(connection);
    for (;;) {
        int status = take_replies(connection);
        silence_before = MIN(silence_before, connection->silence);
        if (status != -1)
            return status;
        if (connection->silence - silence_before > connection->rank_timeout + 2 * SECOND ||
            stop_signals_seen() > 2)
            return LOST;
        if (stop_signals_seen() && !interrupted)
            interrupted = !channel_send(channel, REQUEST_INTERRUPT, &(struct buffer){0});
        struct pollfd watched = {channel->fd, channel->outgoing.size ? POLLIN | POLLOUT : POLLIN,
                                 0};
        if (!poll(&watched, 1, TURN / MILLISECOND))
            connection->silence += TURN;
    }
}

int server_call(struct server_call *call, struct error *error)
{
    struct connection connection = {.call = call, .rank_timeout = DEFAULT_RANK_TIMEOUT};
    if (call->request.size > MAX_REQUEST_SIZE - KIB)
        return error_permanent(
            error,
            "the request is larger than %s; name a directory or a glob in place of its files",
            format_size(MAX_REQUEST_SIZE).text);
    if (call->type == REQUEST_SUBMIT)
        stop_signals_catch();
    int64_t patience = socket_patience(call->socket_path);
    /* Several standbys in a row may be lost too. */
    while (connection.silence < 5 * connection.rank_timeout + 3 * SECOND &&
           stop_signals_seen() < 3) {
        connection.channel.fd = socket_connect(call->socket_path, error);
        bool connected = connection.channel.fd >= 0;
        if (!connected &&
            (error->permanent || call->tries_once ||
             (!connection.is_repeat && (connection.silence >= patience || stop_signals_seen()))))
            return -1;
        int status = connected ? converse(&connection) : LOST;
        channel_close(&connection.channel);
        if (status != LOST)
            return status;
        if (call->tries_once)
            break;
        connection.is_repeat |= connected;
        connection.silence += TURN;
        clock_sleep(TURN);
    }
    return error_set(
        error, "lost the server at %s; if a rank on another host has taken over, it listens there",
        call->socket_path);
}
