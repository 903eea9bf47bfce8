#include "store/client/client.h"

#include "base/clock.h"
#include "base/hash.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

/* A leader that speaks another version takes every connection, and ends it at the first request. */
#define MAX_BREAKS 1000

void store_frame_free(struct store_frame *frame)
{
    buffer_free(&frame->fields);
    buffer_free(&frame->data);
}

int store_defaults_read(struct store_defaults *defaults, const struct params *params,
                        struct error *error)
{
    *defaults = (struct store_defaults){STORE_DEFAULT_REPLICATION, STORE_DEFAULT_BLOCK_SIZE};
    if (params_get_count(params, PARAM_REPLICATION, &defaults->replication, error) ||
        params_get_size(params, PARAM_OLD_STORE_BLOCK_SIZE, &defaults->block_size, error) ||
        params_get_size(params, PARAM_STORE_BLOCK_SIZE, &defaults->block_size, error))
        return -1;
    if (!defaults->replication || defaults->replication > STORE_MAX_REPLICATION)
        return error_permanent(error, "dfs.replication must be from 1 to %d, not %" PRIu64,
                               STORE_MAX_REPLICATION, defaults->replication);
    if (defaults->block_size < STORE_MIN_BLOCK_SIZE || defaults->block_size > STORE_MAX_BLOCK_SIZE)
        return error_permanent(error, "dfs.blocksize must be from %d bytes to %s, not %" PRIu64,
                               STORE_MIN_BLOCK_SIZE, format_size(STORE_MAX_BLOCK_SIZE).text,
                               defaults->block_size);
    return 0;
}

void store_client_close(struct store_client *client)
{
    channel_close(&client->channel);
    buffer_free(&client->arriving_data);
    for (size_t i = 0; i < client->arrived.count; i++)
        store_frame_free(&client->arrived.items[i]);
    ARRAY_FREE(&client->arrived);
}

uint64_t store_random(void)
{
    uint64_t number = 0;
    while (TEMP_FAILURE_RETRY(getrandom(&number, sizeof number, 0)) > 0 && !number)
        continue;
    return number ? number : hash_words((uint64_t)clock_now(), (uint64_t)getpid()) | 1;
}

/* ---- Frames ---- */

/* Whatever was in flight has no answer now. */
static void break_connection(struct store_client *client)
{
    channel_close(&client->channel);
    buffer_free(&client->arriving_data);
    client->channel.fd = client->reconnect ? client->reconnect(client->context) : -1;
    client->last_broken_ticket = client->last_ticket;
}

/* Nothing is left unsent, so the data is the caller's again. */
static void send_frame(struct store_client *client, struct store_header header,
                       const struct buffer *fields, faro_bytes data)
{
    struct channel *channel = &client->channel;
    channel->never_waits = client->wait;
    if (data.size)
        channel_attach(channel, data, NULL);
    bool failed = fields->failed || store_message_send(channel, header, buffer_bytes(fields));
    while (!failed && channel_has_unsent(channel))
        failed = !client->wait || !client->wait(client->context, POLLOUT) || channel_flush(channel);
    if (failed)
        break_connection(client);
}

static char *place_data(struct channel *channel, size_t size)
{
    return buffer_extend(&((struct store_client *)channel)->arriving_data, size);
}

static bool receive_frame(struct store_client *client)
{
    struct store_frame frame = {0};
    int status;
    client->channel.never_waits = client->wait;
    client->channel.place_attachment = place_data;
    while (!(status = store_message_receive(&client->channel, &frame.header, &frame.fields)) &&
           client->wait && client->wait(client->context, POLLIN))
        continue;
    frame.data = client->arriving_data;
    client->arriving_data = (struct buffer){0};
    frame.rest = (struct wire){buffer_bytes(&frame.fields), false};
    if (status > 0 && ARRAY_PUSH(&client->arrived, frame))
        return true;
    store_frame_free(&frame);
    break_connection(client);
    return false;
}

static struct store_frame take_arrived(struct store_client *client, size_t index)
{
    struct store_frame *items = client->arrived.items, frame = items[index];
    memmove(items + index, items + index + 1, (--client->arrived.count - index) * sizeof *items);
    return frame;
}

uint64_t store_send(struct store_client *client, int rank, const struct buffer *request,
                    faro_bytes data)
{
    uint64_t ticket = ++client->last_ticket;
    send_frame(client, (struct store_header){.ticket = ticket, .rank = rank}, request, data);
    return ticket;
}

int store_check_reply(struct store_frame *reply, struct error *error)
{
    int code = (int)wire_get(&reply->rest);
    if (!code)
        return 0;
    const char *cause = wire_get_string(&reply->rest);
    error_set(error, "%s", *cause ? cause : strerror(code));
    error->permanent =
        code == EROFS || code == EMEDIUMTYPE || code == STORE_IS_ABSENT || code == STORE_IS_STALE;
    errno = code;
    return -1;
}

int store_await(struct store_client *client, uint64_t ticket, struct store_frame *reply,
                struct error *error)
{
    size_t index = 0;
    for (;; index++) {
        if (index == client->arrived.count &&
            (ticket <= client->last_broken_ticket || !receive_frame(client))) {
            error_set(error, "the connection to the store has broken");
            errno = STORE_CONNECTION_BROKE;
            return -1;
        }
        const struct store_header *header = &client->arrived.items[index].header;
        if (header->is_reply && header->ticket == ticket)
            break;
    }
    struct store_frame frame = take_arrived(client, index);
    int status = store_check_reply(&frame, error), cause = errno;
    if (status || !reply)
        store_frame_free(&frame);
    else
        *reply = frame;
    errno = cause;
    return status;
}

uint64_t store_await_any(struct store_client *client, uint64_t oldest_ticket)
{
    bool has_one = client->arrived.count ||
                   (oldest_ticket > client->last_broken_ticket && receive_frame(client));
    return has_one ? client->arrived.items->header.ticket : oldest_ticket;
}

int store_call(struct store_client *client, int rank, struct buffer *request,
               struct store_frame *reply, struct error *error)
{
    int status, breaks = 0;
    do {
        errno = ENOMEM;
        status =
            request->failed
                ? error_no_memory(error)
                : store_await(client, store_send(client, rank, request, FARO_EMPTY), reply, error);
    } while (status && client->channel.fd >= 0 &&
             ((errno == STORE_CONNECTION_BROKE && ++breaks < MAX_BREAKS) ||
              (errno == STORE_RANK_IS_LOST && rank == STORE_NAMENODE)));
    int cause = errno;
    buffer_free(request);
    errno = cause;
    return status;
}

int store_receive(struct store_client *client, int64_t patience, struct store_frame *frame)
{
    if (!client->arrived.count) {
        struct pollfd watched = {client->channel.fd, POLLIN, 0};
        struct timespec span = clock_span(MAX(patience, 0));
        if (client->channel.fd >= 0 && ppoll(&watched, 1, &span, NULL) <= 0)
            return 0;
        if (!receive_frame(client))
            return -1;
    }
    *frame = take_arrived(client, 0);
    return 1;
}

void store_answer(struct store_client *client, const struct store_frame *request,
                  const struct buffer *reply, faro_bytes data)
{
    send_frame(client, (struct store_header){.ticket = request->header.ticket, .is_reply = true},
               reply, data);
}

/* ---- Questions ---- */

const char *store_bare_path(const char *path)
{
    return path + vfs_prefix_length(path);
}

int store_fail(struct error *error, const char *verb, const char *path)
{
    int cause = errno;
    error_prefix(error, "cannot %s %s", verb, path);
    errno = cause;
    return -1;
}

static int garbled(struct error *error)
{
    errno = EPROTO;
    return error_system(error, "cannot understand the store's reply");
}

int store_read_namespace(struct store_client *client, enum store_operation operation,
                         const char *path, uint64_t offset, struct store_frame *reply,
                         struct error *error)
{
    struct buffer request = store_request(operation);
    wire_put(&request, client->allows_stale);
    wire_put_string(&request, store_bare_path(path));
    wire_put(&request, offset);
    if (store_call(client, STORE_NAMENODE, &request, reply, error))
        return -1;
    const char *warning = wire_get_string(&reply->rest);
    if (*warning && !client->has_read_stale && client->warn)
        client->warn(warning);
    client->has_read_stale |= *warning != '\0';
    return 0;
}

void store_layout_free(struct store_layout *layout)
{
    for (size_t i = 0; i < layout->blocks.count; i++)
        ARRAY_FREE(&layout->blocks.items[i].replicas);
    ARRAY_FREE(&layout->blocks);
    store_frame_free(&layout->frame);
}

int store_locate(struct store_client *client, const char *path, uint64_t offset,
                 struct store_layout *layout, struct error *error)
{
    store_layout_free(layout);
    if (store_read_namespace(client, STORE_LOCATE, path, offset, &layout->frame, error))
        return -1;
    struct wire *reply = &layout->frame.rest;
    store_status_decode(&layout->status, reply);
    while (reply->rest.size && !reply->failed) {
        struct store_block block;
        store_block_decode(&block, reply);
        if (!ARRAY_PUSH(&layout->blocks, block)) {
            ARRAY_FREE(&block.replicas);
            return error_no_memory(error);
        }
    }
    return reply->failed ? garbled(error) : 0;
}

int store_ask_overview(struct store_client *client, struct store_overview *overview,
                       struct store_frame *frame, struct error *error)
{
    struct buffer request = store_request(STORE_OVERVIEW);
    if (store_call(client, STORE_NAMENODE, &request, frame, error))
        return -1;
    store_overview_decode(overview, &frame->rest);
    if (!frame->rest.failed)
        return 0;
    ARRAY_FREE(&overview->volumes);
    store_frame_free(frame);
    return garbled(error);
}

/* A process has one user, and the name may have to be asked of a server. */
static struct vfs_status user;

static void name_user(void)
{
    user = (struct vfs_status){.owner_id = geteuid(), .group_id = getegid()};
    vfs_name_owners(&user);
}

const char *store_user(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, name_user);
    return user.owner;
}

void store_stamp_edit(struct store_edit *edit)
{
    edit->token = store_random();
    edit->time_ns = clock_read(CLOCK_REALTIME) * 1000;
    if (edit->type == EDIT_MAKE_DIRECTORY || edit->type == EDIT_CREATE)
        edit->owner = store_user();
}

int store_submit_edit(struct store_client *client, struct store_edit edit, struct error *error)
{
    store_stamp_edit(&edit);
    struct buffer request = store_request(STORE_EDIT);
    store_edit_encode(&edit, &request);
    wire_put(&request, 0);
    wire_put(&request, false);
    return store_call(client, STORE_NAMENODE, &request, NULL, error);
}

void store_report_bad(struct store_client *client, uint64_t block,
                      const struct store_replica *replica, const char *cause)
{
    struct error ignored;
    struct buffer request = store_request(STORE_REPORT_BAD);
    wire_put(&request, block);
    wire_put(&request, (uint64_t)replica->rank);
    wire_put_string(&request, replica->volume);
    wire_put_string(&request, cause);
    store_call(client, STORE_NAMENODE, &request, NULL, &ignored);
}
