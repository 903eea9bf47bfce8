/* The keyvalue and nline formats, against Hadoop's records. */
#include "format/formats.h"
#include "format/writable.h"
#include "support.h"

static struct error error;

/* Appends "map|key|value" for each record. */
static void read_input(const struct input_format *format, const char *path,
                       const struct params *params, struct buffer *to)
{
    struct input_request request = {.arguments = &path, .argument_count = 1, .params = params};
    struct input_plan plan = {0};
    assert_succeeds(format->plan(&request, &plan, &error));
    assert_int_equal(plan.ranges.count, plan.splits.count);
    for (size_t map = 0; map < plan.ranges.count; map++) {
        struct reader *reader = format->open(&plan.ranges.items[map], params, &error);
        assert_succeeds(!reader);
        int status;
        for (struct batch batch; (status = reader->next(reader, &batch, &error)) > 0;) {
            for (size_t i = 0; i < batch.count; i++) {
                char room[COPY_SLACK];
                faro_bytes key = record_key(&reader->schema, &batch.records[i], room),
                           value = batch.records[i].value;
                buffer_printf(to, "%zu|", format == &n_line_input_format ? map : 0);
                assert_succeeds(writable_print(reader->schema.key, key, to, &error));
                buffer_printf(to, "|%.*s\n", (int)value.size, value.data);
            }
        }
        assert_succeeds(status);
        reader_close(reader);
    }
    input_plan_free(&plan);
}

static void keys_and_values_are_hadoops_at_every_split_size(void **state)
{
    (void)state;
    static const char *const separators[] = {"\t", ",", "::"};
    struct buffer expected = {0}, read = {0};
    struct params params = {0};
    for (uint64_t size = 1; size < 80; size++) {
        struct table table;
        table_open(&table, data_path("hadoop/lines/keyvalue.tsv"));
        while (table_next(&table))
            buffer_printf(&expected, "0|%s|%s\n", table.fields[1].data, table.fields[2].data);
        table_close(&table);
        set_number_param(&params, PARAM_SPLIT_MAX, size);
        for (size_t i = 0; i < COUNT_OF(separators); i++) {
            set_param(&params, PARAM_KEY_VALUE_SEPARATOR, separators[i]);
            read_input(&key_value_input_format, data_path("hadoop/lines/keyvalue.txt"), &params,
                       &read);
        }
    }
    assert_string_equal(read.data, expected.data);
    buffer_free(&expected);
    buffer_free(&read);
    params_free(&params);
}

static void each_map_has_the_lines_that_it_has_in_hadoop(void **state)
{
    (void)state;
    struct buffer expected = {0}, read = {0};
    struct params params = {0};
    struct table table;
    table_open(&table, data_path("hadoop/lines/nline.tsv"));
    for (uint64_t line = 0; table_next(&table); line++) {
        /* Hadoop reads an empty first line twice, once in a split of no length. */
        if (!table_number(&table, 3))
            continue;
        if (!table_number(&table, 4)) {
            line = 0;
            set_param(&params, PARAM_LINES_PER_MAP, table.fields[1].data);
            read_input(&n_line_input_format, data_path("hadoop/lines/%s", table.fields[0].data),
                       &params, &read);
        }
        buffer_printf(&expected, "%u|%s|%s\n", (unsigned)(line / table_number(&table, 1)),
                      table.fields[4].data, table.fields[5].data);
    }
    assert_string_equal(read.data, expected.data);
    table_close(&table);
    buffer_free(&expected);
    buffer_free(&read);
    params_free(&params);
}

static void a_byte_order_mark_and_mixed_line_ends_make_no_extra_map(void **state)
{
    (void)state;
    struct params params = {0};
    struct buffer read = {0};
    write_file("in", LITERAL("\xef\xbb\xbf"
                             "a\r\n\rb\n\nc"));
    read_input(&n_line_input_format, "in", &params, &read);
    assert_string_equal(read.data, "0|0|a\n1|6|\n2|7|b\n3|9|\n4|10|c\n");
    buffer_free(&read);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_and_values_are_hadoops_at_every_split_size),
        cmocka_unit_test(each_map_has_the_lines_that_it_has_in_hadoop),
        test_in_temp_directory(a_byte_order_mark_and_mixed_line_ends_make_no_extra_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
