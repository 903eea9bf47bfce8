/* Messages between ranks, over MPI calls that never block.
 *
 * Between two ranks there is at most one request in flight each way, and its reply is sent at once.
 * More than that, queued to a dead or stopped rank, stalls Open MPI's traffic to the living. A
 * request carries the posted messages that are waiting and at most one question; the reply is the
 * answer, or empty. An answer may come in parts, of which only a few are with MPI at a time.
 * Several modules of a rank share the links, each under a topic of its own. Their
 * handlers run inside links_poll, and may do anything but poll. */
#ifndef FARO_NET_LINKS_H
#define FARO_NET_LINKS_H

#include "base/buffer.h"
#include "net/world.h"

/* The bytes must stay put until *in_flight, if there is one, is cleared. An empty answer means "not
 * yet". Towards a dead rank the flag is never cleared, because MPI may still read the bytes. */
struct answer {
    faro_bytes bytes;
    bool *in_flight;
    /* Only for links_ask_for_parts, and without `in_flight`: the parts that follow `bytes`. None is
     * empty. The list is copied. */
    const faro_bytes *more;
    size_t more_count;
};

/* Whoever listens to a topic. It needs only the handlers for what can come. */
struct link_listener {
    uint64_t topic;
    void *context;
    void (*on_message)(void *context, int peer, faro_bytes message);
    struct answer (*on_question)(void *context, int peer, faro_bytes question);
    void (*on_answer)(void *context, int peer, size_t size);
    /* The peer, in its term, has abandoned this rank. */
    void (*on_shunned)(void *context, int peer, uint32_t term);
};

struct links;

/* The world must outlive the links. `now` is read for timers. NULL if memory ran out. */
struct links *links_create(const struct world *world, const int64_t *now);
void links_destroy(struct links *links);

/* Where a topic has no listener, its messages are dropped and its questions get "not yet". The
 * listener is borrowed until it is ignored and all its questions are answered or abandoned. */
void links_listen(struct links *links, const struct link_listener *listener);
void links_ignore(struct links *links, const struct link_listener *listener);

/* Copies the message. Messages to one rank, which may be this one, arrive in order. */
void links_post(struct links *links, uint64_t topic, int peer, const struct buffer *message);
/* Questions to one rank, which is not this one, take turns. `room` is MPI's until on_answer; if the
 * peer is abandoned first, for ever. */
void links_ask(struct links *links, const struct link_listener *asker, int peer,
               const struct buffer *question, void *room, size_t capacity);
/* The same, for an answer that is empty or else fills the room, one part after another. So bytes
 * that lie apart need neither be copied together, nor a round trip each. */
void links_ask_for_parts(struct links *links, const struct link_listener *asker, int peer,
                         const struct buffer *question, void *room, size_t size);

/* Returns 1 if anything happened, 0 if not, or -1 if memory has run out. */
int links_poll(struct links *links);

/* Gives a rank up for good. If it speaks again it is told so, once, with this term. */
void links_abandon(struct links *links, int peer, uint32_t term);
bool links_is_abandoned(const struct links *links, int peer);
/* It has spoken since, and been told. */
bool links_has_shunned(const struct links *links, int peer);

/* MPI has reported that it cannot reach the peer. */
bool links_is_broken(const struct links *links, int peer);
int64_t links_heard_at(const struct links *links, int peer);
/* How long the request in flight to the peer has gone unanswered; 0 if there is none. */
int64_t links_waiting_for(const struct links *links, int peer);
/* Nothing is queued for the peer, or awaits its reply. */
bool links_is_idle(const struct links *links, int peer);
bool links_are_idle(const struct links *links);
/* Nor is a reply still on its way out, so MPI has nothing of theirs. */
bool links_are_drained(const struct links *links);

#endif
