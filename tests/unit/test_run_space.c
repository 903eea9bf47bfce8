#include "sort/runs/run_space.h"

#include "support.h"

enum { ARENA_SIZE = 4096 };

static struct error error;
static struct run_store store;
static struct run_space space;

static void open_space(uint32_t scratch_files)
{
    assert_succeeds(run_store_create(&store, ARENA_SIZE, ".", scratch_files, &error));
    assert_succeeds(run_space_init(&space, &store, &error));
}

static void close_space(void)
{
    run_space_free(&space);
    run_store_close(&store);
}

static struct extent grant(uint64_t size)
{
    struct extent granted;
    assert_succeeds(run_space_grant(&space, size, &granted, &error));
    assert_int_equal(granted.size, size);
    assert_true(run_store_contains(&store, granted));
    return granted;
}

static bool overlap(struct extent a, struct extent b)
{
    return a.medium == b.medium &&
           MAX(a.offset, b.offset) < MIN(a.offset + a.size, b.offset + b.size);
}

static void grants_never_overlap_and_all_room_comes_back(void **state)
{
    (void)state;
    open_space(2);
    extent_list held = {0};
    for (int step = 0; step < 5000; step++) {
        if (!held.count || held.count < random_below(40)) {
            struct extent granted = grant(1 + random_below(600));
            for (size_t i = 0; i < held.count; i++)
                assert_false(overlap(granted, held.items[i]));
            assert_true(ARRAY_PUSH(&held, granted));
            continue;
        }
        struct extent *extent = &held.items[random_below(held.count)];
        uint64_t kept = random_below(2) * random_below(extent->size);
        run_space_release(&space, extent_slice(*extent, kept, extent->size - kept));
        extent->size = kept;
        if (!kept)
            *extent = held.items[--held.count];
    }
    run_space_release_all(&space, &held);
    assert_int_equal(grant(ARENA_SIZE).medium, MEDIUM_ARENA);
    assert_int_equal(grant(GIB).offset, 0);
    assert_int_equal(grant(GIB).offset, 0);
    close_space();
}

static void scratch_reaches_past_32_bits(void **state)
{
    (void)state;
    open_space(1);
    grant(5 * GIB);
    struct extent far = extent_slice(grant(MIB), 0, sizeof "far");
    char text[sizeof "far"];
    assert_int_equal(far.offset, 5 * GIB);
    assert_succeeds(run_store_write(&store, far, "far", &error));
    assert_succeeds(run_store_read(&store, far, text, &error));
    assert_string_equal(text, "far");
    close_space();
}

static void without_scratch_a_full_arena_says_what_to_do(void **state)
{
    (void)state;
    open_space(0);
    grant(ARENA_SIZE);
    assert_int_equal(run_space_grant(&space, 1, &(struct extent){0}, &error), -1);
    assert_contains(error.message, "--scratch");
    close_space();
}

static void the_reserve_is_left_to_landings(void **state)
{
    (void)state;
    struct extent landing;
    open_space(1);
    space.reserved = ARENA_SIZE / 4;
    assert_int_equal(grant(ARENA_SIZE * 3 / 4).medium, MEDIUM_ARENA);
    assert_int_not_equal(grant(1).medium, MEDIUM_ARENA);
    assert_false(run_space_grant_memory(&space, ARENA_SIZE / 4, 1, &landing));
    assert_true(run_space_grant_memory(&space, ARENA_SIZE / 4, 0, &landing));
    assert_false(run_space_grant_memory(&space, 1, 0, &landing));
    close_space();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_temp_directory(grants_never_overlap_and_all_room_comes_back),
        test_in_temp_directory(scratch_reaches_past_32_bits),
        test_in_temp_directory(without_scratch_a_full_arena_says_what_to_do),
        test_in_temp_directory(the_reserve_is_left_to_landings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
