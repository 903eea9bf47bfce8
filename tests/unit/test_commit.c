#include "commit/commit.h"

#include "commit/file_action.h"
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

static void a_deposed_master_leaves_the_new_ones_checkpoints(void **state)
{
    (void)state;
    lead(1);
    write_file("saves/step-1/epoch-1", FARO_EMPTY);
    assert_succeeds(output_remove_unless_fenced(OUTPUT, 1, "saves", &error));
    assert_int_equal(access("saves", F_OK), -1);
    lead(2);
    write_file("saves/step-1/epoch-2", FARO_EMPTY);
    struct file_action removal = {FILE_REMOVE, .output = OUTPUT, .epoch = 1};
    buffer_printf(&removal.path, "saves");
    file_action_run(&removal, &(struct job_files){.has_begun = true});
    file_action_clear(&removal);
    assert_int_equal(access("saves/step-1/epoch-2", F_OK), 0);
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

/* Each file holds its own name. */
static bool stage_set(uint32_t epoch, uint32_t number, const char *const *names)
{
    struct staged_set set = {.output = OUTPUT, .epoch = epoch, .attempt = attempt(number)};
    struct buffer path = {0};
    bool staged = true;
    for (; staged && *names; names++)
        if ((staged = !staged_set_add(&set, *names, &path, &error)))
            write_file(path.data, faro_text(*names));
    staged = staged && !staged_set_finish(&set, &error);
    buffer_free(&path);
    buffer_free(&set.list);
    return staged;
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static int publish(uint32_t epoch, uint32_t number)
{
    return output_publish_part(OUTPUT, epoch, attempt(number), "part-r-00003", &error);
}

static void a_set_replaces_all_that_the_task_published(void **state)
{
    (void)state;
    lead(1);
    write_file(OUTPUT "/a/of-another-task", FARO_EMPTY);
    assert_true(stage(1, 0, "plain") && stage_set(1, 1, NAMES("a/x", "b/c/y")) &&
                stage_set(1, 2, NAMES("d/z")) && stage(1, 3, "last"));
    assert_succeeds(publish(1, 0));
    assert_succeeds(publish(1, 1));
    assert_int_equal(access(OUTPUT "/part-r-00003", F_OK), -1);
    assert_true(output_has_part(OUTPUT, "part-r-00003", 8));
    assert_int_equal(unlink(OUTPUT "/a/x"), 0);
    assert_false(output_has_part(OUTPUT, "part-r-00003", 8));

    assert_succeeds(output_retract_part(OUTPUT, 1, attempt(2), "part-r-00003", &error));
    assert_int_equal(access(OUTPUT "/b", F_OK), -1);
    assert_int_equal(access(OUTPUT "/a/of-another-task", F_OK), 0);
    assert_true(output_has_part(OUTPUT, "part-r-00003", 3));

    assert_succeeds(publish(1, 3));
    assert_int_equal(access(OUTPUT "/d", F_OK), -1);
    assert_true(output_has_part(OUTPUT, "part-r-00003", 4));

    assert_true(stage_set(1, 4, NAMES("a/of-another-task")));
    assert_refused(publish(1, 4), "two tasks wrote");
}

static void a_half_published_set_is_cleared_by_the_next_master(void **state)
{
    (void)state;
    lead(1);
    assert_true(stage_set(1, 0, NAMES("first", "second")) && stage_set(1, 1, NAMES("late/x")));
    assert_int_equal(unlink(OUTPUT "/.faro/epoch-1/staging/reduce-3.attempt-0.files/1"), 0);
    assert_int_equal(publish(1, 0), -1);
    assert_int_equal(access(OUTPUT "/first", F_OK), 0);
    lead(2);
    assert_true(stage_set(2, 0, NAMES("third")));
    assert_succeeds(publish(2, 0));
    assert_int_equal(access(OUTPUT "/first", F_OK), -1);

    assert_false(stage_set(1, 2, NAMES("later")));
    assert_int_equal(publish(1, 1), -1);
    assert_int_equal(output_retract_part(OUTPUT, 1, attempt(1), "part-r-00003", &error), -1);
    assert_int_equal(access(OUTPUT "/late", F_OK), -1);
    assert_true(output_has_part(OUTPUT, "part-r-00003", 5));
}

static void names_stay_inside_the_output(void **state)
{
    (void)state;
    for (const char *const *name = NAMES("", "/a", "a/", "a//b", "..", "a/../b", "./a", "_SUCCESS",
                                         "_SUCCESS/a", ".faro/x");
         *name; name++)
        assert_false(is_output_name(faro_text(*name)));
    assert_false(is_output_name(bytes_of("a\0b", 3)));
    assert_true(is_output_name(faro_text("year=2001/a b/..c")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_temp_directory(an_output_goes_from_absent_to_finished),
        test_in_temp_directory(what_faro_did_not_make_is_foreign),
        test_in_temp_directory(a_deposed_master_can_publish_nothing),
        test_in_temp_directory(an_epoch_has_one_master_who_yields_to_a_later_one),
        test_in_temp_directory(a_deposed_master_leaves_the_new_ones_checkpoints),
        test_in_temp_directory(clearing_removes_the_staged_parts_of_all_epochs),
        test_in_temp_directory(a_set_replaces_all_that_the_task_published),
        test_in_temp_directory(a_half_published_set_is_cleared_by_the_next_master),
        cmocka_unit_test(names_stay_inside_the_output),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
