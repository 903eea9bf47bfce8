#include "net/links.h"

#include "base/wire.h"
#include "net/watchdog.h"

#include <assert.h>
#include <mpi.h>
#if OMPI_MAJOR_VERSION >= 5
#include <mpi-ext.h>
#endif

enum { TAG_REQUEST = 1, TAG_REPLY };
enum { FRAME_REQUEST, FRAME_SHUN };

/* Posted messages form a stream, and a frame carries at most this much of it. */
#define FRAME_STREAM_MAX (256 * KIB)
#define PROBES_PER_POLL 256
#define LARGE_ANSWER (64 * KIB)
/* Enough for the peer to go on copying while this rank does, and far from what stalls Open MPI. */
#define PARTS_IN_FLIGHT 4

struct question {
    const struct link_listener *asker;
    struct buffer text;
    void *room;
    size_t capacity;
    bool in_parts;
};

struct link {
    struct buffer outgoing, incoming; /* streams of messages, each behind its topic and size */
    ARRAY(struct question) questions;
    struct question asked;   /* the one in flight, without its text; or without an asker */
    size_t answered;         /* bytes of its answer */
    ARRAY(faro_bytes) parts; /* of the latest answer to the peer, after the first */
    size_t parts_sent;
    int replies_in_flight;
    bool awaits_reply, queued;
    bool abandoned, broken, shunned;
    uint32_t abandoned_in;
    int64_t heard_at, sent_at;
};

/* A large answer that MPI has not yet been given the room for. */
struct awaited {
    int peer;
    void *room;
    size_t capacity;
};

struct operation {
    enum { SEND_FRAME, RECEIVE_REPLY, RECEIVE_FRAME, SEND_REPLY } kind;
    int peer;
    char *frame; /* owned */
    bool *in_flight;
};

struct links {
    const struct world *world;
    ARRAY(const struct link_listener *) listeners;
    const int64_t *now;
    struct link *to;
    ARRAY(int) sendable; /* peers with something to send and no request in flight */
    ARRAY(struct awaited) awaited;
    ARRAY(MPI_Request) requests;
    ARRAY(struct operation) operations; /* one for each request */
    bool out_of_memory;
};

struct links *links_create(const struct world *world, const int64_t *now)
{
    struct links *links = calloc(1, sizeof *links);
    struct link *to = calloc((size_t)world->size, sizeof *to);
    if (!links || !to) {
        free(links);
        free(to);
        return NULL;
    }
    *links = (struct links){.world = world, .now = now, .to = to};
    for (int peer = 0; peer < world->size; peer++)
        to[peer].heard_at = *now;
    return links;
}

static void drop_questions(struct link *link)
{
    for (size_t i = 0; i < link->questions.count; i++)
        buffer_free(&link->questions.items[i].text);
    ARRAY_FREE(&link->questions);
}

void links_destroy(struct links *links)
{
    if (!links)
        return;
    for (int peer = 0; peer < links->world->size; peer++) {
        buffer_free(&links->to[peer].outgoing);
        buffer_free(&links->to[peer].incoming);
        drop_questions(&links->to[peer]);
        ARRAY_FREE(&links->to[peer].parts);
    }
    ARRAY_FREE(&links->listeners);
    ARRAY_FREE(&links->sendable);
    ARRAY_FREE(&links->awaited);
    ARRAY_FREE(&links->requests);
    ARRAY_FREE(&links->operations);
    free(links->to);
    free(links);
}

void links_listen(struct links *links, const struct link_listener *listener)
{
    /* NOLINTNEXTLINE(bugprone-sizeof-expression) */
    links->out_of_memory |= !ARRAY_PUSH(&links->listeners, listener);
}

void links_ignore(struct links *links, const struct link_listener *listener)
{
    for (size_t i = links->listeners.count; i-- > 0;)
        if (links->listeners.items[i] == listener)
            links->listeners.items[i] = links->listeners.items[--links->listeners.count];
}

static const struct link_listener *find_listener(const struct links *links, uint64_t topic)
{
    for (size_t i = 0; i < links->listeners.count; i++)
        if (links->listeners.items[i]->topic == topic)
            return links->listeners.items[i];
    return NULL;
}

static void queue_if_sendable(struct links *links, int peer)
{
    struct link *link = &links->to[peer];
    if (link->queued || link->awaits_reply || (!link->outgoing.size && !link->questions.count))
        return;
    link->queued = true;
    links->out_of_memory |= !ARRAY_PUSH(&links->sendable, peer);
}

void links_post(struct links *links, uint64_t topic, int peer, const struct buffer *message)
{
    struct link *link = &links->to[peer];
    if (link->abandoned)
        return;
    wire_put(&link->outgoing, topic);
    wire_put_bytes(&link->outgoing, buffer_bytes(message));
    links->out_of_memory |= message->failed || link->outgoing.failed;
    queue_if_sendable(links, peer);
}

static void queue_question(struct links *links, int peer, const struct buffer *question,
                           struct question asked)
{
    assert(peer != links->world->rank && asked.capacity <= INT32_MAX);
    wire_put(&asked.text, asked.asker->topic);
    buffer_append(&asked.text, question->data, question->size);
    if (question->failed || asked.text.failed || !ARRAY_PUSH(&links->to[peer].questions, asked)) {
        links->out_of_memory = true;
        buffer_free(&asked.text);
    }
    queue_if_sendable(links, peer);
}

void links_ask(struct links *links, const struct link_listener *asker, int peer,
               const struct buffer *question, void *room, size_t capacity)
{
    queue_question(links, peer, question, (struct question){asker, {0}, room, capacity, false});
}

void links_ask_for_parts(struct links *links, const struct link_listener *asker, int peer,
                         const struct buffer *question, void *room, size_t size)
{
    queue_question(links, peer, question, (struct question){asker, {0}, room, size, true});
}

/* Takes the result of the MPI call that began the operation. */
static void track(struct links *links, int result, MPI_Request request, struct operation operation)
{
    if (result != MPI_SUCCESS)
        links->to[operation.peer].broken = true;
    else if (!ARRAY_PUSH(&links->operations, operation) ||
             !ARRAY_PUSH(&links->requests, request)) /* NOLINT(bugprone-sizeof-expression) */
        links->out_of_memory = true;
}

static void start_send(struct links *links, faro_bytes bytes, int tag, struct operation operation)
{
    assert(bytes.size <= INT32_MAX);
    MPI_Request request = MPI_REQUEST_NULL;
    world_count_sent(links->world, operation.peer, bytes.size);
    watchdog_enter();
    int result = MPI_Isend(bytes.data, (int)bytes.size, MPI_BYTE, operation.peer, tag,
                           links->world->messages, &request);
    watchdog_leave();
    track(links, result, request, operation);
}

/* Takes the frame's memory. */
static void send_frame(struct links *links, int peer, struct buffer frame)
{
    if (frame.failed) {
        links->out_of_memory = true;
        buffer_free(&frame);
        return;
    }
    start_send(links, buffer_bytes(&frame), TAG_REQUEST,
               (struct operation){SEND_FRAME, peer, frame.data, NULL});
}

static void receive_reply(struct links *links, struct awaited reply)
{
    MPI_Request request = MPI_REQUEST_NULL;
    watchdog_enter();
    int result = MPI_Irecv(reply.room, (int)reply.capacity, MPI_BYTE, reply.peer, TAG_REPLY,
                           links->world->messages, &request);
    watchdog_leave();
    track(links, result, request, (struct operation){RECEIVE_REPLY, reply.peer, NULL, NULL});
}

static void await_reply(struct links *links, struct awaited reply)
{
    if (reply.capacity < LARGE_ANSWER || !ARRAY_PUSH(&links->awaited, reply))
        receive_reply(links, reply);
}

static void send_request(struct links *links, int peer)
{
    struct link *link = &links->to[peer];
    /* One request is in flight each way. */
    assert(!link->awaits_reply && !link->abandoned);
    size_t carried = MIN(link->outgoing.size, FRAME_STREAM_MAX);
    struct buffer frame = {0};
    wire_put(&frame, FRAME_REQUEST);
    wire_put_bytes(&frame, bytes_of(link->outgoing.data, carried));
    buffer_drop_front(&link->outgoing, carried);
    struct question question = {0};
    if (link->questions.count) {
        question = link->questions.items[0];
        memmove(link->questions.items, link->questions.items + 1,
                --link->questions.count * sizeof question);
        buffer_append(&frame, question.text.data, question.text.size);
        buffer_free(&question.text);
    }
    link->asked = question;
    link->answered = 0;
    link->awaits_reply = true;
    link->sent_at = *links->now;
    await_reply(links, (struct awaited){peer, question.room, question.capacity});
    send_frame(links, peer, frame);
}

static void deliver_messages(struct links *links, int peer, faro_bytes arrived)
{
    struct link *link = &links->to[peer];
    buffer_append(&link->incoming, arrived.data, arrived.size);
    links->out_of_memory |= link->incoming.failed;
    faro_bytes rest = buffer_bytes(&link->incoming);
    while (!link->abandoned) {
        struct wire stream = {rest, false};
        const struct link_listener *listener = find_listener(links, wire_get(&stream));
        faro_bytes message = wire_get_bytes(&stream);
        if (stream.failed)
            break;
        rest = stream.rest;
        if (listener)
            listener->on_message(listener->context, peer, message);
    }
    buffer_drop_front(&link->incoming, link->incoming.size - rest.size);
}

static void deliver_own_messages(struct links *links)
{
    int self = links->world->rank;
    struct buffer posted = links->to[self].outgoing;
    links->to[self].outgoing = (struct buffer){0};
    links->to[self].heard_at = *links->now;
    deliver_messages(links, self, buffer_bytes(&posted));
    buffer_free(&posted);
}

static bool send_queued(struct links *links)
{
    bool any = links->sendable.count > 0;
    /* The list grows while this rank's own messages are handled. */
    for (size_t i = 0; i < links->sendable.count; i++) {
        int peer = links->sendable.items[i];
        links->to[peer].queued = false;
        if (peer == links->world->rank)
            deliver_own_messages(links);
        else if (!links->to[peer].abandoned && !links->to[peer].broken)
            send_request(links, peer);
    }
    links->sendable.count = 0;
    return any;
}

static void shun(struct links *links, int peer)
{
    struct link *link = &links->to[peer];
    if (link->shunned || link->broken)
        return;
    link->shunned = true;
    struct buffer frame = {0};
    wire_put(&frame, FRAME_SHUN);
    wire_put(&frame, link->abandoned_in);
    send_frame(links, peer, frame);
}

static void send_reply(struct links *links, int peer, faro_bytes bytes, bool *in_flight)
{
    links->to[peer].replies_in_flight++;
    start_send(links, bytes, TAG_REPLY, (struct operation){SEND_REPLY, peer, NULL, in_flight});
}

/* Even an abandoned peer gets them all, since it must ask again to hear that it is shunned. */
static void send_parts(struct links *links, int peer)
{
    struct link *link = &links->to[peer];
    while (link->parts_sent < link->parts.count && link->replies_in_flight < PARTS_IN_FLIGHT)
        send_reply(links, peer, link->parts.items[link->parts_sent++], NULL);
}

static void send_answer(struct links *links, int peer, struct answer answer)
{
    struct link *link = &links->to[peer];
    assert(link->parts_sent == link->parts.count && !(answer.in_flight && answer.more_count));
    link->parts.count = link->parts_sent = 0;
    for (size_t i = 0; i < answer.more_count; i++)
        links->out_of_memory |= !ARRAY_PUSH(&link->parts, answer.more[i]);
    if (answer.in_flight)
        *answer.in_flight = true;
    send_reply(links, peer, answer.bytes, answer.in_flight);
    send_parts(links, peer);
}

static void handle_frame(struct links *links, int peer, faro_bytes bytes)
{
    struct wire frame = {bytes, false};
    if (wire_get(&frame) == FRAME_SHUN) {
        uint32_t term = (uint32_t)wire_get(&frame);
        for (size_t i = 0; i < links->listeners.count; i++)
            if (links->listeners.items[i]->on_shunned)
                links->listeners.items[i]->on_shunned(links->listeners.items[i]->context, peer,
                                                      term);
        return;
    }
    deliver_messages(links, peer, wire_get_bytes(&frame));
    if (links->to[peer].abandoned) {
        shun(links, peer);
        return;
    }
    struct answer answer = {.bytes = FARO_EMPTY};
    const struct link_listener *listener =
        frame.rest.size ? find_listener(links, wire_get(&frame)) : NULL;
    if (listener)
        answer = listener->on_question(listener->context, peer, frame.rest);
    send_answer(links, peer, answer);
}

static void handle_reply(struct links *links, int peer, size_t size)
{
    struct link *link = &links->to[peer];
    assert(link->awaits_reply);
    const struct question *asked = &link->asked;
    link->answered += size;
    if (asked->in_parts && size && link->answered < asked->capacity) {
        link->sent_at = *links->now;
        await_reply(links, (struct awaited){peer, (char *)asked->room + link->answered,
                                            asked->capacity - link->answered});
        return;
    }
    link->awaits_reply = false;
    if (asked->asker && !link->abandoned)
        asked->asker->on_answer(asked->asker->context, peer, link->answered);
    queue_if_sendable(links, peer);
}

static void handle_reply_sent(struct links *links, struct operation operation)
{
    if (operation.in_flight)
        *operation.in_flight = false;
    links->to[operation.peer].replies_in_flight--;
    send_parts(links, operation.peer);
}

static void complete(struct links *links, struct operation operation, const MPI_Status *status)
{
    int size = 0;
    if (operation.kind == RECEIVE_FRAME || operation.kind == RECEIVE_REPLY) {
        MPI_Get_count(status, MPI_BYTE, &size);
        links->to[operation.peer].heard_at = *links->now;
    }
    if (operation.kind == RECEIVE_FRAME)
        handle_frame(links, operation.peer, bytes_of(operation.frame, (size_t)size));
    else if (operation.kind == RECEIVE_REPLY)
        handle_reply(links, operation.peer, (size_t)size);
    else if (operation.kind == SEND_REPLY)
        handle_reply_sent(links, operation);
    free(operation.frame);
}

/* An operation with a dead peer may stay here for ever, with its buffer.
 * There are at most a few. */
static bool complete_one(struct links *links)
{
    int index = MPI_UNDEFINED, done = 0;
    MPI_Status status;
    watchdog_enter();
    int result =
        MPI_Testany((int)links->requests.count, links->requests.items, &index, &done, &status);
    watchdog_leave();
    if (index < 0 || (size_t)index >= links->requests.count)
        return false;
    struct operation operation = links->operations.items[index];
    links->requests.items[index] = links->requests.items[--links->requests.count];
    links->operations.items[index] = links->operations.items[--links->operations.count];
    if (result == MPI_SUCCESS)
        complete(links, operation, &status);
    else
        links->to[operation.peer].broken = true;
    return true;
}

/* Until a death is acknowledged, ULFM refuses to probe for messages from just anyone. */
static void acknowledge_deaths(const struct world *world)
{
#ifdef OMPI_HAVE_MPI_EXT_FTMPI
    int acknowledged;
    MPIX_Comm_ack_failed(world->messages, INT32_MAX, &acknowledged);
#else
    (void)world;
#endif
}

static bool accept_one(struct links *links)
{
    int found = 0, size = 0;
    MPI_Message message;
    MPI_Status status;
    watchdog_enter();
    int result =
        MPI_Improbe(MPI_ANY_SOURCE, TAG_REQUEST, links->world->messages, &found, &message, &status);
    if (result != MPI_SUCCESS)
        acknowledge_deaths(links->world);
    watchdog_leave();
    if (result != MPI_SUCCESS || !found)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &size);
    char *frame = malloc((size_t)size + 1);
    if (!frame) {
        links->out_of_memory = true;
        return false;
    }
    MPI_Request request = MPI_REQUEST_NULL;
    watchdog_enter();
    result = MPI_Imrecv(frame, size, MPI_BYTE, &message, &request);
    watchdog_leave();
    track(links, result, request,
          (struct operation){RECEIVE_FRAME, status.MPI_SOURCE, frame, NULL});
    return true;
}

/* A probe that finds nothing drives MPI on, and what that brings in shows only in the next. */
static bool accept_frames(struct links *links)
{
    int accepted = 0;
    for (int misses = 0; misses < 2 && accepted < PROBES_PER_POLL;) {
        if (accept_one(links))
            accepted++;
        else
            misses++;
    }
    return accepted > 0;
}

static bool complete_all(struct links *links)
{
    bool any = false;
    while (!links->out_of_memory && links->requests.count && complete_one(links))
        any = true;
    return any;
}

/* Moves those that have been sent, or never will be, to the front, and counts them. */
static size_t find_large_answers(struct links *links)
{
    size_t ready = 0;
    for (size_t i = 0; i < links->awaited.count; i++) {
        struct awaited reply = links->awaited.items[i];
        int found = 0, result = MPI_SUCCESS;
        watchdog_enter();
        for (int probes = 0; probes < 2 && !found && result == MPI_SUCCESS; probes++)
            result = MPI_Iprobe(reply.peer, TAG_REPLY, links->world->messages, &found,
                                MPI_STATUS_IGNORE);
        watchdog_leave();
        if (found || result != MPI_SUCCESS || links->to[reply.peer].abandoned) {
            links->awaited.items[i] = links->awaited.items[ready];
            links->awaited.items[ready++] = reply;
        }
    }
    return ready;
}

/* Between ranks of one host, the receiver copies an answer as soon as MPI has room for it, and
 * hears nothing meanwhile. Two ranks that read from each other would then take turns. So the room
 * is given only when the answer is there, and the requests that came before it are answered. */
int links_poll(struct links *links)
{
    bool any = send_queued(links);
    if (links->world->size > 1) {
        size_t ready = find_large_answers(links);
        any |= accept_frames(links);
        any |= complete_all(links);
        for (; ready > 0; any = true) {
            receive_reply(links, links->awaited.items[--ready]);
            links->awaited.items[ready] = links->awaited.items[--links->awaited.count];
            complete_all(links);
        }
        any |= send_queued(links);
    }
    return links->out_of_memory ? -1 : any;
}

void links_abandon(struct links *links, int peer, uint32_t term)
{
    struct link *link = &links->to[peer];
    link->abandoned = true;
    link->abandoned_in = term;
    drop_questions(link);
    buffer_free(&link->outgoing);
}

bool links_is_abandoned(const struct links *links, int peer)
{
    return links->to[peer].abandoned;
}

bool links_has_shunned(const struct links *links, int peer)
{
    return links->to[peer].shunned;
}

bool links_is_broken(const struct links *links, int peer)
{
    return links->to[peer].broken;
}

int64_t links_heard_at(const struct links *links, int peer)
{
    return links->to[peer].heard_at;
}

int64_t links_waiting_for(const struct links *links, int peer)
{
    return links->to[peer].awaits_reply ? *links->now - links->to[peer].sent_at : 0;
}

bool links_is_idle(const struct links *links, int peer)
{
    return !links->to[peer].awaits_reply && !links->to[peer].queued;
}

bool links_are_idle(const struct links *links)
{
    for (int peer = 0; peer < links->world->size; peer++)
        if (!links_is_idle(links, peer) && !links->to[peer].abandoned && !links->to[peer].broken)
            return false;
    return true;
}

bool links_are_drained(const struct links *links)
{
    return links_are_idle(links) && !links->requests.count;
}
