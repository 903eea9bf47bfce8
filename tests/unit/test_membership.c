/* Scenarios of src/cluster, each compared with its trace. Times are in milliseconds, the timeout is
 * a second, and messages take no time. The test decides each election, as an output directory
 * would. */
#include "cluster/cluster.h"

#include <setjmp.h>
#include <stddef.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define EXPECT(text) (assert_string_equal(buffer_text(&trace), text), buffer_truncate(&trace, 0))
#define TICK (100 * MILLISECOND)

enum { RANKS = 3 };

static struct node {
    struct world world;
    struct cluster cluster;
    bool is_stopped, is_cut_from[RANKS];
    int64_t now; /* it stands still while the rank is stopped */
    int64_t heard_at[RANKS];
    bool has_abandoned[RANKS];
    uint32_t abandoned_in[RANKS];
    struct buffer waiting[RANKS]; /* for each peer */
} nodes[RANKS];

static struct buffer trace;
static int64_t now;

PRINTF_LIKE(2, 3) static void tell(const struct node *node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_printf(&trace, "%d: %d ", (int)(now / MILLISECOND), node->world.rank);
    buffer_vprintf(&trace, format, arguments);
    buffer_printf(&trace, "\n");
    va_end(arguments);
}

/* Frees the message. */
static void post(struct node *node, int peer, struct buffer message)
{
    wire_put_bytes(&node->waiting[peer], buffer_bytes(&message));
    buffer_free(&message);
}

static void join(struct node *node, int leader)
{
    struct buffer report = message_begin(node->cluster.term, REPORT_JOIN);
    tell(node, "follows %d in term %u", leader, node->cluster.term);
    wire_put(&report, 1);
    wire_put(&report, MIB);
    wire_put_string(&report, "");
    post(node, leader, report);
}

static void act(void *context, const struct cluster_action *action)
{
    struct node *node = context;
    if (action->type == CLUSTER_SEND) {
        wire_put_bytes(&node->waiting[action->peer], buffer_bytes(action->message));
    } else if (action->type == CLUSTER_PING) {
        post(node, action->peer, message_begin(0, MESSAGE_PING));
    } else if (action->type == CLUSTER_DELIVER && action->message_type == ORDER_LEAD) {
        join(node, action->peer);
    } else if (action->type == CLUSTER_DELIVER && action->message_type == REPORT_STOP) {
        tell(node, "is asked to stop");
    } else if (action->type == CLUSTER_JOINED && !node->cluster.awaited) {
        tell(node, "has all its members");
    } else if (action->type == CLUSTER_LOST) {
        tell(node, "gives up %d: %s", action->peer,
             node->cluster.members[action->peer].lost_because);
        node->has_abandoned[action->peer] = true;
        node->abandoned_in[action->peer] = node->cluster.term;
    }
}

static struct peer_status probe(void *context, int peer)
{
    return (struct peer_status){.heard_at = ((struct node *)context)->heard_at[peer]};
}

static void step(struct node *node, struct cluster_event event)
{
    static const char *const changes[] = {"is a follower", "is suspicious", "stands",
                                          "leads",         "shuts down",    "leaves"};
    enum cluster_role role = node->cluster.role;
    event.now = node->now;
    assert_int_equal(cluster_step(&node->cluster, &event), 0);
    if (node->cluster.role != role)
        tell(node, "%s", changes[node->cluster.role]);
}

static bool is_running(const struct node *node)
{
    return !node->is_stopped && node->cluster.role != ROLE_LEAVING;
}

/* As the links do: a reply shows that the peer is alive, and an abandoned rank is shunned. */
static bool pass_messages(int from, int to)
{
    struct node *sender = &nodes[from], *receiver = &nodes[to];
    struct buffer messages = sender->waiting[to];
    if (!messages.size || !is_running(sender) || !is_running(receiver) || sender->is_cut_from[to] ||
        sender->has_abandoned[to])
        return false;
    sender->waiting[to] = (struct buffer){0};
    sender->heard_at[to] = sender->now;
    receiver->heard_at[from] = receiver->now;
    if (receiver->has_abandoned[from])
        step(sender, (struct cluster_event){CLUSTER_SHUNNED, .peer = to,
                                            .term = receiver->abandoned_in[from]});
    for (struct wire rest = {buffer_bytes(&messages), false}; rest.rest.size;)
        step(receiver, (struct cluster_event){CLUSTER_MESSAGE, .peer = from,
                                              .message = wire_get_bytes(&rest)});
    buffer_free(&messages);
    return true;
}

static void pass_all_messages(void)
{
    for (bool any = true; any;) {
        any = false;
        for (int pair = 0; pair < RANKS * RANKS; pair++)
            any |= pass_messages(pair / RANKS, pair % RANKS);
    }
}

static void run_until(int milliseconds)
{
    pass_all_messages();
    while (now < milliseconds * MILLISECOND) {
        now += TICK;
        for (struct node *node = nodes; node < nodes + RANKS; node++) {
            if (!is_running(node))
                continue;
            node->now += TICK;
            step(node, (struct cluster_event){.type = CLUSTER_TICK});
            post(node, node->cluster.leader, message_begin(node->cluster.term, REPORT_BEAT));
        }
        pass_all_messages();
    }
}

static void elect(int rank, uint32_t term)
{
    step(&nodes[rank], (struct cluster_event){CLUSTER_ELECTED, .term = term});
    pass_all_messages();
}

static void cut(int a, int b, bool is_cut)
{
    nodes[a].is_cut_from[b] = nodes[b].is_cut_from[a] = is_cut;
}

static void start(void)
{
    elect(0, 1);
    buffer_truncate(&trace, 0);
}

static int create(void **state)
{
    static struct peer peers[RANKS];
    (void)state;
    now = 0;
    for (int rank = 0; rank < RANKS; rank++) {
        struct node *node = &nodes[rank];
        *node = (struct node){
            .world = {rank, RANKS, .peers = peers},
            .cluster = {&node->world, SECOND, .act = act, .probe = probe, .context = node}};
        assert_true(cluster_init(&node->cluster));
        step(node, (struct cluster_event){.type = CLUSTER_START});
    }
    return 0;
}

static int destroy(void **state)
{
    (void)state;
    for (struct node *node = nodes; node < nodes + RANKS; node++) {
        cluster_free(&node->cluster);
        for (int peer = 0; peer < RANKS; peer++)
            buffer_free(&node->waiting[peer]);
    }
    buffer_free(&trace);
    return 0;
}

TEST(the_ranks_wait_for_a_slow_election_and_leave_together)
{
    run_until(5000);
    elect(0, 1);
    run_until(9000);
    step(&nodes[0], (struct cluster_event){CLUSTER_SHUT_DOWN, .status = STATUS_STOPPED});
    nodes[0].is_cut_from[0] = true;
    run_until(9100);
    EXPECT("0: 0 stands\n"
           "5000: 0 leads\n"
           "5000: 0 follows 0 in term 1\n"
           "5000: 1 follows 0 in term 1\n"
           "5000: 2 follows 0 in term 1\n"
           "5000: 0 has all its members\n"
           "9000: 0 shuts down\n"
           "9000: 1 leaves\n"
           "9000: 2 leaves\n");
    assert_true(nodes[2].cluster.departure.is_together);
    assert_int_equal(nodes[2].cluster.departure.status, STATUS_STOPPED);
}

TEST(a_silent_worker_is_lost_and_never_comes_back)
{
    start();
    nodes[2].is_stopped = true;
    run_until(2000);
    nodes[2].is_stopped = false;
    run_until(3000);
    EXPECT("1100: 0 gives up 2: it has been silent for --rank-timeout\n"
           "1100: 1 gives up 2: it was lost with the master\n"
           "2100: 2 leaves\n");
}

TEST(the_lowest_rank_takes_over_and_hears_of_an_earlier_signal)
{
    start();
    nodes[0].is_stopped = true;
    step(&nodes[2], (struct cluster_event){.type = CLUSTER_SIGNAL});
    run_until(4000);
    elect(1, 2);
    EXPECT("1100: 1 stands\n"
           "1100: 2 is suspicious\n"
           "4000: 1 gives up 0: it was lost with the master\n"
           "4000: 1 leads\n"
           "4000: 1 follows 1 in term 2\n"
           "4000: 2 gives up 0: it was lost with the master\n"
           "4000: 2 follows 1 in term 2\n"
           "4000: 2 is a follower\n"
           "4000: 1 is asked to stop\n"
           "4000: 1 has all its members\n");
}

TEST(of_two_candidates_the_loser_follows_the_winner)
{
    start();
    nodes[0].is_stopped = true;
    cut(1, 2, true);
    run_until(2500);
    cut(1, 2, false);
    elect(1, 2);
    step(&nodes[2], (struct cluster_event){.type = CLUSTER_DEFEATED});
    run_until(9000);
    EXPECT("1100: 1 stands\n"
           "1100: 2 is suspicious\n"
           "2200: 2 stands\n"
           "2500: 1 gives up 0: it was lost with the master\n"
           "2500: 1 leads\n"
           "2500: 1 follows 1 in term 2\n"
           "2500: 2 gives up 0: it was lost with the master\n"
           "2500: 2 follows 1 in term 2\n"
           "2500: 2 is a follower\n"
           "2500: 1 has all its members\n");
}

TEST(a_paused_leader_wakes_and_leaves_without_giving_anyone_up)
{
    start();
    nodes[0].is_stopped = true;
    run_until(1100);
    elect(1, 2);
    run_until(5000);
    buffer_truncate(&trace, 0);
    nodes[0].is_stopped = false;
    run_until(9000);
    EXPECT("5500: 0 leaves\n");
}

TEST(so_does_one_whose_term_nobody_heard_of)
{
    step(&nodes[0], (struct cluster_event){CLUSTER_ELECTED, .term = 1});
    nodes[0].is_stopped = true;
    run_until(1100);
    elect(1, 2);
    run_until(5000);
    buffer_truncate(&trace, 0);
    cut(0, 2, true);
    nodes[0].is_stopped = false;
    run_until(9000);
    EXPECT("5000: 0 follows 0 in term 1\n"
           "5000: 0 leaves\n");
}

/* A leader that undoes its claim leaves its epoch free for the next. */
TEST(a_rank_that_is_already_in_the_new_term_is_not_awaited_for_ever)
{
    cut(0, 1, true);
    start();
    nodes[0].is_stopped = true;
    run_until(1100);
    elect(1, 1);
    buffer_truncate(&trace, 0);
    run_until(9000);
    EXPECT("4200: 1 gives up 2: it answers, but does not join\n"
           "4200: 2 leaves\n");
    assert_int_equal(nodes[1].cluster.awaited, 0);
}

#define SCENARIO(name) cmocka_unit_test_setup_teardown(name, create, destroy)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(the_ranks_wait_for_a_slow_election_and_leave_together),
        SCENARIO(a_silent_worker_is_lost_and_never_comes_back),
        SCENARIO(the_lowest_rank_takes_over_and_hears_of_an_earlier_signal),
        SCENARIO(of_two_candidates_the_loser_follows_the_winner),
        SCENARIO(a_paused_leader_wakes_and_leaves_without_giving_anyone_up),
        SCENARIO(so_does_one_whose_term_nobody_heard_of),
        SCENARIO(a_rank_that_is_already_in_the_new_term_is_not_awaited_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
