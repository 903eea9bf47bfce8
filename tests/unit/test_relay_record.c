#include "launch/relay_record.h"

#include "support.h"

#define RESULT "{\"status\": \"succeeded\"}\n"

static void append_record(struct buffer *to, enum relay_record type, const char *text)
{
    char *bytes;
    size_t size;
    FILE *stream = open_memstream(&bytes, &size);
    relay_record_write(stream, type, text);
    assert_int_equal(fclose(stream), 0);
    buffer_append(to, bytes, size);
    free(bytes);
}

/* Reads the stream in pieces of any size. In `expected`, a bar follows each record. */
static void assert_records(const struct buffer *stream, const char *expected)
{
    for (size_t piece = 1; piece <= stream->size; piece++) {
        struct buffer received = {0}, record = {0}, all = {0};
        for (size_t at = 0; at < stream->size; at += piece) {
            buffer_append(&received, stream->data + at, MIN(piece, stream->size - at));
            while (relay_record_take(&received, &record))
                buffer_printf(&all, "%s|", record.data);
        }
        assert_string_equal(buffer_text(&all), expected);
        buffer_free(&received);
        buffer_free(&record);
        buffer_free(&all);
    }
}

static void a_record_survives_others_inside_it(void **state)
{
    (void)state;
    struct buffer result = {0};
    append_record(&result, RELAY_RESULT, RESULT);
    for (size_t cut = 1; cut < result.size - 1; cut++) {
        struct buffer stream = {0};
        buffer_append(&stream, result.data, cut);
        append_record(&stream, RELAY_ALIVE, "");
        append_record(&stream, RELAY_STDERR, "late\n");
        buffer_append(&stream, result.data + cut, result.size - cut);
        append_record(&stream, RELAY_STATUS, "0 1");
        assert_records(&stream, "a|elate\n|r" RESULT "|s0 1|");
        buffer_free(&stream);
    }
    buffer_free(&result);
}

static void noise_and_a_dead_masters_half_record_are_passed_over(void **state)
{
    (void)state;
    struct buffer stream = {0};
    buffer_printf(&stream, "a word from mpirun\n");
    append_record(&stream, RELAY_RESULT, "{\"status\": \"failed\"}\n");
    buffer_truncate(&stream, stream.size - 5);
    append_record(&stream, RELAY_RESULT, RESULT);
    buffer_printf(&stream, "another\n");
    append_record(&stream, RELAY_STATUS, "0 1");
    assert_records(&stream, "r" RESULT "|s0 1|");
    buffer_free(&stream);
}

static void text_cannot_pass_for_a_record(void **state)
{
    (void)state;
    struct buffer forged = {0}, stream = {0};
    append_record(&forged, RELAY_STATUS, "0 0");
    append_record(&stream, RELAY_STDERR, forged.data);
    assert_records(&stream, "e?s0 0?\n|");
    buffer_free(&forged);
    buffer_free(&stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_survives_others_inside_it),
        cmocka_unit_test(noise_and_a_dead_masters_half_record_are_passed_over),
        cmocka_unit_test(text_cannot_pass_for_a_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
