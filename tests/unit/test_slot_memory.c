#include "attempt/slot_memory.h"
#include "support.h"

static struct error error;

static struct slot_memory random_memory(void)
{
    uint32_t slots = 1 + (uint32_t)random_below(random_below(2) ? 4 : 200);
    return (struct slot_memory){.budget = budget_minimum(slots) +
                                          random_below(slots * MIB << random_below(12)),
                                .slots = slots,
                                .for_map_output = random_below(2) * MIB,
                                .for_output = random_below(9) * MIB,
                                .job_percent = (uint32_t)random_below(2) * 50,
                                .can_spare_sorting = random_below(2)};
}

static void what_is_allowed_fits_and_what_is_advised_is_enough(void **state)
{
    (void)state;
    int refused = 0;
    for (int trial = 0; trial < 5000; trial++) {
        struct slot_memory memory = random_memory();
        uint64_t now = 1 + MIB + random_below(MIB << random_below(11));
        struct codec_need need = {FOR_DECODING, now, now + random_below(now)};
        if (slot_memory_allow(&memory, need, &error)) {
            refused++;
            assert_true(error.permanent);
            assert_contains(error.message, "--memory ");
            memory.budget = strtoull(strstr(error.message, "--memory ") + 9, NULL, 10) * MIB;
            need.now = need.at_most;
            assert_succeeds(slot_memory_allow(&memory, need, &error));
        }
        struct slot_division division = slot_memory_divide(&memory);
        uint64_t sorting =
            memory.can_spare_sorting ? slot_memory_for_sorting(&memory) : division.sorting;
        uint64_t taken =
            sorting + division.job + memory.for_map_output + memory.allowed[FOR_DECODING];
        assert_true(memory.allowed[FOR_DECODING] >= need.now);
        assert_true(taken <=
                    slot_share(memory.budget, memory.slots) + memory.budget / 4 / memory.slots);
    }
    assert_in_range(refused, 500, 4500);
}

static void sorting_gives_way_before_the_budget_is_exceeded(void **state)
{
    (void)state;
    struct slot_memory memory = {64 * MIB, 1, .can_spare_sorting = true};
    uint64_t share = slot_share(memory.budget, 1);
    assert_succeeds(
        slot_memory_allow(&memory, (struct codec_need){FOR_DECODING, .now = MIB}, &error));
    assert_int_equal(slot_memory_for_sorting(&memory), share);
    assert_succeeds(
        slot_memory_allow(&memory, (struct codec_need){FOR_DECODING, .now = 6 * MIB}, &error));
    assert_int_equal(slot_memory_for_sorting(&memory), share - 6 * MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_allowed_fits_and_what_is_advised_is_enough),
        cmocka_unit_test(sorting_gives_way_before_the_budget_is_exceeded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
