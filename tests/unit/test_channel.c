#include "net/channel.h"

#include "support.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#define MESSAGES 200
#define LARGEST (300 * KIB)

struct end {
    struct channel channel;
    struct buffer attachment;
    size_t released;
};

static char *place(struct channel *channel, size_t size)
{
    return buffer_extend(&((struct end *)channel)->attachment, size);
}

/* The owner is where the count of releases belongs, so that their order shows. */
static void release(struct channel *channel, void *owner)
{
    *(size_t *)owner = ++((struct end *)channel)->released;
}

/* A small socket cuts frames at many places. */
static void connect_ends(struct end ends[2])
{
    int fds[2], size = 4000;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
    assert_int_equal(setsockopt(fds[0], SOL_SOCKET, SO_SNDBUF, &size, sizeof size), 0);
    for (int i = 0; i < 2; i++)
        ends[i] = (struct end){.channel = {fds[i], .never_waits = true, .place_attachment = place,
                                           .release_attachment = release}};
}

static void close_ends(struct end ends[2])
{
    for (int i = 0; i < 2; i++) {
        channel_close(&ends[i].channel);
        buffer_free(&ends[i].attachment);
    }
}

static size_t body_size(size_t message)
{
    return message * message * 37 % 5000;
}

static size_t attachment_size(size_t message)
{
    return message % 3 == 2 ? 0 : 1 + message * message * message * 13 % (LARGEST - MESSAGES);
}

static void queued_messages_and_their_attachments_arrive_whole_and_in_order(void **state)
{
    (void)state;
    static char bytes[LARGEST];
    size_t released_as[MESSAGES] = {0}, releases = 0;
    struct end ends[2];
    connect_ends(ends);
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)(i * i >> 7);
    for (unsigned i = 0; i < MESSAGES; i++) {
        if (attachment_size(i))
            channel_attach(&ends[0].channel, bytes_of(bytes + i, attachment_size(i)),
                           &released_as[i]);
        struct buffer body = {.data = bytes + i, .size = body_size(i)};
        assert_int_equal(channel_send(&ends[0].channel, i, &body), 0);
    }
    assert_true(channel_has_unsent(&ends[0].channel));
    for (unsigned i = 0, type; i < MESSAGES; i++) {
        struct wire body;
        int status;
        while (!(status = channel_receive(&ends[1].channel, &type, &body)))
            assert_int_equal(channel_flush(&ends[0].channel), 0);
        assert_int_equal(status, 1);
        assert_int_equal(type, i);
        assert_true(bytes_equal(body.rest, bytes_of(bytes + i, body_size(i))));
        assert_true(bytes_equal(buffer_bytes(&ends[1].attachment),
                                bytes_of(bytes + i, attachment_size(i))));
        assert_int_equal(released_as[i], attachment_size(i) ? ++releases : 0);
        buffer_truncate(&ends[1].attachment, 0);
    }
    assert_false(channel_has_unsent(&ends[0].channel));
    close_ends(ends);
}

static void
an_attachment_is_held_until_the_channel_closes_and_its_message_never_arrives(void **state)
{
    (void)state;
    static const char bytes[LARGEST];
    size_t released_as = 0;
    unsigned type;
    struct wire body;
    struct end ends[2];
    connect_ends(ends);
    channel_attach(&ends[0].channel, bytes_of(bytes, sizeof bytes), &released_as);
    assert_int_equal(channel_send(&ends[0].channel, 1, &(struct buffer){0}), 0);
    assert_int_equal(released_as, 0);
    channel_close(&ends[0].channel);
    assert_int_equal(released_as, 1);
    assert_int_equal(channel_receive(&ends[1].channel, &type, &body), -1);
    close_ends(ends);
}

static void an_attachment_that_is_too_large_or_not_wanted_is_refused(void **state)
{
    (void)state;
    for (int is_wanted = 0; is_wanted < 2; is_wanted++) {
        size_t released_as;
        unsigned type;
        struct wire body;
        struct end ends[2];
        connect_ends(ends);
        if (is_wanted)
            ends[1].channel.limit = 3;
        else
            ends[1].channel.place_attachment = NULL;
        channel_attach(&ends[0].channel, LITERAL("four"), &released_as);
        assert_int_equal(channel_send(&ends[0].channel, 1, &(struct buffer){0}), 0);
        assert_int_equal(channel_receive(&ends[1].channel, &type, &body), -1);
        assert_int_equal(errno, is_wanted ? EMSGSIZE : EPROTO);
        close_ends(ends);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queued_messages_and_their_attachments_arrive_whole_and_in_order),
        cmocka_unit_test(
            an_attachment_is_held_until_the_channel_closes_and_its_message_never_arrives),
        cmocka_unit_test(an_attachment_that_is_too_large_or_not_wanted_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
