#include "base/numbers/decimal.h"
#include "base/numbers/number.h"
#include "format/formats.h"
#include "support.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#define LONG(number) long_encode((char[FARO_NUMBER_SIZE]){0}, number)
#define DOUBLE(number) double_encode((char[FARO_NUMBER_SIZE]){0}, number)

static struct error error;
static const struct params no_params;

static void assert_closes_as(const struct output_format *format, struct record_writer *writer,
                             faro_bytes expected)
{
    uint64_t size;
    assert_succeeds(format->close(writer, &size, &error));
    struct buffer written = read_file("part");
    assert_bytes_equal(buffer_bytes(&written), expected);
    assert_int_equal(size, expected.size);
    buffer_free(&written);
    assert_int_equal(unlink("part"), 0);
}

static void assert_line(faro_type key_type, faro_bytes key, faro_type value_type, faro_bytes value,
                        const struct params *params, faro_bytes expected)
{
    const struct output_format *format = output_format_find("text", &error);
    struct record_writer *writer = format->open(
        &(struct output_request){"part", key_type, value_type, params, .scratch = "."}, &error);
    assert_non_null(writer);
    assert_succeeds(format->write(writer, key, value, &error));
    assert_closes_as(format, writer, expected);
}

static void text_is_key_separator_value(void **state)
{
    (void)state;
    struct params params = {0};
    assert_line(FARO_TEXT, LITERAL("a\0b"), FARO_LONG, LONG(INT64_MIN), &params,
                LITERAL("a\0b\t-9223372036854775808\n"));
    assert_line(FARO_DOUBLE, DOUBLE(3), FARO_TEXT, FARO_EMPTY, &params, LITERAL("3.0\t\n"));
    assert_line(FARO_TEXT, LITERAL("k"), FARO_NONE, FARO_EMPTY, &params, LITERAL("k\n"));
    assert_line(FARO_NONE, FARO_EMPTY, FARO_LONG, LONG(0), &params, LITERAL("0\n"));
    set_param(&params, PARAM_SEPARATOR, " => ");
    assert_line(FARO_LONG, LONG(10), FARO_LONG, LONG(INT64_MAX), &params,
                LITERAL("10 => 9223372036854775807\n"));
    params_free(&params);
}

static void records_of_any_size_cross_the_buffer(void **state)
{
    (void)state;
    struct buffer source = {0};
    append_random(&source, MIB, LITERAL("abcdefgh\0\xff"));
    for (int raw = 0; raw <= 1; raw++) {
        const struct output_format *format = raw ? &raw_output_format : &text_output_format;
        struct record_writer *writer =
            format->open(&(struct output_request){"part", FARO_TEXT, raw ? FARO_TEXT : FARO_LONG,
                                                  &no_params, .scratch = "."},
                         &error);
        struct buffer expected = {0};
        for (int i = 0; i < 100000; i++) {
            faro_bytes key =
                bytes_after(buffer_bytes(&source), MIB - random_below(i % 20000 ? 40 : MIB));
            int64_t number = (int64_t)random_bits() >> random_below(64);
            faro_bytes value = LONG(number);
            assert_succeeds(format->write(writer, key, value, &error));
            buffer_append(&expected, key.data, key.size);
            if (raw)
                buffer_append(&expected, value.data, value.size);
            else
                buffer_printf(&expected, "\t%" PRId64 "\n", number);
        }
        assert_closes_as(format, writer, buffer_bytes(&expected));
        buffer_free(&expected);
    }
    buffer_free(&source);
}

static void opening_refuses_what_cannot_work(void **state)
{
    (void)state;
    assert_null(raw_output_format.open(
        &(struct output_request){"part", FARO_TEXT, FARO_LONG, &no_params, .scratch = "."},
        &error));
    assert_contains(error.message, "values are FARO_LONG");
    assert_true(error.permanent);
    assert_int_equal(access("part", F_OK), -1);
    write_file("part", FARO_EMPTY);
    assert_null(text_output_format.open(
        &(struct output_request){"part", FARO_TEXT, FARO_TEXT, &no_params, .scratch = "."},
        &error));
    assert_contains(error.message, "cannot create part");
    assert_null(output_format_find("xml", &error));
    assert_contains(error.message, "'xml'; choose text, raw,");
}

/* A limit on file size stands in for the full disk. It is lifted before anything is asserted,
 * because the test's own log is a file too. */
static void a_full_disk_is_reported_by_write_and_by_close(void **state)
{
    (void)state;
    const struct output_format *format = &text_output_format;
    struct record_writer *small = format->open(
        &(struct output_request){"small", FARO_TEXT, FARO_TEXT, &no_params, .scratch = "."},
        &error);
    struct record_writer *large = format->open(
        &(struct output_request){"large", FARO_TEXT, FARO_TEXT, &no_params, .scratch = "."},
        &error);
    faro_bytes word = LITERAL("0123456789");
    assert_succeeds(format->write(small, word, word, &error));

    struct rlimit usual;
    struct error small_error;
    uint64_t size;
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, usual.rlim_max}), 0);
    int closed = format->close(small, &size, &small_error), written = 0;
    for (int i = 0; i < 100000 && !written; i++)
        written = format->write(large, word, word, &error);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);

    assert_int_equal(closed, -1);
    assert_contains(small_error.message, "cannot write small");
    assert_int_equal(written, -1);
    assert_contains(error.message, "cannot write large");
    error = (struct error){0};
    assert_int_equal(format->close(large, &size, &error), -1);
    assert_contains(error.message, "cannot write large");
}

static void assert_prints(double number, const char *expected)
{
    char text[DECIMAL_ROOM];
    *print_double(text, number) = '\0';
    assert_string_equal(text, expected);
}

static void doubles_print_as_in_java(void **state)
{
    (void)state;
    assert_prints(0.0, "0.0");
    assert_prints(-0.0, "-0.0");
    assert_prints(100, "100.0");
    assert_prints(-12.5, "-12.5");
    assert_prints(9999999, "9999999.0");
    assert_prints(1e7, "1.0E7");
    assert_prints(12345678.9, "1.23456789E7");
    assert_prints(0.001, "0.001");
    assert_prints(1e-4, "1.0E-4");
    assert_prints(0.30000000000000004, "0.30000000000000004");
    assert_prints(2e23, "2.0E23");
    assert_prints(0x1p-44, "5.684341886080802E-14");
    assert_prints(DBL_MAX, "1.7976931348623157E308");
    assert_prints(-DBL_MIN, "-2.2250738585072014E-308");
    assert_prints(DBL_TRUE_MIN, "4.9E-324");
    assert_prints(NAN, "NaN");
    assert_prints(INFINITY, "Infinity");
    assert_prints(-INFINITY, "-Infinity");
}

static void printed_doubles_read_back(void **state)
{
    (void)state;
    for (int round = 0; round < 50000; round++) {
        uint64_t bits = random_bits();
        double number;
        memcpy(&number, &bits, sizeof number);
        if (round % 2 || isnan(number))
            number = (double)(bits >> random_below(64)) / 1000;
        char text[DECIMAL_ROOM];
        *print_double(text, number) = '\0';
        if (strtod(text, NULL) != number)
            fail_msg("%a printed as %s", number, text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_temp_directory(text_is_key_separator_value),
        test_in_temp_directory(records_of_any_size_cross_the_buffer),
        test_in_temp_directory(opening_refuses_what_cannot_work),
        test_in_temp_directory(a_full_disk_is_reported_by_write_and_by_close),
        cmocka_unit_test(doubles_print_as_in_java),
        cmocka_unit_test(printed_doubles_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
