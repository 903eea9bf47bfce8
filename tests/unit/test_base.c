#include "base/crc32c.h"
#include "base/number.h"
#include "base/units.h"
#include "support.h"

#include <errno.h>
#include <float.h>
#include <math.h>

static struct error error;

/* Of every length, and often next to a power of two, where the length changes. */
static int64_t random_long(void)
{
    if (random_below(2))
        return (int64_t)random_bits() >> random_below(64);
    uint64_t edge = ((uint64_t)1 << random_below(64)) + random_below(3) - 1;
    return (int64_t)(random_below(2) ? edge : -edge);
}

static void longs_come_back_and_sort_as_bytes(void **state)
{
    (void)state;
    for (int round = 0; round < 200000; round++) {
        char room_a[FARO_NUMBER_SIZE], room_b[FARO_NUMBER_SIZE];
        int64_t a = random_long(), b = random_long(), decoded;
        faro_bytes encoded = long_encode(room_a, a);
        assert_true(long_decode(encoded, &decoded));
        assert_int_equal(decoded, a);
        int order = bytes_compare(encoded, long_encode(room_b, b));
        assert_int_equal((order > 0) - (order < 0), (a > b) - (a < b));
    }
}

static void doubles_come_back_and_sort_as_bytes(void **state)
{
    (void)state;
    static const double rising[] = {-INFINITY,    -DBL_MAX, -1,  -DBL_TRUE_MIN, -0.0,     0.0,
                                    DBL_TRUE_MIN, 1,        1.5, DBL_MAX,       INFINITY, NAN};
    char room[FARO_NUMBER_SIZE], other[FARO_NUMBER_SIZE];
    for (size_t i = 0; i < COUNT_OF(rising); i++) {
        double decoded;
        faro_bytes encoded = double_encode(room, rising[i]);
        assert_true(double_decode(encoded, &decoded));
        assert_bytes_equal(bytes_of(&decoded, 8), bytes_of(&rising[i], 8));
        if (i > 0)
            assert_true(bytes_compare(double_encode(other, rising[i - 1]), encoded) < 0);
    }
    assert_bytes_equal(double_encode(room, -NAN), double_encode(other, NAN));
}

static void text_does_not_pass_for_a_number(void **state)
{
    (void)state;
    char room[FARO_NUMBER_SIZE];
    assert_false(is_of_type(FARO_EMPTY, FARO_LONG));
    assert_false(is_of_type(LITERAL("1"), FARO_LONG));
    assert_false(is_of_type(LITERAL("\xf9\x01"), FARO_LONG));
    assert_false(is_of_type(LITERAL("123456789"), FARO_DOUBLE));
    assert_false(is_of_type(double_encode(room, 1), FARO_LONG));
    assert_false(is_of_type(long_encode(room, INT64_MAX), FARO_DOUBLE));
}

static void sizes_are_binary(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        uint64_t bytes;
    } good[] = {{"0", 0}, {"4096", 4096}, {"64M", 64 * MIB}, {"1.5g", 1536 * MIB}, {"2KiB", 2048}};
    static const char *const bad[] = {"",     "M",     "-1",  "1.5",       " 1M",
                                      "1e3K", "0x10M", "1 M", "99999999T", "9223372036854775808"};
    uint64_t bytes;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(parse_size(good[i].text, &bytes));
        assert_int_equal(bytes, good[i].bytes);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        if (parse_size(bad[i], &bytes))
            fail_msg("'%s' passed for a size", bad[i]);
}

static void durations_need_a_unit(void **state)
{
    (void)state;
    int64_t micros;
    assert_true(parse_duration("500ms", &micros));
    assert_int_equal(micros, 500 * MILLISECOND);
    assert_true(parse_duration("1.5m", &micros));
    assert_int_equal(micros, 90 * SECOND);
    assert_true(parse_duration("0", &micros));
    assert_int_equal(micros, 0);
    assert_false(parse_duration("5", &micros));
    assert_false(parse_duration("-1s", &micros));
}

static void amounts_are_printed_for_people(void **state)
{
    (void)state;
    assert_string_equal(format_size(1023).text, "1023 B");
    assert_string_equal(format_size(1536 * MIB).text, "1.5 GiB");
    assert_string_equal(format_size(UINT64_MAX).text, "16.0 EiB");
    assert_string_equal(format_duration(2250 * MILLISECOND).text, "2.25 s");
    assert_string_equal(format_duration(125 * SECOND).text, "2 min 5 s");
    assert_string_equal(format_count(-123).text, "-123");
    assert_string_equal(format_count(1234567).text, "1,234,567");
    assert_string_equal(format_count(INT64_MIN).text, "-9,223,372,036,854,775,808");
}

static void a_message_comes_back_whole_or_fails(void **state)
{
    (void)state;
    struct buffer message = {0};
    wire_put(&message, UINT64_MAX);
    wire_put_bytes(&message, LITERAL("a\0b"));
    wire_put_string(&message, "text");

    struct wire whole = {buffer_bytes(&message), false};
    assert_int_equal(wire_get(&whole), UINT64_MAX);
    assert_bytes_equal(wire_get_bytes(&whole), LITERAL("a\0b"));
    assert_string_equal(wire_get_string(&whole), "text");
    assert_false(whole.failed);
    for (size_t size = 0; size < message.size; size++) {
        struct wire cut = {bytes_of(message.data, size), false};
        wire_get(&cut);
        wire_get_bytes(&cut);
        assert_string_equal(wire_get_string(&cut), "");
        assert_true(cut.failed);
    }
    buffer_free(&message);
}

static void parameters_stay_in_name_order_across_the_wire(void **state)
{
    (void)state;
    struct params sent = {0}, received = {0};
    struct buffer message = {0};
    set_param(&sent, "b", "old");
    set_param(&sent, "c", "");
    set_param(&sent, "a", "1");
    set_param(&sent, "b", "new");
    params_encode(&sent, &message);
    struct wire wire = {buffer_bytes(&message), false};
    assert_succeeds(params_decode(&received, &wire, &error));
    assert_int_equal(received.list.count, 3);
    assert_string_equal(sent.list.items[0].name, "a");
    assert_string_equal(sent.list.items[2].name, "c");
    assert_string_equal(params_get(&received, "b"), "new");
    assert_null(params_get(&received, "d"));

    wire = (struct wire){bytes_of(message.data, message.size - 1), false};
    assert_int_equal(params_decode(&received, &wire, &error), -1);
    params_free(&sent);
    params_free(&received);
    buffer_free(&message);
}

static void typed_parameters_name_a_malformed_value(void **state)
{
    (void)state;
    struct params params = {0};
    uint64_t number = 7;
    bool flag;
    set_param(&params, "size", "1K");
    assert_succeeds(params_get_size(&params, "unset", &number, &error));
    assert_int_equal(number, 7);
    assert_succeeds(params_get_size(&params, "size", &number, &error));
    assert_int_equal(number, 1024);
    assert_refused(params_get_count(&params, "size", &number, &error), "'1K'");
    assert_refused(params_get_bool(&params, "size", &flag, &error), "size must be true or false");
    params_free(&params);
}

static void errors_carry_place_and_cause(void **state)
{
    (void)state;
    errno = ENOSPC;
    error_system(&error, "cannot write %s", "x");
    assert_int_equal(errno, ENOSPC);
    assert_string_equal(error.message, "cannot write x: No space left on device");
    error_permanent(&error, "bad input");
    assert_refused(error_prefix(&error, "map %d", 3), "map 3: bad input");
}

static void every_way_to_a_crc32c_agrees(void **state)
{
    (void)state;
    assert_int_equal(crc32c_portable(0, "123456789", 9), 0xe3069283);
    enum { PAGES = 10 };
    static char data[PAGES * CRC32C_PAGE];
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (char)random_bits();
    for (int round = 0; round < 50; round++) {
        size_t start = random_below(16), size = random_below(sizeof data - start);
        size_t cut = random_below(size + 1);
        const char *bytes = data + start;
        assert_int_equal(crc32c(crc32c(0, bytes, cut), bytes + cut, size - cut),
                         crc32c_portable(0, bytes, size));
        uint32_t sums[PAGES];
        crc32c_pages(bytes, size, sums);
        for (size_t at = 0; at < size; at += CRC32C_PAGE)
            assert_int_equal(le32toh(sums[at / CRC32C_PAGE]),
                             crc32c_portable(0, bytes + at, MIN(CRC32C_PAGE, size - at)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(longs_come_back_and_sort_as_bytes),
        cmocka_unit_test(doubles_come_back_and_sort_as_bytes),
        cmocka_unit_test(text_does_not_pass_for_a_number),
        cmocka_unit_test(sizes_are_binary),
        cmocka_unit_test(durations_need_a_unit),
        cmocka_unit_test(amounts_are_printed_for_people),
        cmocka_unit_test(a_message_comes_back_whole_or_fails),
        cmocka_unit_test(parameters_stay_in_name_order_across_the_wire),
        cmocka_unit_test(typed_parameters_name_a_malformed_value),
        cmocka_unit_test(errors_carry_place_and_cause),
        cmocka_unit_test(every_way_to_a_crc32c_agrees),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
