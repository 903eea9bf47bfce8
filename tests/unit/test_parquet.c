/* The "parquet" output format for typed rows, through the real DuckDB. Without that, tests skip. */
#include "support.h"

#include "codec/allowance.h"
#include "duckdb/batch.h"
#include "format/formats.h"
#include "format/parquet/stored_types.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#define FILE_NAME "t.parquet"

static struct error error;
static struct duck duck;
static struct params params;
static volatile uint64_t activity;

static int begin_test(void **state)
{
    duck_open(&duck, &error);
    return enter_temp_directory(state);
}

static int end_test(void **state)
{
    duck_close(&duck);
    params_free(&params);
    allowance_set(NULL);
    return leave_temp_directory(state);
}

static void need_duckdb(void)
{
    if (!duck.connection) {
        print_message("needs DuckDB\n");
        skip();
    }
}

static void name_columns(const char *sql)
{
    struct column_list columns = {0};
    assert_succeeds(duck_describe(&duck, sql, &columns, &error));
    json_t *json = column_list_to_json(&columns);
    char *text = json_dumps(json, 0);
    set_param(&params, PARAM_OUTPUT_COLUMNS, text);
    free(text);
    json_decref(json);
    column_list_free(&columns);
}

static int write_chunk(struct record_writer *writer, struct duck_query *query,
                       struct batch_builder *builder, size_t most_rows)
{
    struct buffer batch = {0};
    uint32_t rows[CHUNK_ROWS];
    int status = 0;
    for (size_t done = 0, count; !status && done < query->rows; done += count) {
        count = most_rows == CHUNK_ROWS ? most_rows : random_below(most_rows + 1);
        count = MIN(count, query->rows - done);
        for (size_t i = 0; i < count; i++)
            rows[i] = (uint32_t)(done + i);
        batch_add_rows(builder, query->chunk, rows, count);
        batch.size = 0;
        status = batch_take(builder, &batch, &error) ||
                 parquet_output_format.write(writer, FARO_EMPTY, buffer_bytes(&batch), &error);
    }
    buffer_free(&batch);
    return -status;
}

/* Writes a query's rows in batches of up to so many. */
static int write_query(const char *sql, size_t most_rows)
{
    unlink(FILE_NAME);
    name_columns(sql);
    struct output_request request = {FILE_NAME, FARO_NONE, FARO_TEXT,
                                     &params,   ".",       .activity = &activity};
    if (parquet_output_format.check(&request, &error))
        return -1;
    struct record_writer *writer = parquet_output_format.open(&request, &error);
    if (!writer)
        return -1;
    struct duck_query query;
    struct layout layout;
    struct batch_builder builder;
    assert_succeeds(duck_start(&duck, sql, &query, &error));
    assert_succeeds(layout_of_query(&layout, &query, &error));
    assert_succeeds(batch_builder_init(&builder, &layout, &error));
    int status;
    while ((status = duck_next(&query, &error)) > 0 &&
           !(status = write_chunk(writer, &query, &builder, most_rows)))
        ;
    duck_end(&query);
    batch_builder_free(&builder);
    layout_free(&layout);
    uint64_t size;
    return output_close(&parquet_output_format, writer, status, &size, &error);
}

static void assert_answer(const char *sql, const char *expected)
{
    struct text_rows rows = {0};
    assert_succeeds(duck_ask(&duck, sql, &rows, &error));
    assert_int_equal(rows.count, 1);
    assert_string_equal(text_cell(&rows, 0, 0), expected);
    text_rows_free(&rows);
}

static void assert_stored(const char *value, const char *expected)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "SELECT %s AS v", value);
    assert_succeeds(write_query(sql.data, CHUNK_ROWS));
    assert_answer("SELECT typeof(v) || ' ' || coalesce(v::VARCHAR, 'NULL') FROM '" FILE_NAME "'",
                  expected);
    buffer_free(&sql);
}

#define MIXED                                                                                      \
    "SELECT i, nullif(i % 5, 0)::TINYINT t, (i / 7)::DECIMAL(30,9) d, "                            \
    "repeat('\xc3\xa9', CASE WHEN i % 4000 < 12 THEN 150000 ELSE nullif(i % 19, 3) END) v, "       \
    "CASE WHEN i % 5 > 0 THEN range(i % 4) || [NULL] END l, "                                      \
    "CASE WHEN i % 5 > 1 THEN {'x': [[i::VARCHAR], NULL], 'y': {'z': nullif(i % 5, 4)}} END s, "   \
    "CASE WHEN i % 5 > 0 THEN MAP {i: repeat('m', i % 20)} END m, "                                \
    "(CASE WHEN i % 5 > 2 THEN [repeat('a', i % 20), NULL] END)::VARCHAR[2] a "                    \
    "FROM range(24000) r(i)"

static void test_the_file_does_not_show_how_its_rows_came(void **state)
{
    (void)state;
    need_duckdb();
    assert_succeeds(write_query(MIXED, CHUNK_ROWS));
    struct buffer whole = read_file(FILE_NAME);
    assert_answer("SELECT count_if(q::VARCHAR = f::VARCHAR)::VARCHAR FROM (" MIXED
                  ") q POSITIONAL JOIN '" FILE_NAME "' f",
                  "24000");
    assert_answer("SELECT (max(row_group_id) > 0)::VARCHAR FROM parquet_metadata('" FILE_NAME "')",
                  "true");
    assert_succeeds(write_query(MIXED, 300));
    struct buffer in_pieces = read_file(FILE_NAME);
    assert_true(bytes_equal(buffer_bytes(&in_pieces), buffer_bytes(&whole)));
    buffer_free(&whole);
    buffer_free(&in_pieces);
}

static void test_no_value_changes(void **state)
{
    (void)state;
    need_duckdb();
    assert_stored("9007199254740993::HUGEINT", "DECIMAL(38,0) 9007199254740993");
    assert_stored("{HUGEINT: [MAP {'a': 9007199254740993::UHUGEINT}]}",
                  "STRUCT(HUGEINT MAP(VARCHAR, DECIMAL(38,0))[]) "
                  "{'HUGEINT': [{a=9007199254740993}]}");
    assert_stored("'BIT, HUGEINT)'::ENUM('BIT, HUGEINT)')", "VARCHAR BIT, HUGEINT)");
    assert_stored("'12:00:00+05:30'::TIMETZ", "VARCHAR 12:00:00+05:30");
    assert_stored("'2020-01-02 03:04:05.123456789'::TIMESTAMP_NS",
                  "TIMESTAMP_NS 2020-01-02 03:04:05.123456789");
    assert_stored("['0010'::BIT]", "VARCHAR[] [0010]");
    assert_stored("('1' || repeat('0', 40))::BIGNUM",
                  "VARCHAR 10000000000000000000000000000000000000000");
    assert_stored("NULL", "INTEGER NULL");
    assert_stored("[]", "INTEGER[] []");
    assert_stored("INTERVAL '14 months 3 days 1.002 seconds'",
                  "INTERVAL 1 year 2 months 3 days 00:00:01.002");

    assert_succeeds(write_query("SELECT 9007199254740993::UNION(a HUGEINT, b DATE) u", 1));
    assert_answer("SELECT u.a::VARCHAR FROM '" FILE_NAME "'", "9007199254740993");
    assert_succeeds(write_query("SELECT '03:04:05.123456789'::TIME_NS t", 1));
    assert_answer("SELECT t::VARCHAR FROM '" FILE_NAME "'", "03:04:05.123456789");
    assert_succeeds(write_query("SELECT 1 a, 2 a, 3 \"it's \"\"A\"\"\"", 1));
    assert_answer("SELECT concat(a, a_1, \"it's \"\"A\"\"\") FROM '" FILE_NAME "'", "123");
}

static void test_what_does_not_fit_is_refused(void **state)
{
    (void)state;
    need_duckdb();
    assert_refused(write_query("SELECT [-(1::HUGEINT << 126) - (1::HUGEINT << 125)] n", 1),
                   "column 'n': an integer has more than the 38 digits");
    assert_refused(write_query("SELECT ~0::UHUGEINT n", 1), "38 digits");
    assert_refused(write_query("SELECT {a: INTERVAL '-1 day'} s", 1),
                   "column 's': an interval is negative");
    assert_refused(write_query("SELECT INTERVAL '1 microsecond' s", 1), "fraction");
    assert_refused(write_query("SELECT INTERVAL '1194 hours' s", 1), "1193 hours");
    set_param(&params, PARAM_PARQUET_INTERVALS, "text");
    assert_stored("INTERVAL '-1 microsecond'", "VARCHAR -00:00:00.000001");
}

static void test_a_file_without_rows_has_its_columns(void **state)
{
    (void)state;
    need_duckdb();
    assert_succeeds(write_query("SELECT 1::HUGEINT a, 'x' b WHERE false", 1));
    assert_answer("SELECT string_agg(column_name || ' ' || column_type) FROM (DESCRIBE '" FILE_NAME
                  "')",
                  "a DECIMAL(38,0),b VARCHAR");
}

static void test_codecs(void **state)
{
    (void)state;
    need_duckdb();
    static const char *const codecs[][2] = {
        {NULL, "SNAPPY"}, {"gzip", "GZIP"}, {"zstd", "ZSTD"}, {"lz4", "LZ4_RAW"}};
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        if (codecs[i][0] && !codec_find(codecs[i][0], &error))
            continue;
        if (codecs[i][0]) {
            set_param(&params, PARAM_COMPRESS, "true");
            set_param(&params, PARAM_COMPRESS_CODEC, codecs[i][0]);
        }
        assert_succeeds(write_query("SELECT 1 a", 1));
        assert_answer("SELECT compression FROM parquet_metadata('" FILE_NAME "')", codecs[i][1]);
    }
    set_param(&params, PARAM_COMPRESS_CODEC, "deflate");
    assert_refused(write_query("SELECT 1 a", 1), "not with deflate");
}

static int refuse_all(struct allowance *allowance, struct codec_need need, struct error *failure)
{
    (void)allowance, (void)need;
    return error_permanent(failure, "no room");
}

static void test_very_long_rows_ask_for_memory(void **state)
{
    (void)state;
    need_duckdb();
    allowance_set(&(struct allowance){.ask = refuse_all});
    assert_succeeds(write_query("SELECT repeat('x', 100000) v FROM range(20)", 1));
    assert_refused(write_query("SELECT repeat('x', 5000000) v", 1), "such long rows: no room");
}

static void test_a_file_that_cannot_grow_is_an_error(void **state)
{
    (void)state;
    need_duckdb();
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    /* The first fails as DuckDB writes, and the second as the rows wait. */
    static const char *const queries[] = {"SELECT hash(i) h FROM range(50000) r(i)",
                                          "SELECT hash(i) h FROM range(500000) r(i)"};
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, before.rlim_max});
        int status = write_query(queries[i], CHUNK_ROWS);
        setrlimit(RLIMIT_FSIZE, &before);
        assert_int_equal(status, -1);
        assert_contains(error.message, "cannot write to scratch in .");
        assert_contains(error.message, "File too large");
        assert_false(error.permanent);
    }
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, begin_test, end_test)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_the_file_does_not_show_how_its_rows_came),
        TEST(test_no_value_changes),
        TEST(test_what_does_not_fit_is_refused),
        TEST(test_a_file_without_rows_has_its_columns),
        TEST(test_codecs),
        TEST(test_very_long_rows_ask_for_memory),
        TEST(test_a_file_that_cannot_grow_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
