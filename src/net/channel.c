#include "net/channel.h"

#include <assert.h>
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

/* The body's size, shifted, with the type in the low byte. */
#define HEADER_SIZE sizeof((struct channel *)NULL)->header

static void release(struct channel *channel, void *owner)
{
    if (channel->release_attachment)
        channel->release_attachment(channel, owner);
}

void channel_close(struct channel *channel)
{
    if (channel->fd >= 0)
        close(channel->fd);
    for (size_t i = channel->sent_attachments; i < channel->attachments.count; i++)
        release(channel, channel->attachments.items[i].owner);
    ARRAY_FREE(&channel->attachments);
    buffer_free(&channel->incoming);
    buffer_free(&channel->outgoing);
    *channel = (struct channel){.fd = -1};
}

/* ---- Sending ---- */

static void queue_header(struct channel *channel, unsigned type, uint64_t size)
{
    char header[HEADER_SIZE];
    store64(header, size << 8 | type);
    buffer_append(&channel->outgoing, header, sizeof header);
}

void channel_attach(struct channel *channel, faro_bytes data, void *owner)
{
    assert(data.size);
    queue_header(channel, CHANNEL_ATTACHMENT, data.size);
    if (ARRAY_PUSH(&channel->attachments, (struct attachment){channel->outgoing.size, data, owner}))
        return;
    channel->outgoing.failed = true;
    release(channel, owner);
}

int channel_send(struct channel *channel, unsigned type, const struct buffer *body)
{
    assert(type < CHANNEL_ATTACHMENT);
    queue_header(channel, type, body->size);
    buffer_append(&channel->outgoing, body->data, body->size);
    channel->outgoing.failed |= body->failed;
    return channel_flush(channel);
}

/* One call takes the next attachment along with what lies before and after it. */
static int send_some(struct channel *channel)
{
    const struct buffer *outgoing = &channel->outgoing;
    size_t left = channel->attachments.count - channel->sent_attachments;
    struct attachment none = {.position = outgoing->size};
    struct attachment *next = left ? &channel->attachments.items[channel->sent_attachments] : &none;
    size_t end = left > 1 ? next[1].position : outgoing->size;
    assert(channel->sent <= next->position && next->position <= end);
    struct iovec parts[] = {{outgoing->data + channel->sent, next->position - channel->sent},
                            {(void *)next->unsent.data, next->unsent.size},
                            {outgoing->data + next->position, end - next->position}};
    ssize_t put = sendmsg(channel->fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 3},
                          MSG_NOSIGNAL | (channel->never_waits ? MSG_DONTWAIT : 0));
    if (put < 0)
        return -1;
    size_t attached = MIN((size_t)put - MIN((size_t)put, parts[0].iov_len), next->unsent.size);
    channel->sent += (size_t)put - attached;
    if (left) {
        next->unsent = bytes_of(next->unsent.data + attached, next->unsent.size - attached);
        if (!next->unsent.size) {
            channel->sent_attachments++;
            release(channel, next->owner);
        }
    }
    return 0;
}

int channel_flush(struct channel *channel)
{
    if (channel->outgoing.failed)
        return -1;
    while (channel->sent < channel->outgoing.size)
        if (send_some(channel) && errno != EINTR)
            return errno == EAGAIN ? 0 : -1;
    assert(channel->sent_attachments == channel->attachments.count);
    buffer_truncate(&channel->outgoing, 0);
    channel->sent = channel->sent_attachments = channel->attachments.count = 0;
    return 0;
}

/* ---- Receiving ---- */

/* Fills `to` with the bytes of the frame from `start` to `end`. Returns as channel_receive does. */
static int receive_part(struct channel *channel, char *to, size_t start, size_t end)
{
    while (channel->received < end) {
        ssize_t got = recv(channel->fd, to + (channel->received - start), end - channel->received,
                           channel->never_waits ? MSG_DONTWAIT : 0);
        if (got > 0)
            channel->received += (size_t)got;
        else if (!got || errno != EINTR)
            return got && errno == EAGAIN ? 0 : -1;
    }
    return 1;
}

static char *place_body(struct channel *channel, unsigned type, size_t size)
{
    if (channel->limit && size > channel->limit) {
        errno = EMSGSIZE;
        return NULL;
    }
    if (type != CHANNEL_ATTACHMENT) {
        buffer_truncate(&channel->incoming, 0);
        return buffer_extend(&channel->incoming, size);
    }
    errno = EPROTO;
    return channel->place_attachment ? channel->place_attachment(channel, size) : NULL;
}

int channel_receive(struct channel *channel, unsigned *type, struct wire *body)
{
    do {
        int status = receive_part(channel, channel->header, 0, HEADER_SIZE);
        if (status <= 0)
            return status;
        size_t size = load64(channel->header) >> 8;
        *type = load64(channel->header) & 0xff;
        if (!channel->body && !(channel->body = place_body(channel, *type, size)))
            return -1;
        if ((status = receive_part(channel, channel->body, HEADER_SIZE, HEADER_SIZE + size)) <= 0)
            return status;
        channel->body = NULL;
        channel->received = 0;
    } while (*type == CHANNEL_ATTACHMENT);
    *body = (struct wire){buffer_bytes(&channel->incoming), false};
    return 1;
}
