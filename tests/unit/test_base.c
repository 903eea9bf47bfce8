#include "base/ascii.h"
#include "base/crc32c.h"
#include "base/numbers/decimal.h"
#include "base/numbers/digits.h"
#include "base/numbers/number.h"
#include "base/units.h"
#include "support.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <limits.h>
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

static void written_numbers_are_scaled_exactly_or_not_at_all(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        long scale;
        enum scaling scaling;
        uint64_t size;
    } cases[] = {{"-12.50", 1, SCALED, 125},        {"1.5e3", 0, SCALED, 1500},
                 {"1200E-2", 0, SCALED, 12},        {"0e99999999999", 2, SCALED, 0},
                 {"0.125", 2, SCALED_NOT_WHOLE, 0}, {"4e38", 0, SCALED_TOO_LARGE, 0}};
    uint128 size;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(scale_digits(faro_text(cases[i].text), '.', cases[i].scale, &size),
                         cases[i].scaling);
        assert_true(cases[i].scaling != SCALED || size == cases[i].size);
    }
    /* A tenth, whose exponent must be taken in full. */
    struct buffer tenth = {0};
    buffer_printf(&tenth, "1%01000de-1001", 0);
    assert_int_equal(scale_digits(buffer_bytes(&tenth), '.', 0, &size), SCALED_NOT_WHOLE);
    assert_int_equal(scale_digits(buffer_bytes(&tenth), '.', 1, &size), SCALED);
    assert_true(size == 1);
    buffer_free(&tenth);
}

static void a_double_keeps_only_digits_that_it_prints(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        bool is_kept;
    } cases[] = {{"0.30000000000000004", true},
                 {"1.000000000000000056e-01", true},
                 {"5e-324", true},
                 {"-0.0", true},
                 {"9007199254740993", false},
                 {"1234567890123456.78", false},
                 {"1e-999", false},
                 {"0.10000000000000000001", false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        faro_bytes text = faro_text(cases[i].text);
        double nearest;
        assert_true(parse_decimal(text, '.', &nearest));
        assert_int_equal(double_keeps_digits(text, '.', nearest), cases[i].is_kept);
    }
}

static void only_two_hexadecimal_digits_spell_a_byte(void **state)
{
    (void)state;
    assert_int_equal(hex_byte(faro_text("fF0")), 0xff);
    assert_int_equal(hex_byte(faro_text("09")), 9);
    assert_int_equal(hex_byte(bytes_of("41", 1)), -1);
    for (int byte = 0; byte <= UCHAR_MAX; byte++)
        assert_int_equal(hex_value((char)byte) >= 0, isxdigit(byte) != 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(longs_come_back_and_sort_as_bytes),
        cmocka_unit_test(doubles_come_back_and_sort_as_bytes),
        cmocka_unit_test(text_does_not_pass_for_a_number),
        cmocka_unit_test(written_numbers_are_scaled_exactly_or_not_at_all),
        cmocka_unit_test(a_double_keeps_only_digits_that_it_prints),
        cmocka_unit_test(only_two_hexadecimal_digits_spell_a_byte),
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
