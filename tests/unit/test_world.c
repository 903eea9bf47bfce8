#include "net/world.h"

#include "support.h"

static void only_a_read_from_a_dead_rank_is_needless(void **state)
{
    (void)state;
    assert_true(world_is_needless_alarm("[node1:312] Read -1, expected 15626, errno = 3\n"));
    assert_false(world_is_needless_alarm("[node1:312] Read -1, expected 15626, errno = 1\n"));
    assert_false(world_is_needless_alarm("[node1:312] Read -1, expected 15626, errno = 38\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_read_from_a_dead_rank_is_needless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
