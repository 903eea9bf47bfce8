/* Messages over a local stream socket: between a rank and its executors, and from the clients of a
 * server or of the store. On a blocking socket the calls wait; otherwise they do what they can.
 *
 * A frame is eight bytes that give its type and size, and then its body. A message is one frame,
 * whose body is copied on the way. Bulk data may be attached to it, as a frame that goes before it.
 * That is never copied: it is sent from where it lies, and read to where the receiver wants it. */
#ifndef FARO_NET_CHANNEL_H
#define FARO_NET_CHANNEL_H

#include "base/wire.h"

/* The types of messages are their users' choice, and are below this. */
#define CHANNEL_ATTACHMENT 255

/* Owns the descriptor. Its holder sets the first group of fields, and zeroes the rest. */
struct channel {
    int fd;
    bool never_waits; /* even on a blocking socket */
    uint64_t limit;   /* a longer frame is refused with errno EMSGSIZE; 0 for none */
    /* Optional: gives room for the next message's attachment, or NULL to fail. */
    char *(*place_attachment)(struct channel *channel, size_t size);
    /* Optional: called once for each attachment, when it has been sent or never will be. */
    void (*release_attachment)(struct channel *channel, void *owner);

    char header[8];
    char *body;             /* where that of the frame goes, once its header is in */
    size_t received;        /* of the frame */
    struct buffer incoming; /* the latest message's body; the holder may move it out */

    struct buffer outgoing; /* all that is queued, but for the attachments' bytes */
    ARRAY(struct attachment {
        size_t position; /* in `outgoing` */
        faro_bytes unsent;
        void *owner;
    })
    attachments;
    size_t sent, sent_attachments;
};

/* Leaves it zeroed, with no descriptor. */
void channel_close(struct channel *channel);

/* Attaches one byte or more to the next message. They stay put until they are released. */
void channel_attach(struct channel *channel, faro_bytes data, void *owner);

/* These return -1 once the other end is gone or memory has run out. */
int channel_send(struct channel *channel, unsigned type, const struct buffer *body);
int channel_flush(struct channel *channel);
/* 1 with a message, which is valid until the next call, or 0 if none is complete yet. It reads no
 * further than that message, so the socket stays readable if there are more. */
int channel_receive(struct channel *channel, unsigned *type, struct wire *body);

static inline bool channel_has_unsent(const struct channel *channel)
{
    return channel->outgoing.size;
}

#endif
