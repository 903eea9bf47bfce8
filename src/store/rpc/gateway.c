#include "store/rpc/gateway.h"

#include "store/client/protocol.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

/* So that one client cannot keep the rank from its other work. */
#define FRAMES_PER_TURN 16

struct frame {
    struct store_header header;
    struct buffer fields;
    struct parcel *data;
    size_t moved; /* through the socket */
    STAILQ_ENTRY(frame) link;
};

struct connection {
    struct watched watched;
    struct gateway *gateway;
    int fd; /* -1 once it has ended */
    uint32_t port;
    struct frame incoming;
    STAILQ_HEAD(, frame) outgoing;
    size_t open_requests;
    bool is_congested, has_reserved;
    LIST_ENTRY(connection) link;
};

struct open_request {
    struct connection *connection;
    uint64_t ticket;
};

static void clear_frame(struct router *router, struct frame *frame)
{
    buffer_free(&frame->fields);
    parcel_release(router, frame->data);
    *frame = (struct frame){0};
}

static void drop_first_outgoing(struct connection *connection)
{
    struct frame *frame = STAILQ_FIRST(&connection->outgoing);
    STAILQ_REMOVE_HEAD(&connection->outgoing, link);
    clear_frame(connection->gateway->router, frame);
    free(frame);
}

static void end_connection(struct connection *connection)
{
    struct gateway *gateway = connection->gateway;
    if (connection->fd < 0)
        return;
    epoll_ctl(gateway->epoll, EPOLL_CTL_DEL, connection->fd, NULL);
    close(connection->fd);
    connection->fd = -1;
    while (!STAILQ_EMPTY(&connection->outgoing))
        drop_first_outgoing(connection);
    gateway->namenode_has_gone |= connection == gateway->namenode;
}

/* Moves what it can of a frame's header or, once that is known, of the whole. True if that is done.
 */
static bool move_frame(struct connection *connection, struct frame *frame, bool sending)
{
    struct iovec parts[] = {
        {&frame->header, sizeof frame->header},
        {frame->fields.data, frame->fields.size},
        {(void *)parcel_bytes(frame->data).data, parcel_bytes(frame->data).size}};
    size_t size = parts[0].iov_len + parts[1].iov_len + parts[2].iov_len, first = 0;
    size_t skipped = frame->moved;
    if (skipped == size)
        return true;
    while (first + 1 < COUNT_OF(parts) && skipped >= parts[first].iov_len)
        skipped -= parts[first++].iov_len;
    parts[first].iov_base = (char *)parts[first].iov_base + skipped;
    parts[first].iov_len -= skipped;
    struct msghdr message = {.msg_iov = parts + first, .msg_iovlen = COUNT_OF(parts) - first};
    ssize_t moved = sending ? sendmsg(connection->fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL)
                            : recvmsg(connection->fd, &message, MSG_DONTWAIT);
    if (moved > 0)
        return (frame->moved += (size_t)moved) == size;
    if (!moved || (errno != EAGAIN && errno != EINTR))
        end_connection(connection);
    return false;
}

static void flush(struct connection *connection)
{
    while (!STAILQ_EMPTY(&connection->outgoing) &&
           move_frame(connection, STAILQ_FIRST(&connection->outgoing), true))
        drop_first_outgoing(connection);
    bool is_congested = !STAILQ_EMPTY(&connection->outgoing);
    struct epoll_event event = {EPOLLIN | (is_congested ? EPOLLOUT : 0), {.ptr = connection}};
    if (connection->fd >= 0 && is_congested != connection->is_congested)
        epoll_ctl(connection->gateway->epoll, EPOLL_CTL_MOD, connection->fd, &event);
    connection->is_congested = is_congested;
}

static void send_frame(struct connection *connection, struct store_header header, faro_bytes fields,
                       struct parcel *data)
{
    if (connection->fd < 0)
        return;
    struct frame *frame = calloc(1, sizeof *frame);
    if (frame) {
        header.version = STORE_PROTOCOL_VERSION;
        header.fields_size = fields.size;
        header.data_size = parcel_bytes(data).size;
        *frame = (struct frame){.header = header, .data = parcel_hold(data)};
        buffer_append(&frame->fields, fields.data, fields.size);
        STAILQ_INSERT_TAIL(&connection->outgoing, frame, link);
    }
    if (!frame || frame->fields.failed)
        end_connection(connection);
    else if (!connection->is_congested)
        flush(connection);
}

static void on_reply(void *context, faro_bytes fields, struct parcel *data)
{
    struct open_request *request = context;
    request->connection->open_requests--;
    send_frame(request->connection,
               (struct store_header){.ticket = request->ticket, .is_reply = true}, fields, data);
    free(request);
}

static void pass_on_request(struct connection *connection, const struct frame *frame)
{
    struct gateway *gateway = connection->gateway;
    struct open_request *request = malloc(sizeof *request);
    if (!request) {
        end_connection(connection);
        return;
    }
    *request = (struct open_request){connection, frame->header.ticket};
    connection->open_requests++;
    connection->has_reserved |=
        wire_get(&(struct wire){buffer_bytes(&frame->fields), false}) == STORE_RESERVE;
    int rank = frame->header.rank == STORE_NAMENODE  ? gateway->namenode_rank
               : frame->header.rank == STORE_GATEWAY ? gateway->router->world->rank
                                                     : frame->header.rank;
    router_call(gateway->router, rank, connection->port, &frame->fields, frame->data, on_reply,
                request);
}

/* The namenode answers nearly in order, so the search is short. */
static void pass_on_answer(struct gateway *gateway, const struct frame *frame)
{
    struct message *request = STAILQ_FIRST(&gateway->asked);
    while (request && (uintptr_t)request != frame->header.ticket)
        request = STAILQ_NEXT(request, link);
    if (!request)
        return;
    STAILQ_REMOVE(&gateway->asked, request, message, link);
    router_reply(gateway->router, request, &frame->fields, frame->data);
}

void gateway_ask_namenode(struct gateway *gateway, struct message *request)
{
    struct store_header header = {
        .ticket = (uintptr_t)request, .rank = request->rank, .port = request->port};
    STAILQ_INSERT_TAIL(&gateway->asked, request, link);
    send_frame(gateway->namenode, header, buffer_bytes(&request->fields), NULL);
}

static bool make_room_for_rest(struct connection *connection)
{
    struct frame *frame = &connection->incoming;
    const struct store_header *header = &frame->header;
    if (header->version == STORE_PROTOCOL_VERSION && header->fields_size &&
        MAX(header->fields_size, header->data_size) <= STORE_MAX_FRAME_PART &&
        buffer_extend(&frame->fields, header->fields_size) &&
        (!header->data_size ||
         (frame->data = parcel_create(connection->gateway->router, header->data_size))))
        return true;
    end_connection(connection);
    return false;
}

static bool receive_frame(struct connection *connection)
{
    struct frame *frame = &connection->incoming;
    if (connection->fd < 0 ||
        (!frame->fields.size &&
         !(move_frame(connection, frame, false) && make_room_for_rest(connection))) ||
        !move_frame(connection, frame, false))
        return false;
    if (!frame->header.is_reply)
        pass_on_request(connection, frame);
    else if (connection == connection->gateway->namenode)
        pass_on_answer(connection->gateway, frame);
    clear_frame(connection->gateway->router, frame);
    return true;
}

static void on_ready(struct watched *watched)
{
    struct connection *connection = (struct connection *)watched;
    flush(connection);
    for (int frames = 0; frames < FRAMES_PER_TURN && receive_frame(connection);)
        frames++;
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
    *connection =
        (struct connection){.watched = {on_ready},
                            .gateway = gateway,
                            .fd = fd,
                            .port = kind == CLIENT_EXTERNAL ? port | EXTERNAL_PORT : port};
    STAILQ_INIT(&connection->outgoing);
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
        if (connection->fd >= 0 || connection->open_requests || connection == gateway->namenode)
            continue;
        if (connection->has_reserved) {
            struct buffer notice = store_request(STORE_CLIENT_GONE);
            router_call(gateway->router, gateway->namenode_rank, connection->port, &notice, NULL,
                        NULL, NULL);
            buffer_free(&notice);
        }
        LIST_REMOVE(connection, link);
        clear_frame(gateway->router, &connection->incoming);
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
