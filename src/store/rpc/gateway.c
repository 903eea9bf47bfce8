#include "store/rpc/gateway.h"

#include "store/client/protocol.h"

#include <assert.h>
#include <errno.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

/* So that one client cannot keep the rank from its other work. */
#define MESSAGES_PER_TURN 16

struct connection {
    struct watched watched;
    struct gateway *gateway;
    struct channel channel; /* has no descriptor once it has ended */
    uint32_t port;
    struct parcel *arriving_data;
    size_t open_requests;
    bool is_congested, has_reserved;
    LIST_ENTRY(connection) link;
};

struct received {
    struct store_header header;
    struct buffer fields;
    struct parcel *data;
};

struct open_request {
    struct connection *connection;
    uint64_t ticket;
};

static struct connection *connection_of(struct channel *channel)
{
    return (struct connection *)((char *)channel - offsetof(struct connection, channel));
}

static char *place_data(struct channel *channel, size_t size)
{
    struct connection *connection = connection_of(channel);
    if (connection->arriving_data)
        return NULL;
    connection->arriving_data = parcel_create(connection->gateway->router, size);
    return connection->arriving_data ? connection->arriving_data->bytes.data : NULL;
}

static void release_data(struct channel *channel, void *parcel)
{
    parcel_release(connection_of(channel)->gateway->router, parcel);
}

static void end_connection(struct connection *connection)
{
    struct gateway *gateway = connection->gateway;
    if (connection->channel.fd < 0)
        return;
    epoll_ctl(gateway->epoll, EPOLL_CTL_DEL, connection->channel.fd, NULL);
    channel_close(&connection->channel);
    parcel_release(gateway->router, connection->arriving_data);
    connection->arriving_data = NULL;
    gateway->namenode_has_gone |= connection == gateway->namenode;
}

/* Takes the result of a send or a flush. */
static void watch_for_room(struct connection *connection, int status)
{
    bool is_congested = channel_has_unsent(&connection->channel);
    struct epoll_event event = {EPOLLIN | (is_congested ? EPOLLOUT : 0), {.ptr = connection}};
    if (status)
        end_connection(connection);
    else if (is_congested != connection->is_congested)
        epoll_ctl(connection->gateway->epoll, EPOLL_CTL_MOD, connection->channel.fd, &event);
    connection->is_congested = is_congested;
}

static void send_message(struct connection *connection, struct store_header header,
                         faro_bytes fields, struct parcel *data)
{
    if (connection->channel.fd < 0)
        return;
    if (parcel_bytes(data).size)
        channel_attach(&connection->channel, parcel_bytes(data), parcel_hold(data));
    watch_for_room(connection, store_message_send(&connection->channel, header, fields));
}

static void on_reply(void *context, faro_bytes fields, struct parcel *data)
{
    struct open_request *request = context;
    assert(request->connection->open_requests);
    request->connection->open_requests--;
    send_message(request->connection,
                 (struct store_header){.ticket = request->ticket, .is_reply = true}, fields, data);
    free(request);
}

static void pass_on_request(struct connection *connection, const struct received *message)
{
    struct gateway *gateway = connection->gateway;
    struct open_request *request = malloc(sizeof *request);
    if (!request) {
        end_connection(connection);
        return;
    }
    *request = (struct open_request){connection, message->header.ticket};
    connection->open_requests++;
    connection->has_reserved |=
        wire_get(&(struct wire){buffer_bytes(&message->fields), false}) == STORE_RESERVE;
    int rank = message->header.rank == STORE_NAMENODE  ? gateway->namenode_rank
               : message->header.rank == STORE_GATEWAY ? gateway->router->world->rank
                                                       : message->header.rank;
    router_call(gateway->router, rank, connection->port, &message->fields, message->data, on_reply,
                request);
}

/* The namenode answers nearly in order, so the search is short. */
static void pass_on_answer(struct gateway *gateway, const struct received *message)
{
    struct message *request = STAILQ_FIRST(&gateway->asked);
    while (request && (uintptr_t)request != message->header.ticket)
        request = STAILQ_NEXT(request, link);
    if (!request)
        return;
    STAILQ_REMOVE(&gateway->asked, request, message, link);
    router_reply(gateway->router, request, &message->fields, message->data);
}

void gateway_ask_namenode(struct gateway *gateway, struct message *request)
{
    struct store_header header = {
        .ticket = (uintptr_t)request, .rank = request->rank, .port = request->port};
    STAILQ_INSERT_TAIL(&gateway->asked, request, link);
    send_message(gateway->namenode, header, buffer_bytes(&request->fields), NULL);
}

/* Passing a message on may end its connection, so it leaves that first. */
static bool receive_message(struct connection *connection)
{
    struct received message;
    int status = store_message_receive(&connection->channel, &message.header, &message.fields);
    if (status < 0)
        end_connection(connection);
    if (status <= 0)
        return false;
    message.data = connection->arriving_data;
    connection->arriving_data = NULL;
    if (!message.header.is_reply)
        pass_on_request(connection, &message);
    else if (connection == connection->gateway->namenode)
        pass_on_answer(connection->gateway, &message);
    buffer_free(&message.fields);
    parcel_release(connection->gateway->router, message.data);
    return true;
}

static void on_ready(struct watched *watched)
{
    struct connection *connection = (struct connection *)watched;
    if (channel_has_unsent(&connection->channel))
        watch_for_room(connection, channel_flush(&connection->channel));
    for (int i = 0; i < MESSAGES_PER_TURN && connection->channel.fd >= 0; i++)
        if (!receive_message(connection))
            break;
}

int gateway_attach(struct gateway *gateway, int fd, enum client_kind kind, struct error *error)
{
    struct connection *connection = calloc(1, sizeof *connection);
    struct epoll_event event = {EPOLLIN, {.ptr = connection}};
    if (!connection || epoll_ctl(gateway->epoll, EPOLL_CTL_ADD, fd, &event)) {
        error_system(error, "cannot take a client of the store");
        free(connection);
        close(fd);
        return -1;
    }
    store_widen_socket(fd);
    uint32_t port = ++gateway->last_port & ~EXTERNAL_PORT;
    *connection = (struct connection){
        .watched = {on_ready},
        .gateway = gateway,
        .channel = {fd, .never_waits = true, .limit = STORE_MAX_FRAME_PART,
                    .place_attachment = place_data, .release_attachment = release_data},
        .port = kind == CLIENT_EXTERNAL ? port | EXTERNAL_PORT : port};
    LIST_INSERT_HEAD(&gateway->connections, connection, link);
    if (kind == CLIENT_NAMENODE) {
        gateway->namenode = connection;
        STAILQ_INIT(&gateway->asked);
    }
    return 0;
}

/* What a client was writing is dropped only once its last request is through. */
void gateway_sweep(struct gateway *gateway)
{
    for (struct connection *next, *connection = LIST_FIRST(&gateway->connections); connection;
         connection = next) {
        next = LIST_NEXT(connection, link);
        if (connection->channel.fd >= 0 || connection->open_requests ||
            connection == gateway->namenode)
            continue;
        if (connection->has_reserved) {
            struct buffer notice = store_request(STORE_CLIENT_GONE);
            router_call(gateway->router, gateway->namenode_rank, connection->port, &notice, NULL,
                        NULL, NULL);
            buffer_free(&notice);
        }
        LIST_REMOVE(connection, link);
        free(connection);
    }
}

void gateway_close(struct gateway *gateway)
{
    for (struct connection *connection = LIST_FIRST(&gateway->connections); connection;
         connection = LIST_NEXT(connection, link))
        end_connection(connection);
    for (struct message *request; (request = STAILQ_FIRST(&gateway->asked));) {
        STAILQ_REMOVE_HEAD(&gateway->asked, link);
        message_free(gateway->router, request);
    }
    gateway->namenode = NULL;
}

int gateway_connect(struct gateway *gateway, enum client_kind kind, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return error_system(error, "cannot connect to the store");
    store_widen_socket(ends[1]);
    if (!gateway_attach(gateway, ends[0], kind, error))
        return ends[1];
    close(ends[1]);
    return -1;
}
