#include "support.h"

#include "streaming/config/key_fields.h"
#include "streaming/config/sort_key.h"
#include "streaming/files/program.h"

static int sign(int64_t number)
{
    return (number > 0) - (number < 0);
}

static struct key_fields fields_of(const char *options, const char *separator)
{
    struct error error;
    struct key_fields fields = {0};
    assert_succeeds(key_fields_parse(&fields, options, separator, &error));
    return fields;
}

static int compare_keys(const char *options, const char *separator, faro_bytes a, faro_bytes b)
{
    struct key_fields fields = fields_of(options, separator);
    struct buffer left = {0}, right = {0};
    key_fields_append_order(&fields, a, &left);
    key_fields_append_order(&fields, b, &right);
    int order = fields.spans.count ? bytes_compare(buffer_bytes(&left), buffer_bytes(&right))
                                   : bytes_compare(a, b);
    buffer_free(&left);
    buffer_free(&right);
    key_fields_free(&fields);
    return sign(order);
}

/* Hadoop misplaces the fields after the first when the separator has several bytes. */
static bool hadoop_misplaces(faro_bytes separator, const char *options)
{
    return separator.size > 1 && strcmp(options, "-k1,1") != 0;
}

static void hashes_are_hadoops(void **state)
{
    (void)state;
    struct table table;
    size_t rows = 0;
    for (table_open(&table, data_path("hadoop/partition/keyfield-partition.tsv"));
         table_next(&table);) {
        if (hadoop_misplaces(table.fields[0], table.fields[1].data))
            continue;
        rows++;
        struct key_fields fields = fields_of(table.fields[1].data, table.fields[0].data);
        if ((key_fields_hash(&fields, table.fields[2]) & INT32_MAX) != table_number(&table, 7))
            fail_msg("'%s' of '%s'", table.fields[1].data, table.fields[2].data);
        key_fields_free(&fields);
    }
    table_close(&table);
    assert_true(rows > 200);
}

/* Hadoop puts 007 before 7. Here they are equal, as in sort. */
static bool has_leading_zero(faro_bytes key)
{
    for (size_t at = 0; at + 1 < key.size; at++)
        if (key.data[at] == '0' && strchr("0123456789", key.data[at + 1]) &&
            (!at || !strchr("0123456789", key.data[at - 1])))
            return true;
    return false;
}

static void order_is_hadoops(void **state)
{
    (void)state;
    struct table table;
    struct buffer last_key = {0};
    uint64_t last_rank = 0;
    size_t compared = 0;
    bool has_last = false;
    struct buffer last_setting = {0}, setting = {0};
    for (table_open(&table, data_path("hadoop/partition/keyfield-order.tsv"));
         table_next(&table);) {
        const char *separator = table.fields[0].data, *options = table.fields[1].data;
        if ((strchr(options, 'n') && has_leading_zero(table.fields[3])) ||
            hadoop_misplaces(table.fields[0], options))
            continue;
        buffer_truncate(&setting, 0);
        buffer_printf(&setting, "%s %s", separator, options);
        has_last = bytes_equal(buffer_bytes(&setting), buffer_bytes(&last_setting));
        uint64_t rank = table_number(&table, 2);
        if (has_last && compare_keys(options, separator, table.fields[3],
                                     buffer_bytes(&last_key)) != sign((int64_t)(rank - last_rank)))
            fail_msg("'%s' under '%s' after '%s'", table.fields[3].data, options,
                     buffer_text(&last_key));
        compared += has_last;
        last_rank = rank;
        buffer_truncate(&last_key, 0);
        buffer_append(&last_key, table.fields[3].data, table.fields[3].size);
        buffer_truncate(&last_setting, 0);
        buffer_printf(&last_setting, "%s", setting.data);
    }
    table_close(&table);
    buffer_free(&last_key);
    buffer_free(&last_setting);
    buffer_free(&setting);
    assert_true(compared > 200);
}

/* The keys on which Hadoop contradicts itself, or on which Faro follows sort. */
static bool is_disputed(const char *key, const char *options)
{
    static const char *const numbers[] = {"-0",  "01",    "+3",    " 4", "1e3",
                                          "abc", "1,000", "12abc", "00"};
    for (size_t i = 0; !strcmp(options, "-n") && i < COUNT_OF(numbers); i++)
        if (!strcmp(key, numbers[i]))
            return true;
    return false;
}

/* Sign i of a row compares its key with the i-th key under the same options. */
static void odd_keys_compare_as_in_hadoop(void **state)
{
    (void)state;
    const char *path = data_path("hadoop/partition/keyfield-pairs.tsv");
    struct table left, right;
    size_t compared = 0;
    for (table_open(&left, path); table_next(&left);) {
        const char *options = left.fields[1].data, *signs = left.fields[3].data;
        for (table_open(&right, path); table_next(&right);) {
            if (strcmp(options, right.fields[1].data) != 0)
                continue;
            char hadoops = *signs++;
            faro_bytes a = left.fields[2], b = right.fields[2];
            int order = compare_keys(options, left.fields[0].data, a, b);
            /* Where both lack the field, Hadoop puts each before the other. */
            bool both_lack =
                order == 0 && strcmp(options, "-n") != 0 && a.size < 3 && hadoops != '=';
            if (both_lack || is_disputed(a.data, options) || is_disputed(b.data, options))
                continue;
            if ("<=>"[order + 1] != hadoops)
                fail_msg("'%s' and '%s' under '%s'", a.data, b.data, options);
            compared++;
        }
        table_close(&right);
    }
    table_close(&left);
    assert_true(compared > 400);
}

static void numbers_of_any_length_are_in_order(void **state)
{
    (void)state;
    static const char *const rising[] = {"",
                                         "-1e+30",
                                         "-100000000000000000000001",
                                         "-100000000000000000000000",
                                         "-9223372036854775808",
                                         "-9223372036854775807",
                                         "-10",
                                         "-9.5",
                                         "-9",
                                         "-0.01",
                                         "-1e-05",
                                         "0",
                                         "2.5e-300",
                                         "1e-05",
                                         ".001",
                                         "0.01",
                                         "1",
                                         "1.05",
                                         "1.5",
                                         "+3",
                                         "   4",
                                         "10",
                                         "9999999.0",
                                         "1.0E7",
                                         "1700000000000000001",
                                         "1700000000000000050",
                                         "1700000000000000100",
                                         "100000000000000000000000"};
    for (size_t a = 0; a < COUNT_OF(rising); a++) {
        for (size_t b = 0; b < COUNT_OF(rising); b++) {
            int expected = sign((int64_t)(a - b));
            assert_int_equal(compare_keys("-n", "\t", faro_text(rising[a]), faro_text(rising[b])),
                             expected);
            assert_int_equal(
                compare_keys("-k1,1nr", "\t", faro_text(rising[a]), faro_text(rising[b])),
                -expected);
        }
    }
    assert_int_equal(compare_keys("-n", "\t", LITERAL("007.50"), LITERAL("7.5")), 0);
    assert_int_equal(compare_keys("-n", "\t", LITERAL("-0"), LITERAL("pear")), 0);
    assert_int_equal(compare_keys("-n", "\t", LITERAL("1200"), LITERAL("0.012e5")), 0);
    assert_int_equal(compare_keys("-n", "\t", LITERAL("3"), LITERAL("3eggs")), 0);
}

static void a_separator_of_several_bytes_parts_fields_as_any_other(void **state)
{
    (void)state;
    struct key_fields fields = fields_of("-k2,2", "::");
    assert_int_equal(key_fields_hash(&fields, LITERAL("a::b")), 'b');
    assert_int_equal(key_fields_hash(&fields, LITERAL("other::b::c")), 'b');
    key_fields_free(&fields);
    assert_int_equal(compare_keys("-k3,3n", "::", LITERAL("a::b::19"), LITERAL("a::b::21")), -1);
}

static void malformed_key_options_are_refused(void **state)
{
    (void)state;
    static const char *const malformed[] = {"k1", "-k", "-k0", "-k1.0", "-k1,", "-k1x", "-g", "-"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        struct error error;
        struct key_fields fields = {0};
        assert_refused(key_fields_parse(&fields, malformed[i], "\t", &error), malformed[i]);
        key_fields_free(&fields);
    }
}

static void sort_keys_order_by_key_then_value_and_read_back(void **state)
{
    (void)state;
    for (int round = 0; round < 5000; round++) {
        struct sort_key_layout layout = {random_below(2), random_below(2)};
        struct buffer keys[2] = {{0}}, values[2] = {{0}}, encoded[2] = {{0}}, room = {0};
        for (int i = 0; i < 2; i++) {
            append_random(&keys[i], random_below(4), LITERAL("\0\1\xff"));
            append_random(&values[i], random_below(3), LITERAL("\0\1\xff"));
            struct line line = {buffer_bytes(&keys[i]), buffer_bytes(&values[i]), true}, read;
            sort_key_append(&encoded[i], layout, LITERAL("\0"), &line);
            assert_int_not_equal(sort_key_read(buffer_bytes(&encoded[i]), layout, &room, &read), 0);
            assert_bytes_equal(read.key, line.key);
            assert_bytes_equal(read.value, line.value);
        }
        int expected = bytes_compare(buffer_bytes(&keys[0]), buffer_bytes(&keys[1]));
        if (!expected)
            expected = bytes_compare(buffer_bytes(&values[0]), buffer_bytes(&values[1]));
        assert_int_equal(sign(bytes_compare(buffer_bytes(&encoded[0]), buffer_bytes(&encoded[1]))),
                         sign(expected));
        for (int i = 0; i < 2; i++) {
            buffer_free(&keys[i]);
            buffer_free(&values[i]);
            buffer_free(&encoded[i]);
        }
        buffer_free(&room);
    }
}

static void commands_split_as_in_hadoop(void **state)
{
    (void)state;
    struct word_list list = {0};
    split_command("  awk '{print $1, \"x\"}' a\"b c\"d '' | \\n ", &list);
    assert_bytes_equal(buffer_bytes(&list.text),
                       LITERAL("awk\0{print $1, \"x\"}\0a\0b c\0d\0|\0\\n\0"));
    word_list_free(&list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hashes_are_hadoops),
        cmocka_unit_test(order_is_hadoops),
        cmocka_unit_test(odd_keys_compare_as_in_hadoop),
        cmocka_unit_test(numbers_of_any_length_are_in_order),
        cmocka_unit_test(a_separator_of_several_bytes_parts_fields_as_any_other),
        cmocka_unit_test(malformed_key_options_are_refused),
        cmocka_unit_test(sort_keys_order_by_key_then_value_and_read_back),
        cmocka_unit_test(commands_split_as_in_hadoop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
