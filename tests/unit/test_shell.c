#include "shell/display.h"
#include "shell/shell.h"
#include "support.h"
#include "vfs/har_index.h"

static void sizes_round_as_in_hadoop(void **state)
{
    (void)state;
    static const struct {
        uint64_t size;
        const char *shown;
    } cases[] = {
        {0, "0"},           {1023, "1023"},       {1024, "1 K"}, {1025, "1.0 K"},
        {1280, "1.3 K"},    {MIB - 1, "1.0 M"},   {MIB, "1 M"},  {MIB - 52, "1023.9 K"},
        {GIB << 10, "1 T"}, {INT64_MAX, "8.0 E"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(display_size(cases[i].size, true).text, cases[i].shown);
}

static void paths_hash_as_in_hadoop(void **state)
{
    (void)state;
    struct table table;
    size_t rows = 0;
    table_open(&table, data_path("hadoop/har/hashes.tsv"));
    for (; table_next(&table); rows++)
        assert_int_equal(har_hash(table.fields[0].data), table_number(&table, 1));
    table_close(&table);
    assert_int_equal(rows, 4);
}

static size_t copies_asked_for;

/* Copies all but the last file, and counts them. */
static void copy_all_but_one(const struct copy_rules *rules, struct file_copy *copies, size_t count)
{
    copies_asked_for += count;
    copy_files_in_turn(rules, copies, count - 1);
    copies[count - 1].failure = strdup("a rank was lost");
}

static void the_caller_supplies_streams_directory_and_copying(void **state)
{
    (void)state;
    write_file("else[where/whole/a", LITERAL("1"));
    write_file("else[where/wrecked/a", LITERAL("2"));
    write_file("else[where/wrecked/b", LITERAL("3"));
    struct error error;
    struct params params = {0};
    set_param(&params, PARAM_DEFAULT_FS, "file:///");
    char *printed, *directory = vfs_absolute("else[where", &error);
    size_t size;
    FILE *stream = open_memstream(&printed, &size);
    struct shell shell = {
        .out = stream,
        .err = stream,
        .directory = directory,
        .user = "someone",
        .params = &params,
        .copy_files = copy_all_but_one,
    };
    assert_int_equal(shell_run(&shell, (char *[]){"-mkdir", "to", NULL}), 0);
    assert_int_equal(shell_run(&shell, (char *[]){"-moveFromLocal", "w*", "to", NULL}), 1);
    assert_int_equal(shell_run(&shell, (char *[]){"-find", "-name", "?", NULL}), 0);
    fclose(stream);
    assert_int_equal(copies_asked_for, 3);
    assert_string_equal(printed, "moveFromLocal: a rank was lost\n"
                                 "to/whole/a\nto/wrecked/a\nwrecked/a\nwrecked/b\n");
    free(printed);
    free(directory);
    params_free(&params);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_round_as_in_hadoop),
        cmocka_unit_test(paths_hash_as_in_hadoop),
        test_in_temp_directory(the_caller_supplies_streams_directory_and_copying),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
