#include "support.h"
#include "vfs/backend.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static struct error error;

static void assert_absolute(const char *path, const char *directory, const char *rest)
{
    char *actual = vfs_absolute(path, &error);
    struct buffer expected = {0};
    buffer_printf(&expected, "%s%s", directory, rest);
    assert_non_null(actual);
    assert_string_equal(actual, expected.data);
    buffer_free(&expected);
    free(actual);
}

static void paths_become_absolute(void **state)
{
    (void)state;
    char *here = getcwd(NULL, 0);
    write_file("a/b/file", FARO_EMPTY);
    assert_int_equal(symlink("a/b", "link"), 0);
    assert_absolute("/", "", "/");
    assert_absolute("/../x//y/./", "", "/x/y");
    assert_absolute("file:///x/y", "", "/x/y");
    assert_absolute("file:/x", "", "/x");
    assert_absolute("file://localhost/x", "", "/x");
    assert_absolute(".", here, "");
    assert_absolute("t_16:00.txt", here, "/t_16:00.txt");
    assert_absolute("file:x", here, "/file:x");
    assert_absolute("a/b/../c", here, "/a/c");
    assert_absolute("link/../../c", here, "/link/../../c");
    free(here);
}

static void other_schemes_and_empty_paths_are_refused(void **state)
{
    (void)state;
    struct vfs_status status;
    assert_refused(vfs_stat("s3a://bucket/key", &status, &error), "scheme 's3a'");
    assert_refused(vfs_make_directories("hdfs:///x", &error), "hdfs:///x");
    assert_refused(vfs_stat("file://elsewhere/x", &status, &error), "host");
    assert_refused(vfs_remove_tree("", &error), "empty");
}

static void readers_of_a_held_file_share_its_first_opening(void **state)
{
    (void)state;
    struct vfs_hold hold;
    struct vfs_pin pin;
    char text[6] = "";
    write_file("held", faro_text("first"));
    vfs_hold_open(&hold, "held");
    vfs_pin_size(&pin, "held", 2);
    struct vfs_file *pinned = vfs_open("held", VFS_READ, &error);
    vfs_unpin(&pin);
    assert_int_equal(vfs_size(pinned), 2);
    assert_succeeds(vfs_close(pinned, &error));

    assert_int_equal(unlink("held"), 0);
    struct vfs_file *again = vfs_open("held", VFS_READ, &error);
    assert_non_null(again);
    assert_succeeds(vfs_read(again, text, vfs_size(again), 0, &error));
    assert_string_equal(text, "first");
    assert_succeeds(vfs_close(again, &error));
    vfs_release(&hold);
    assert_null(vfs_open("held", VFS_READ, &error));
}

static void files_are_created_appended_to_and_read(void **state)
{
    (void)state;
    struct vfs_file *file = vfs_open("log", VFS_CREATE, &error);
    assert_succeeds(vfs_write(file, "one", 3, &error));
    assert_succeeds(vfs_sync(file, &error));
    assert_succeeds(vfs_close(file, &error));
    assert_null(vfs_open("log", VFS_CREATE, &error));
    assert_int_equal(errno, EEXIST);

    file = vfs_open("log", VFS_APPEND, &error);
    assert_succeeds(vfs_write(file, "two", 3, &error));
    assert_int_equal(vfs_size(file), 6);
    assert_succeeds(vfs_close(file, &error));

    char bytes[4];
    file = vfs_open("log", VFS_READ, &error);
    assert_succeeds(vfs_read(file, bytes, 4, 2, &error));
    assert_memory_equal(bytes, "etwo", 4);
    assert_int_equal(vfs_read(file, bytes, 4, 3, &error), -1);
    assert_contains(error.message, "log: it ends before byte 7");
    assert_succeeds(vfs_close(file, &error));
}

static void only_regular_files_open(void **state)
{
    (void)state;
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_null(vfs_open("pipe", VFS_READ, &error));
    assert_contains(error.message, "pipe: it is not a regular file");
    assert_null(vfs_open(".", VFS_READ, &error));
    assert_int_equal(errno, EISDIR);
    assert_null(vfs_open("missing", VFS_READ, &error));
    assert_int_equal(errno, ENOENT);
    assert_contains(error.message, "missing");
}

static void directories_are_made_and_listed_in_byte_order(void **state)
{
    (void)state;
    assert_succeeds(vfs_make_directories("d/b/c/", &error));
    assert_succeeds(vfs_make_directories("d/b/c", &error));
    assert_int_equal(vfs_make_directory("d/b", &error), -1);
    assert_int_equal(errno, EEXIST);
    write_file("d/\xc3\xa9", FARO_EMPTY);
    write_file("d/Z", FARO_EMPTY);
    assert_int_equal(vfs_make_directories("d/Z", &error), -1);
    assert_int_equal(errno, ENOTDIR);

    struct vfs_names names;
    assert_succeeds(vfs_list("d", &names, &error));
    assert_int_equal(names.list.count, 3);
    assert_string_equal(names.list.items[0], "Z");
    assert_string_equal(names.list.items[1], "b");
    assert_string_equal(names.list.items[2], "\xc3\xa9");
    vfs_names_free(&names);
}

static void renaming_replaces_a_file(void **state)
{
    (void)state;
    struct vfs_status status;
    write_file("new", LITERAL("12345"));
    write_file("old", LITERAL("1"));
    assert_succeeds(vfs_rename("new", "old", &error));
    assert_succeeds(vfs_stat("old", &status, &error));
    assert_int_equal(status.kind, VFS_FILE);
    assert_int_equal(status.size, 5);
    assert_int_equal(vfs_remove("new", &error), -1);
    assert_int_equal(errno, ENOENT);
}

static void store_paths_have_one_spelling_and_need_a_store(void **state)
{
    (void)state;
    struct vfs_status status;
    assert_absolute("HDFS:/a//b/../c/", "", "faro:///a/c");
    assert_absolute("faro:///../..", "", "faro:///");
    assert_absolute("faro://", "", "faro:///");
    assert_absolute("har:/x.har/./a", "", "har:///x.har/a");
    assert_absolute("har://file-localhost/x.har/", "", "har://file-localhost/x.har");
    assert_refused(vfs_stat("faro:///x", &status, &error), "--store DIR or set FARO_STORE");
    assert_refused(vfs_stat("hdfs://namenode:8020/x", &status, &error), "write hdfs:///PATH");
}

static void a_backend_says_what_it_lacks(void **state)
{
    (void)state;
    vfs_set_store(&(struct vfs_backend){.name = "this store"});
    assert_refused(vfs_truncate("hdfs:///x", 0, &error),
                   "cannot truncate faro:///x: this store does not allow it");
    assert_int_equal(errno, ENOTSUP);
    assert_refused(vfs_rename("faro:///x", "x", &error), "different file systems");
    assert_int_equal(errno, EXDEV);
    vfs_set_store(NULL);
}

static void assert_only_file(const char *name, faro_bytes expected)
{
    struct vfs_names names;
    assert_succeeds(vfs_list(".", &names, &error));
    assert_int_equal(names.list.count, 1);
    vfs_names_free(&names);
    struct buffer content = read_file(name);
    assert_bytes_equal(buffer_bytes(&content), expected);
    buffer_free(&content);
}

static void a_created_file_appears_whole_or_not_at_all(void **state)
{
    (void)state;
    struct vfs_file *file = vfs_create("f", &(struct vfs_creation){0}, &error);
    assert_succeeds(vfs_write(file, "slow", 4, &error));
    assert_int_equal(access("f", F_OK), -1);
    write_file("f", LITERAL("quick"));
    assert_int_equal(vfs_close(file, &error), -1);
    assert_int_equal(errno, EEXIST);
    assert_only_file("f", LITERAL("quick"));

    file = vfs_create("f", &(struct vfs_creation){.replaces = true}, &error);
    assert_succeeds(vfs_write(file, "half", 4, &error));
    vfs_abandon(file);
    file = vfs_open("f", VFS_APPEND, &error);
    assert_succeeds(vfs_write(file, "more", 4, &error));
    vfs_abandon(file);
    assert_only_file("f", LITERAL("quick"));

    file = vfs_create("f", &(struct vfs_creation){.replaces = true}, &error);
    assert_succeeds(vfs_write(file, "new", 3, &error));
    assert_succeeds(vfs_close(file, &error));
    assert_only_file("f", LITERAL("new"));
}

static void removing_a_tree_does_not_follow_links(void **state)
{
    (void)state;
    write_file("kept/file", FARO_EMPTY);
    write_file("tree/a/.b", FARO_EMPTY);
    assert_int_equal(symlink("../kept", "tree/link"), 0);
    assert_int_equal(symlink("kept", "link"), 0);
    assert_succeeds(vfs_remove_tree("tree", &error));
    assert_succeeds(vfs_remove_tree("link/", &error));
    assert_succeeds(vfs_remove_tree("missing", &error));
    assert_int_equal(access("tree", F_OK), -1);
    assert_int_equal(access("link", F_OK), -1);
    assert_int_equal(access("kept/file", F_OK), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_temp_directory(paths_become_absolute),
        test_in_temp_directory(other_schemes_and_empty_paths_are_refused),
        test_in_temp_directory(readers_of_a_held_file_share_its_first_opening),
        test_in_temp_directory(files_are_created_appended_to_and_read),
        test_in_temp_directory(only_regular_files_open),
        test_in_temp_directory(directories_are_made_and_listed_in_byte_order),
        test_in_temp_directory(renaming_replaces_a_file),
        test_in_temp_directory(store_paths_have_one_spelling_and_need_a_store),
        test_in_temp_directory(a_backend_says_what_it_lacks),
        test_in_temp_directory(a_created_file_appears_whole_or_not_at_all),
        test_in_temp_directory(removing_a_tree_does_not_follow_links),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
