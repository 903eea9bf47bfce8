#include "task/commit.h"

#include "support.h"
#include "vfs/vfs.h"

#include <errno.h>
#include <unistd.h>

#define OUTPUT "./deep/out"

static struct error error;

static enum output_state inspect(const char *output)
{
    enum output_state state;
    assert_succeeds(output_inspect(output, &state, &error));
    return state;
}

static void lead(uint32_t epoch)
{
    assert_succeeds(output_create(OUTPUT, false, &error));
    assert_succeeds(output_claim_epoch(OUTPUT, epoch, &error));
    assert_succeeds(output_fence(OUTPUT, epoch, &error));
}

static struct attempt_id attempt(uint32_t number)
{
    return (struct attempt_id){TASK_REDUCE, 3, number};
}

/* Writes as an attempt does, making no directory. False if that is not possible. */
static bool stage(uint32_t epoch, uint32_t number, const char *text)
{
    struct buffer path = {0};
    staged_part_path(&path, OUTPUT, epoch, attempt(number));
    struct vfs_file *file = vfs_open(path.data, VFS_CREATE, &error);
    buffer_free(&path);
    return file && !vfs_write(file, text, strlen(text), &error) && !vfs_close(file, &error);
}

static void assert_part(const char *text)
{
    struct buffer part = read_file(OUTPUT "/part-r-00003");
    assert_string_equal(part.data, text);
    buffer_free(&part);
}

static void an_output_goes_from_absent_to_finished(void **state)
{
    (void)state;
    assert_int_equal(inspect(OUTPUT), OUTPUT_ABSENT);
    assert_succeeds(output_create(OUTPUT, true, &error));
    assert_int_equal(output_create(OUTPUT, true, &error), -1);
    lead(1);
    assert_true(stage(1, 0, "loser") && stage(1, 1, "winner!"));
    assert_false(output_has_part(OUTPUT, "part-r-00003", 7));
    assert_succeeds(output_publish_part(OUTPUT, 1, attempt(1), "part-r-00003", &error));
    output_discard_part(OUTPUT, 1, attempt(0));
    assert_int_equal(output_publish_part(OUTPUT, 1, attempt(0), "part-r-00003", &error), -1);
    assert_part("winner!");
    assert_true(output_has_part(OUTPUT, "part-r-00003", 7));
    assert_false(output_has_part(OUTPUT, "part-r-00003", 5));
    assert_int_equal(inspect(OUTPUT), OUTPUT_UNFINISHED);
    assert_succeeds(output_publish_success(OUTPUT, 1, &error));
    assert_int_equal(inspect(OUTPUT), OUTPUT_FINISHED);
}

static void what_faro_did_not_make_is_foreign(void **state)
{
    (void)state;
    write_file("hadoop/_SUCCESS", FARO_EMPTY);
    assert_succeeds(vfs_make_directory("empty", &error));
    assert_int_equal(inspect("hadoop"), OUTPUT_FOREIGN);
    assert_int_equal(inspect("hadoop/_SUCCESS"), OUTPUT_FOREIGN);
    assert_int_equal(inspect("empty"), OUTPUT_EMPTY);
}

static void a_deposed_master_can_publish_nothing(void **state)
{
    (void)state;
    lead(1);
    assert_true(stage(1, 0, "old"));
    assert_false(output_is_fenced_off(OUTPUT, 1));
    lead(2);
    assert_true(output_is_fenced_off(OUTPUT, 1));
    assert_true(stage(2, 0, "new"));
    assert_succeeds(output_publish_part(OUTPUT, 2, attempt(0), "part-r-00003", &error));

    assert_false(stage(1, 1, "late"));
    assert_int_equal(output_publish_part(OUTPUT, 1, attempt(0), "part-r-00003", &error), -1);
    assert_int_equal(output_publish_success(OUTPUT, 1, &error), -1);
    output_clear_staging(OUTPUT, 1);
    assert_false(output_is_fenced_off(OUTPUT, 2));
    assert_int_equal(inspect(OUTPUT), OUTPUT_UNFINISHED);
    assert_part("new");
}

static void an_epoch_has_one_master_who_yields_to_a_later_one(void **state)
{
    (void)state;
    lead(1);
    assert_succeeds(output_claim_epoch(OUTPUT, 9, &error));
    assert_int_equal(output_claim_epoch(OUTPUT, 9, &error), -1);
    assert_int_equal(errno, EEXIST);
    lead(10);
    assert_int_equal(output_fence(OUTPUT, 9, &error), -1);
    assert_int_equal(errno, EEXIST);
    assert_false(output_is_fenced_off(OUTPUT, 10));
}

static void clearing_removes_the_staged_parts_of_all_epochs(void **state)
{
    (void)state;
    lead(1);
    assert_true(stage(1, 0, "a"));
    lead(2);
    assert_true(stage(2, 0, "b"));
    output_clear_staging(OUTPUT, 2);
    assert_int_equal(rmdir(OUTPUT "/.faro/epoch-1"), 0);
    assert_int_equal(rmdir(OUTPUT "/.faro/epoch-2"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_temp_directory(an_output_goes_from_absent_to_finished),
        test_in_temp_directory(what_faro_did_not_make_is_foreign),
        test_in_temp_directory(a_deposed_master_can_publish_nothing),
        test_in_temp_directory(an_epoch_has_one_master_who_yields_to_a_later_one),
        test_in_temp_directory(clearing_removes_the_staged_parts_of_all_epochs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
