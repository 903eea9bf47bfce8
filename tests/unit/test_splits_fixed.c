/* The formats whose records have one size: "fixed" and "rows". */
#include "base/numbers/number.h"
#include "format/formats.h"
#include "format/window.h"
#include "support.h"

static struct error error;

static int plan_one(const char *format, const char *input, const struct params *params,
                    struct input_plan *plan)
{
    input_plan_free(plan);
    struct input_request request = {&input, 1, .params = params};
    return input_format_find(format, &error)->plan(&request, plan, &error);
}

static void assert_reads_fixed(faro_bytes content, size_t record_size, uint64_t split_size)
{
    const struct input_format *format = &fixed_input_format;
    struct params params = {0};
    struct input_plan plan = {0};
    set_number_param(&params, PARAM_RECORD_SIZE, record_size);
    set_number_param(&params, PARAM_SPLIT_MAX, split_size);
    assert_succeeds(plan_one("fixed", "in", &params, &plan));
    uint64_t offset = 0, counted = 0;
    for (size_t i = 0; i < plan.ranges.count; i++) {
        const struct input_range *range = &plan.ranges.items[i];
        struct reader *records = format->open(range, &params, &error);
        struct reader *blocks = format->open(range, &params, &error);
        assert_true(records && blocks);
        for (struct batch batch; records->next(records, &batch, &error) == 1;) {
            for (size_t at = 0; at < batch.count; at++, offset += record_size) {
                assert_int_equal(batch.records[at].position, offset);
                assert_in_range(offset, range->start, range->start + range->length - 1);
                assert_bytes_equal(batch.records[at].value,
                                   bytes_of(content.data + offset, record_size));
            }
        }
        blocks->form = BATCH_AS_BLOCK;
        for (struct batch batch; blocks->next(blocks, &batch, &error) == 1;
             counted += batch.count) {
            assert_int_equal(batch.position, counted * record_size);
            assert_bytes_equal(batch.block,
                               bytes_of(content.data + batch.position, batch.count * record_size));
        }
        reader_close(records);
        reader_close(blocks);
    }
    assert_int_equal(offset, content.size);
    assert_int_equal(counted, content.size / record_size);
    input_plan_free(&plan);
    params_free(&params);
}

static void a_range_owns_the_fixed_records_that_start_in_it(void **state)
{
    (void)state;
    static const struct {
        size_t size, count;
    } cases[] = {{1, 50}, {7, 9}, {100, 9000}, {WINDOW_READ_SIZE + 1, 3}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer content = {0};
        append_random(&content, cases[i].size * cases[i].count, LITERAL("\0\n\r\xff\xfeghij"));
        write_file("in", buffer_bytes(&content));
        for (size_t splits = 1; splits <= 50; splits += 7)
            assert_reads_fixed(buffer_bytes(&content), cases[i].size, content.size / splits);
        buffer_free(&content);
    }
}

static void fixed_records_must_have_a_size_that_fits(void **state)
{
    (void)state;
    struct params params = {0};
    struct input_plan plan = {0};
    write_sparse_file("in", 1042);
    assert_refused(plan_one("fixed", "in", &params, &plan), PARAM_RECORD_SIZE);
    set_param(&params, PARAM_RECORD_SIZE, "100");
    assert_refused(plan_one("fixed", "in", &params, &plan),
                   "in is not made of 100-byte records: its 1042 bytes leave 42 over");
    set_param(&params, PARAM_RECORD_LIMIT, "99");
    assert_refused(plan_one("fixed", "in", &params, &plan), PARAM_RECORD_LIMIT);
    params_free(&params);
    input_plan_free(&plan);
}

static void every_row_comes_once(void **state)
{
    (void)state;
    const struct input_format *format = &rows_input_format;
    struct params params = {0};
    struct input_plan plan = {0};
    set_param(&params, PARAM_SPLIT_MAX, "1000000");
    assert_succeeds(plan_one("rows", "25k", &params, &plan));
    assert_int_equal(plan.splits.count, 3);
    uint64_t row = 0;
    for (size_t i = 0; i < plan.ranges.count; i++) {
        struct reader *reader = format->open(&plan.ranges.items[i], &params, &error);
        reader->form = i % 2 ? BATCH_AS_BLOCK : BATCH_OF_RECORDS;
        for (struct batch batch; reader->next(reader, &batch, &error) == 1; row += batch.count) {
            int64_t count;
            if (reader->form == BATCH_AS_BLOCK) {
                assert_true(long_decode(batch.block, &count));
                assert_int_equal(batch.count, count);
                assert_int_equal(batch.position, row);
            }
            for (size_t at = 0; reader->form == BATCH_OF_RECORDS && at < batch.count; at++) {
                assert_int_equal(batch.records[at].position, row + at);
                assert_int_equal(batch.records[at].value.size, 0);
            }
        }
        reader_close(reader);
    }
    assert_int_equal(row, 25000);
    params_free(&params);
    input_plan_free(&plan);
}

static void row_counts_are_decimal(void **state)
{
    (void)state;
    struct params params = {0};
    struct input_plan plan = {0};
    assert_succeeds(plan_one("rows", "0", &params, &plan));
    assert_int_equal(plan.splits.count, 0);
    assert_succeeds(plan_one("rows", "2b", &params, &plan));
    assert_int_equal(plan.total_bytes, 200000000000);
    static const char *const bad[] = {"", "-1", "1.5m", "1g", "1kk", "k", "99999999t"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_refused(plan_one("rows", bad[i], &params, &plan), "not a number of rows");
    assert_refused(plan_one("rows", "999999t", &params, &plan), "too many");
    assert_refused(plan_one("rows", "999t", &params, &plan), "--split-size");
    input_plan_free(&plan);
}

static void an_unknown_format_gets_a_list_of_the_known(void **state)
{
    (void)state;
    assert_null(input_format_find("txet", &error));
    assert_contains(error.message, "'txet'; choose text, keyvalue,");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_temp_directory(a_range_owns_the_fixed_records_that_start_in_it),
        test_in_temp_directory(fixed_records_must_have_a_size_that_fits),
        cmocka_unit_test(every_row_comes_once),
        cmocka_unit_test(row_counts_are_decimal),
        cmocka_unit_test(an_unknown_format_gets_a_list_of_the_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
