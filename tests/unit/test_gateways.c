#include "shuffle/gateways.h"

#include "support.h"

enum { MAX_RANKS = 13, MAX_SHARE = 9, ROOM = 2 * MAX_RANKS * MAX_SHARE };

struct member {
    struct world world;
    struct gateways gateways;
    struct portions out, in;
    int numbers[4][MAX_RANKS], cell_counts[2 * MAX_RANKS];
    char data[2][ROOM];
};

static int ranks;
static struct peer peers[MAX_RANKS];
static struct rank_site sites[MAX_RANKS];
static struct member members[MAX_RANKS];
static struct {
    int size;
    char bytes[MAX_SHARE];
} mail[MAX_RANKS][MAX_RANKS]; /* by sender, then by receiver */

static bool same_node(int a, int b)
{
    return peers[a].machine == peers[b].machine && sites[a].rack == sites[b].rack;
}

/* Nodes of unequal sizes, whose ranks are not consecutive. */
static void make_cluster(void)
{
    ranks = 2 + (int)random_below(MAX_RANKS - 1);
    uint64_t machines = 1 + random_below(4), racks = 1 + random_below(2);
    for (int rank = 0; rank < ranks; rank++) {
        peers[rank].machine = random_below(machines);
        sites[rank].rack = (int)random_below(racks);
    }
    for (int rank = 0; rank < ranks; rank++) {
        struct member *member = &members[rank];
        *member = (struct member){.world = {.rank = rank, .size = ranks, .peers = peers}};
        member->out = (struct portions){member->data[0], member->numbers[0], member->numbers[1]};
        member->in = (struct portions){member->data[1], member->numbers[2], member->numbers[3]};
        assert_true(gateways_init(&member->gateways, &member->world, sites));
        assert_in_range(member->gateways.cells, 1, COUNT_OF(member->cell_counts));
    }
}

/* Does what MPI_Ialltoallv would. Returns the number of messages between nodes. */
static int deliver_hop(void)
{
    int between_nodes = 0;
    for (int from = 0; from < ranks; from++) {
        for (int to = 0; to < ranks; to++) {
            const struct portions *sent = &members[from].gateways.sent;
            const struct portions *received = &members[to].gateways.received;
            assert_int_equal(sent->counts[to], received->counts[from]);
            if (!sent->counts[to])
                continue;
            memcpy(received->data + received->offsets[from], sent->data + sent->offsets[to],
                   (size_t)sent->counts[to]);
            between_nodes += !same_node(from, to);
        }
    }
    return between_nodes;
}

/* Returns as deliver_hop does. */
static int run_round(void)
{
    for (int rank = 0; rank < ranks; rank++) {
        struct member *member = &members[rank];
        for (int peer = 0; peer < ranks; peer++) {
            member->out.counts[peer] = mail[rank][peer].size;
            member->in.counts[peer] = mail[peer][rank].size;
        }
        gateways_place_outgoing(&member->gateways, &member->out);
        gateways_place_incoming(&member->gateways, &member->in);
        for (int peer = 0; peer < ranks; peer++)
            memcpy(member->out.data + member->out.offsets[peer], mail[rank][peer].bytes,
                   (size_t)mail[rank][peer].size);
        gateways_first_hop(&member->gateways, &member->out, &member->in, member->cell_counts);
    }
    assert_int_equal(deliver_hop(), 0);
    for (struct member *member = members; member < members + ranks; member++)
        gateways_second_hop(&member->gateways, &member->out, &member->in, member->cell_counts);
    return deliver_hop();
}

static void assert_all_mail_arrived(void)
{
    for (int to = 0; to < ranks; to++)
        for (int from = 0; from < ranks; from++)
            assert_memory_equal(members[to].in.data + members[to].in.offsets[from],
                                mail[from][to].bytes, (size_t)mail[from][to].size);
}

/* As in the exchange, a round of sizes tells each gateway what will pass through it. */
static void any_portions_cross_any_cluster_in_one_message_for_each_node_and_receiver(void **state)
{
    (void)state;
    for (int trial = 0; trial < 2000; trial++) {
        make_cluster();
        for (int from = 0; from < ranks; from++) {
            for (int cell = 0; cell < members[from].gateways.cells; cell++)
                members[from].cell_counts[cell] = 1;
            for (int to = 0; to < ranks; to++) {
                mail[from][to].size = 1;
                mail[from][to].bytes[0] = (char)(random_below(3) ? random_below(MAX_SHARE + 1) : 0);
            }
        }
        assert_int_equal(run_round(), ranks * (members->gateways.nodes - 1));
        assert_all_mail_arrived();

        for (int from = 0; from < ranks; from++) {
            for (int cell = 0; cell < members[from].gateways.cells; cell++)
                members[from].cell_counts[cell] = (unsigned char)members[from].out.data[cell];
            for (int to = 0; to < ranks; to++) {
                mail[from][to].size = (unsigned char)mail[from][to].bytes[0];
                for (int i = 0; i < MAX_SHARE; i++)
                    mail[from][to].bytes[i] = (char)random_bits();
            }
        }
        run_round();
        assert_all_mail_arrived();
        for (int rank = 0; rank < ranks; rank++)
            gateways_free(&members[rank].gateways);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_portions_cross_any_cluster_in_one_message_for_each_node_and_receiver),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
