#include "format/formats.h"
#include "format/splits.h"
#include "support.h"

#include <inttypes.h>
#include <stdio.h>

static struct error error;

/* Adds files f0, f1 and so on, which exist in the plan alone, from sizes with commas. */
static void add_files(struct input_plan *plan, const char *sizes)
{
    for (char *rest; *sizes; sizes = rest + (*rest == ',')) {
        struct input_file file = {.size = strtoull(sizes, &rest, 10)};
        assert_true(asprintf(&file.path, "f%zu", plan->files.count) > 0);
        assert_true(ARRAY_PUSH(&plan->files, file));
        plan->total_bytes += file.size;
    }
}

/* Compares in the reference tables' notation, and frees the plan. */
static void assert_splits(struct input_plan *plan, const char *expected)
{
    struct buffer text = {0};
    for (size_t i = 0; i < plan->splits.count; i++) {
        struct input_split split = plan->splits.items[i];
        for (size_t j = 0; j < split.count; j++) {
            struct input_range range = plan->ranges.items[split.first + j];
            if (text.size)
                buffer_append(&text, j ? "," : " ", 1);
            buffer_printf(&text, "%s:%" PRIu64 "+%" PRIu64, range.path, range.start, range.length);
        }
    }
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
    input_plan_free(plan);
}

static int split_at(struct input_plan *plan, const char *max, const char *min)
{
    struct params params = {0};
    if (max)
        set_param(&params, PARAM_SPLIT_MAX, max);
    if (min)
        set_param(&params, PARAM_SPLIT_MIN, min);
    int result = split_files(plan, &params, CUT_ANYWHERE, &error);
    params_free(&params);
    return result;
}

static void assert_plan(const char *sizes, const char *max, const char *min, const char *expected)
{
    struct input_plan plan = {0};
    add_files(&plan, sizes);
    assert_succeeds(split_at(&plan, max, min));
    assert_splits(&plan, expected);
}

static void files_are_cut_as_in_hadoop(void **state)
{
    (void)state;
    struct table table;
    size_t rows = 0;
    for (table_open(&table, data_path("hadoop/splits/text.tsv")); table_next(&table);) {
        bool is_compressed = strchr(table.fields[0].data, '.');
        if (is_compressed)
            continue;
        /* The rule of Hadoop's new API. */
        uint64_t block = table_number(&table, 1), max = table_number(&table, 3);
        uint64_t split_size = MAX(table_number(&table, 2), max ? MIN(max, block) : block);
        struct input_plan plan = {0};
        add_files(&plan, table.fields[0].data);
        for (size_t i = 0; i < plan.files.count; i++)
            assert_succeeds(cut_into_splits(&plan, plan.files.items[i].path,
                                            plan.files.items[i].size, split_size, &error));
        assert_splits(&plan, table.fields[4].data);
        rows++;
    }
    assert_int_equal(rows, 23);
    table_close(&table);
}

/* Plain files have no blocks, so only the rows with Hadoop's default size of block apply. */
static void a_number_of_maps_is_met_as_by_hadoop_streaming(void **state)
{
    (void)state;
    struct table table;
    size_t rows = 0;
    for (table_open(&table, data_path("hadoop/splits/text-oldapi.tsv")); table_next(&table);) {
        if (table_number(&table, 1) != 128 * MIB)
            continue;
        struct params params = {0};
        struct input_plan plan = {0};
        set_param(&params, PARAM_MAPS, table.fields[4].data);
        set_param(&params, PARAM_COMBINE_INPUT, "false");
        add_files(&plan, table.fields[0].data);
        assert_succeeds(split_files(&plan, &params, CUT_ANYWHERE, &error));
        assert_splits(&plan, table.fields[5].data);
        params_free(&params);
        rows++;
    }
    assert_int_equal(rows, 10);
    table_close(&table);
}

static void small_files_are_packed_as_in_hadoop(void **state)
{
    (void)state;
    struct table table;
    size_t rows = 0;
    for (table_open(&table, data_path("hadoop/splits/combine.tsv")); table_next(&table);) {
        bool has_only_small_files = !strncmp(table.fields[0].data, "100,", 4);
        if (!has_only_small_files)
            continue;
        assert_plan(table.fields[0].data, table_number(&table, 1) ? table.fields[1].data : NULL,
                    NULL, table.fields[2].data);
        rows++;
    }
    assert_int_equal(rows, 3);
    table_close(&table);
}

static void packing_keeps_the_input_order(void **state)
{
    (void)state;
    assert_plan("250,0,30,700,10,10", "300", NULL,
                "f0:0+250,f2:0+30 f3:0+300 f3:300+300 f3:600+100 f4:0+10,f5:0+10");
}

static void a_split_holds_a_bounded_number_of_files(void **state)
{
    (void)state;
    struct input_plan plan = {0};
    for (int i = 0; i < 2 * MAX_FILES_IN_SPLIT + 1; i++)
        add_files(&plan, "1");
    assert_succeeds(split_at(&plan, NULL, NULL));
    assert_int_equal(plan.splits.count, 3);
    assert_int_equal(plan.splits.items[1].count, MAX_FILES_IN_SPLIT);
    input_plan_free(&plan);
}

static void the_split_size_follows_the_input_or_the_parameters(void **state)
{
    (void)state;
    assert_int_equal(default_split_size(SIZING_BY_ROOT, 0), MIB);
    assert_int_equal(default_split_size(SIZING_BY_ROOT, 64 * MIB), MIB);
    assert_int_equal(default_split_size(SIZING_BY_ROOT, 64 * MIB + 1), 2 * MIB);
    assert_int_equal(default_split_size(SIZING_BY_ROOT, 1000000000), 4 * MIB);
    assert_int_equal(default_split_size(SIZING_BY_ROOT, 10000000000), 16 * MIB);
    assert_int_equal(default_split_size(SIZING_BY_ROOT, UINT64_MAX), 128 * MIB);
    assert_plan("3", "1", NULL, "f0:0+1 f0:1+1 f0:2+1");
    assert_plan("3", "1", "2", "f0:0+2 f0:2+1");
    assert_plan("6000000000", "5G", NULL, "f0:0+5368709120 f0:5368709120+631290880");
}

static void reducers_follow_the_input(void **state)
{
    (void)state;
    const uint64_t cases[][2] = {{0, 1},
                                 {4 * MIB, 1},
                                 {4 * MIB + 1, 2},
                                 {50000000, 16},
                                 {1000000000, 128},
                                 {10000000000, 512},
                                 {UINT64_MAX, 4096}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(default_reducers(SIZING_BY_ROOT, cases[i][0], false), cases[i][1]);
}

static size_t count_default_splits(enum sizing sizing, uint64_t files, uint64_t size,
                                   bool is_compressed)
{
    struct input_plan plan = {.sizing = sizing};
    for (uint64_t i = 0; i < files; i++) {
        add_files(&plan, "0");
        plan.files.items[i].size = size;
        plan.files.items[i].is_compressed = is_compressed;
    }
    plan.total_bytes = files * size;
    assert_succeeds(split_at(&plan, NULL, NULL));
    size_t count = plan.splits.count;
    input_plan_free(&plan);
    return count;
}

static void files_of_any_size_give_work_to_many_slots(void **state)
{
    (void)state;
    for (uint64_t files = 1; files < 5000; files += 1 + files / 20) {
        for (uint64_t ratio = 1; ratio < 9; ratio++) {
            assert_in_range(
                count_default_splits(SIZING_BY_ROOT, files, 1000000000 / files / ratio, ratio > 1),
                128, 800);
            assert_in_range(
                count_default_splits(SIZING_BY_ROOT, files, 50000000 / files / ratio, ratio > 1),
                16, 150);
        }
    }
}

/* The figures are what that release gives. */
static void a_job_of_the_first_release_keeps_its_sizes(void **state)
{
    (void)state;
    const enum sizing first = SIZING_OF_FIRST_RELEASE;
    assert_int_equal(default_split_size(first, 64 * MIB), 4 * MIB);
    assert_int_equal(default_split_size(first, 64 * MIB + 1), 8 * MIB);
    assert_int_equal(default_split_size(first, UINT64_MAX), 128 * MIB);
    assert_int_equal(count_default_splits(first, 1, 1000000000, false), 15);
    assert_int_equal(count_default_splits(first, 1, 50000000, true), 12);
    assert_int_equal(count_default_splits(first, 10, 3000000, false), 5);
    assert_int_equal(default_reducers(first, 50000000, false), 1);
    assert_int_equal(default_reducers(first, 50000000, true), 16);
    assert_int_equal(default_reducers(first, 500000000, true), 16);
    assert_int_equal(default_reducers(first, 10000000000, true), 256);
}

static void hopeless_split_sizes_are_refused(void **state)
{
    (void)state;
    struct input_plan plan = {0};
    add_files(&plan, "9000000,9000000");
    assert_refused(split_at(&plan, "0", NULL), "--split-size");
    assert_refused(split_at(&plan, "lots", NULL), "'lots'");
    assert_refused(split_at(&plan, "1", NULL), "--split-size");
    assert_int_equal(plan.ranges.count, 0);
    input_plan_free(&plan);
}

static void empty_input_is_a_success(void **state)
{
    (void)state;
    write_file("no-files/_SUCCESS", FARO_EMPTY);
    write_file("empty", FARO_EMPTY);
    static const struct params no_params;
    const char *inputs[] = {"no-files", "empty"};
    struct input_request request = {inputs, COUNT_OF(inputs), .params = &no_params};
    struct input_plan plan = {0};
    assert_succeeds(text_input_format.plan(&request, &plan, &error));
    assert_int_equal(plan.files.count, 1);
    assert_splits(&plan, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_are_cut_as_in_hadoop),
        cmocka_unit_test(a_number_of_maps_is_met_as_by_hadoop_streaming),
        cmocka_unit_test(small_files_are_packed_as_in_hadoop),
        cmocka_unit_test(packing_keeps_the_input_order),
        cmocka_unit_test(a_split_holds_a_bounded_number_of_files),
        cmocka_unit_test(the_split_size_follows_the_input_or_the_parameters),
        cmocka_unit_test(reducers_follow_the_input),
        cmocka_unit_test(files_of_any_size_give_work_to_many_slots),
        cmocka_unit_test(a_job_of_the_first_release_keeps_its_sizes),
        cmocka_unit_test(hopeless_split_sizes_are_refused),
        test_in_temp_directory(empty_input_is_a_success),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
