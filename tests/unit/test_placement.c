/* The store's placement against its rules, on random topologies. */
#include "support.h"

#include "store/namenode/placement.h"

#define MAX_SITES 64
#define BLOCKS 400
#define SIZE 100

static struct site sites[MAX_SITES];
static struct site_map map = {.sites = sites};

struct placed {
    int held[MAX_SITES];
    struct holding holding;
};

static void random_topology(bool all_open)
{
    int host = 0;
    map.count = 0;
    for (int rack = (int)random_below(4); rack >= 0; rack--)
        for (uint64_t hosts = 1 + random_below(4); hosts; hosts--, host++)
            for (uint64_t volumes = 1 + random_below(3); volumes; volumes--)
                sites[map.count++] =
                    (struct site){host,        host,
                                  rack,        .capacity = GIB,
                                  .room = GIB, .is_open = all_open || random_below(5)};
    sites[random_below(map.count)].is_open = true;
    site_map_survey(&map);
}

static void add(struct placed *block, int site)
{
    assert_true(sites[site].is_open && sites[site].room >= SIZE);
    for (size_t i = 0; i < block->holding.held_count; i++)
        assert_int_not_equal(block->held[i], site);
    block->held[block->holding.held_count++] = site;
    sites[site].used += SIZE;
}

static void drop(struct placed *block, int site)
{
    size_t i = 0;
    while (block->held[i] != site)
        assert_true(++i < block->holding.held_count);
    block->held[i] = block->held[--block->holding.held_count];
    sites[site].used -= SIZE;
}

static void place(struct placed *block, size_t replication, int writer)
{
    block->holding = (struct holding){.held = block->held,
                                      .replication = replication,
                                      .size = SIZE,
                                      .writer_node = writer,
                                      .writer_host = writer};
    for (int site; block->holding.held_count < replication &&
                   (site = placement_next(&map, &block->holding)) != NO_SITE;)
        add(block, site);
}

static size_t count_bits(uint64_t bits)
{
    return (size_t)__builtin_popcountll(bits);
}

static void assert_keeps_the_rules(const struct placed *block)
{
    uint64_t hosts = 0, racks = 0, open_hosts = 0, open_racks = 0, open = 0;
    for (size_t i = 0; i < map.count; i++) {
        open |= (uint64_t)sites[i].is_open << i;
        open_hosts |= (uint64_t)sites[i].is_open << sites[i].host;
        open_racks |= (uint64_t)sites[i].is_open << sites[i].rack;
    }
    size_t count = block->holding.held_count;
    for (size_t i = 0; i < count; i++) {
        hosts |= (uint64_t)1 << sites[block->held[i]].host;
        racks |= (uint64_t)1 << sites[block->held[i]].rack;
    }
    assert_int_equal(count, MIN(block->holding.replication, count_bits(open)));
    assert_int_equal(count_bits(hosts), MIN(count, count_bits(open_hosts)));
    assert_true(count_bits(racks) >= MIN(MIN(count, count_bits(open_racks)), 2));
}

static bool take_step(struct placed *block, struct placement_step step)
{
    if (step.add != NO_SITE)
        add(block, step.add);
    if (step.drop != NO_SITE)
        drop(block, step.drop);
    return step.add != NO_SITE || step.drop != NO_SITE;
}

static void new_blocks_keep_the_rules(void **state)
{
    (void)state;
    for (int round = 0; round < 5000; round++) {
        struct placed block;
        random_topology(false);
        const struct site *writer = &sites[random_below(map.count)];
        place(&block, 1 + random_below(6), writer->node);
        assert_keeps_the_rules(&block);
        assert_false(take_step(&block, placement_repair(&map, &block.holding)));
        const struct site *first = &sites[block.held[0]];
        if (writer->is_open)
            assert_int_equal(first->node, writer->node);
        bool has_neighbour = false;
        for (const struct site *site = sites; site < sites + map.count; site++)
            has_neighbour |=
                site->is_open && site->rack == first->rack && site->node != first->node;
        if (has_neighbour && block.holding.replication > 2)
            assert_int_equal(sites[block.held[1]].rack, first->rack);
    }
}

static void repair_ends_within_the_rules_from_any_start(void **state)
{
    (void)state;
    for (int round = 0; round < 5000; round++) {
        struct placed block;
        random_topology(true);
        place(&block, 1, NO_SITE);
        for (int site = 0, rarity = 1 + (int)random_below(8); site < (int)map.count; site++)
            if (site != block.held[0] && !random_below((uint64_t)rarity))
                add(&block, site);
        block.holding.replication = 1 + random_below(6);
        for (int steps = 0; take_step(&block, placement_repair(&map, &block.holding)); steps++)
            assert_true(steps < MAX_SITES && block.holding.held_count);
        assert_keeps_the_rules(&block);
    }
}

static uint64_t spread_of_use(void)
{
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t i = 0; i < map.count; i++) {
        least = MIN(least, sites[i].used);
        most = MAX(most, sites[i].used);
    }
    return most - least;
}

static void volumes_fill_evenly_and_a_full_one_is_passed_over(void **state)
{
    (void)state;
    struct placed block;
    map.count = 12;
    for (int i = 0; i < 12; i++)
        sites[i] =
            (struct site){i / 2, i / 2, i / 4, .capacity = GIB, .room = GIB, .is_open = true};
    site_map_survey(&map);
    for (int i = 0; i < 6 * BLOCKS; i++)
        place(&block, 3, i % 6);
    assert_in_range(spread_of_use(), 0, 2 * SIZE);
    sites[0].room = sites[1].room = SIZE - 1;
    for (int i = 0; i < BLOCKS; i++) {
        place(&block, 3, 0);
        assert_keeps_the_rules(&block);
    }
}

static void balancing_ends_and_breaks_no_rule(void **state)
{
    (void)state;
    static struct placed blocks[BLOCKS];
    for (int round = 0; round < 40; round++) {
        size_t replication = 1 + random_below(3);
        random_topology(true);
        for (size_t i = 0; i < BLOCKS; i++)
            place(&blocks[i], replication, 0);
        uint64_t before = spread_of_use();
        double mean = placement_mean_fill(&map);
        for (int pass = 0, moved = 1; moved; pass++) {
            assert_true(pass < 50);
            moved = 0;
            for (size_t i = 0; i < BLOCKS; i++) {
                moved += take_step(&blocks[i], placement_balance(&map, &blocks[i].holding, mean));
                assert_keeps_the_rules(&blocks[i]);
            }
        }
        assert_true(spread_of_use() <= before);
        /* With more replicas, the rules may forbid an even use. */
        if (replication == 1)
            assert_in_range(spread_of_use(), 0, (uint64_t)(mean * GIB / 10) + 2 * (uint64_t)SIZE);
    }
}

static void the_log_is_kept_in_as_many_racks_as_it_can_be(void **state)
{
    (void)state;
    for (int round = 0; round < 2000; round++) {
        bool keeps[MAX_SITES] = {0}, again[MAX_SITES];
        uint64_t journal_nodes = 0, racks = 0;
        random_topology(false);
        placement_choose_journal_nodes(&map, keeps);
        for (size_t i = 0; i < map.count; i++) {
            assert_true(sites[i].is_open || !keeps[i]);
            journal_nodes += keeps[i];
            racks |= (uint64_t)keeps[i] << sites[i].rack;
        }
        assert_int_equal(journal_nodes, MIN(JOURNAL_NODES, map.open_sites));
        assert_int_equal(count_bits(racks), map.open_racks);
        memcpy(again, keeps, sizeof keeps);
        placement_choose_journal_nodes(&map, again);
        assert_memory_equal(again, keeps, sizeof keeps);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_blocks_keep_the_rules),
        cmocka_unit_test(repair_ends_within_the_rules_from_any_start),
        cmocka_unit_test(volumes_fill_evenly_and_a_full_one_is_passed_over),
        cmocka_unit_test(balancing_ends_and_breaks_no_rule),
        cmocka_unit_test(the_log_is_kept_in_as_many_racks_as_it_can_be),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
