#include "executor/channel.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

/* The body's size, shifted, with the type in the low byte. */
#define HEADER_SIZE 8
#define READ_SIZE (64 * KIB)

void channel_close(struct channel *channel)
{
    if (channel->fd >= 0)
        close(channel->fd);
    buffer_free(&channel->incoming);
    buffer_free(&channel->outgoing);
    *channel = (struct channel){.fd = -1};
}

int channel_send(struct channel *channel, unsigned type, const struct buffer *body)
{
    char header[HEADER_SIZE];
    store64(header, (uint64_t)body->size << 8 | type);
    buffer_append(&channel->outgoing, header, sizeof header);
    buffer_append(&channel->outgoing, body->data, body->size);
    channel->outgoing.failed |= body->failed;
    return channel_flush(channel);
}

int channel_flush(struct channel *channel)
{
    struct buffer *outgoing = &channel->outgoing;
    if (outgoing->failed)
        return -1;
    while (channel->sent < outgoing->size) {
        ssize_t put = send(channel->fd, outgoing->data + channel->sent,
                           outgoing->size - channel->sent, MSG_NOSIGNAL);
        if (put >= 0)
            channel->sent += (size_t)put;
        else if (errno != EINTR)
            return errno == EAGAIN ? 0 : -1;
    }
    buffer_truncate(outgoing, 0);
    channel->sent = 0;
    return 0;
}

int channel_receive(struct channel *channel, unsigned *type, struct wire *body)
{
    struct buffer *incoming = &channel->incoming;
    buffer_drop_front(incoming, channel->taken);
    channel->taken = 0;
    while (incoming->size < HEADER_SIZE ||
           incoming->size - HEADER_SIZE < load64(incoming->data) >> 8) {
        size_t before = incoming->size;
        if (channel->limit && before >= HEADER_SIZE &&
            load64(incoming->data) >> 8 > channel->limit) {
            errno = EMSGSIZE;
            return -1;
        }
        char *room = buffer_extend(incoming, READ_SIZE);
        if (!room)
            return -1;
        ssize_t got = read(channel->fd, room, READ_SIZE);
        buffer_truncate(incoming, before + (size_t)MAX(got, 0));
        if (got == 0 || (got < 0 && errno != EINTR))
            return got < 0 && errno == EAGAIN ? 0 : -1;
    }
    uint64_t header = load64(incoming->data);
    *type = header & 0xff;
    *body = (struct wire){{incoming->data + HEADER_SIZE, header >> 8}, false};
    channel->taken = HEADER_SIZE + body->rest.size;
    return 1;
}
