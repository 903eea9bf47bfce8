/* Batches of columns, through the real library. Without that, the tests skip. */
#include "duckdb/namespace.h"
#include "duckdb/quoting.h"
#include "duckdb/source.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* Every fifth value of each kind is NULL, at each depth. */
#define AWKWARD                                                                                    \
    "SELECT i, nullif(i % 5, 0)::TINYINT t, nullif(i % 5, 1)::SMALLINT s, i % 3 = 0 b, "           \
    "(i * 1e20)::HUGEINT h, nullif(i % 5, 2)::DECIMAL(4,1) d4, (i / 7)::DECIMAL(30,9) d30, "       \
    "repeat('\xc3\xa9', nullif(i % 19, 3)) v, encode(i::VARCHAR) blob, to_days(i::INT) span, "     \
    "(['a', 'b', NULL])[1 + i % 3]::ENUM('a', 'b') e, NULL n, [] empty, to_json(i) j, "            \
    "CASE WHEN i % 5 > 0 THEN range(i % 4) || [NULL] END l, "                                      \
    "CASE WHEN i % 5 > 1 THEN {'x': [[i::VARCHAR], NULL], 'y': {'z': nullif(i % 5, 4)}} END st, "  \
    "CASE WHEN i % 5 > 0 THEN MAP {i: repeat('m', i % 20)} END m, "                                \
    "(CASE WHEN i % 5 > 2 THEN [repeat('a', i % 20), NULL] END)::VARCHAR[2] a, "                   \
    "(CASE WHEN i % 2 = 0 THEN union_value(p := i)::UNION(p BIGINT, q VARCHAR) "                   \
    "WHEN i % 3 = 0 THEN union_value(q := 'q') END) u FROM range(5000) r(i)"

struct stored {
    struct duck_source source;
    struct column_list columns;
    struct buffer batches[64];
    size_t count;
    int open_passes;
};

struct pass {
    struct stored *stored;
    size_t next;
};

static struct error error;

static void *begin(struct duck_source *source, struct error *failure)
{
    struct pass *pass = allocate_zeroed(sizeof *pass, failure);
    pass->stored = (struct stored *)source;
    pass->stored->open_passes++;
    return pass;
}

static int next(void *own, faro_bytes *batch, struct error *failure)
{
    (void)failure;
    struct pass *pass = own;
    if (pass->next == pass->stored->count)
        return 0;
    *batch = buffer_bytes(&pass->stored->batches[pass->next++]);
    return 1;
}

static void end(void *own)
{
    ((struct pass *)own)->stored->open_passes--;
    free(own);
}

static void succeeds(int status)
{
    if (status < 0)
        fail_msg("%s", error.message);
}

static void open_or_skip(struct duck *duck)
{
    if (duck_open(duck, &error) && strstr(error.message, "need DuckDB's library"))
        skip();
    assert_non_null(duck->connection);
}

/* Deals the rows out to three batches, as a shuffle would. */
static void store(struct stored *stored, struct duck *duck, const char *sql)
{
    struct duck_query query;
    struct layout layout;
    struct batch_builder builder;
    *stored = (struct stored){.source = {&stored->columns, 1, begin, next, .end = end}};
    succeeds(duck_describe(duck, sql, &stored->columns, &error));
    succeeds(duck_start(duck, sql, &query, &error));
    succeeds(layout_of_query(&layout, &query, &error));
    succeeds(batch_builder_init(&builder, &layout, &error));
    for (int status; succeeds(status = duck_next(&query, &error)), status;) {
        for (uint32_t hand = 0; hand < 3; hand++) {
            for (uint32_t row = hand; row < query.rows; row += 6)
                batch_add_rows(&builder, query.chunk, (uint32_t[]){row, row + 3},
                               1 + (row + 3 < query.rows));
            succeeds(batch_take(&builder, &stored->batches[stored->count++], &error));
        }
    }
    duck_end(&query);
    batch_builder_free(&builder);
    layout_free(&layout);
    succeeds(duck_source_offer(&stored->source, duck, &error));
}

static void discard(struct stored *stored, struct duck *duck)
{
    duck_source_withdraw(&stored->source);
    assert_int_equal(stored->open_passes, 0);
    column_list_free(&stored->columns);
    for (size_t i = 0; i < stored->count; i++)
        buffer_free(&stored->batches[i]);
    duck_close(duck);
}

static int ask(struct duck *duck, const struct stored *stored, const char *query,
               struct text_rows *rows)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "WITH stored AS NOT MATERIALIZED (FROM ");
    duck_source_append_name(&stored->source, &sql);
    buffer_printf(&sql, ") %s", query);
    int status = duck_ask(duck, sql.data, rows, &error);
    buffer_free(&sql);
    return status;
}

static void test_values_of_all_forms_come_back(void **state)
{
    (void)state;
    struct duck duck;
    struct stored stored;
    struct text_rows got = {0}, wanted = {0};
    open_or_skip(&duck);
    store(&stored, &duck, AWKWARD);
    succeeds(ask(&duck, &stored, "SELECT stored::VARCHAR FROM stored ORDER BY i", &got));
    succeeds(duck_ask(&duck, "SELECT q::VARCHAR FROM (" AWKWARD ") q", &wanted, &error));
    assert_int_equal(got.count, 5000);
    for (size_t i = 0; i < got.count; i++)
        assert_string_equal(text_cell(&got, i, 0), text_cell(&wanted, i, 0));
    text_rows_free(&got);
    text_rows_free(&wanted);
    discard(&stored, &duck);
}

static void test_passes_go_side_by_side_and_stop_early(void **state)
{
    (void)state;
    struct duck duck;
    struct stored stored;
    struct text_rows rows = {0};
    open_or_skip(&duck);
    store(&stored, &duck, "FROM range(9000) r(i)");
    succeeds(ask(&duck, &stored,
                 "SELECT count(*)::VARCHAR FROM (FROM stored LIMIT 7) JOIN stored USING (i)",
                 &rows));
    assert_string_equal(text_cell(&rows, 0, 0), "7");
    text_rows_free(&rows);
    discard(&stored, &duck);
}

static void test_a_cut_batch_is_an_error(void **state)
{
    (void)state;
    struct duck duck;
    struct stored stored;
    open_or_skip(&duck);
    store(&stored, &duck, AWKWARD);
    for (struct buffer *batch = stored.batches; batch->size > 4;) {
        struct text_rows rows = {0};
        batch->size = batch->size * 2 / 3;
        assert_int_equal(ask(&duck, &stored, "SELECT max(v) FROM stored", &rows), -1);
        duck_sources_explain(&error);
        assert_non_null(strstr(error.message, "is damaged"));
        text_rows_free(&rows);
    }
    discard(&stored, &duck);
}

static void test_an_error_late_in_a_result_is_not_its_end(void **state)
{
    (void)state;
    struct duck duck;
    struct duck_query query;
    open_or_skip(&duck);
    succeeds(duck_start(&duck, "SELECT if(i < 2000000, i, error('late')) FROM range(3000000) r(i)",
                        &query, &error));
    int status;
    while ((status = duck_next(&query, &error)) > 0)
        continue;
    assert_int_equal(status, -1);
    assert_non_null(strstr(error.message, "late"));
    duck_end(&query);
    duck_close(&duck);
}

static void test_names_and_text_stay_what_they_are(void **state)
{
    (void)state;
    static const char odd[] = "a\"'; --\\\n$1 /*";
    struct duck duck;
    struct buffer sql = {0};
    struct text_rows rows = {0};
    struct column_list columns = {0};
    open_or_skip(&duck);
    buffer_printf(&sql, "SELECT ");
    append_sql_text(&sql, odd);
    buffer_printf(&sql, " AS ");
    append_sql_name(&sql, odd);
    succeeds(duck_ask(&duck, sql.data, &rows, &error));
    succeeds(duck_describe(&duck, sql.data, &columns, &error));
    assert_string_equal(text_cell(&rows, 0, 0), odd);
    assert_string_equal(columns.list.items[0].name, odd);
    column_list_free(&columns);
    text_rows_free(&rows);
    buffer_free(&sql);
    duck_close(&duck);
}

/* Any library shows this, since each namespace has a C library. */
static void test_a_namespace_shares_no_keys_and_no_environment(void **state)
{
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    return; /* which crashes on namespaces, so that Faro makes none */
#endif
    pthread_key_t before, after, guests;
    struct buffer why_not = {0};
    assert_int_equal(pthread_key_create(&before, NULL), 0);
    setenv("FARO_TEST_VARIABLE", "kept", true);
    assert_null(open_in_own_namespace("/no/library.so", &why_not));
    assert_non_null(strstr(buffer_text(&why_not), "/no/library.so"));
    void *guest = open_in_own_namespace(LIBPTHREAD_SO, &why_not);
    assert_non_null(guest);
    assert_int_equal(pthread_key_create(&after, NULL), 0);
    unsetenv("FARO_TEST_VARIABLE");

    int (*create_key)(pthread_key_t *, void (*)(void *));
    char *(*get_variable)(const char *);
    *(void **)&create_key = dlsym(guest, "pthread_key_create");
    *(void **)&get_variable = dlsym(guest, "getenv");
    size_t count = 0;
    for (; !create_key(&guests, NULL); count++)
        assert_true(guests != before && guests != after);
    assert_true(count > 0);
    assert_string_equal(get_variable("FARO_TEST_VARIABLE"), "kept");
    buffer_free(&why_not);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_values_of_all_forms_come_back),
        cmocka_unit_test(test_passes_go_side_by_side_and_stop_early),
        cmocka_unit_test(test_a_cut_batch_is_an_error),
        cmocka_unit_test(test_an_error_late_in_a_result_is_not_its_end),
        cmocka_unit_test(test_names_and_text_stay_what_they_are),
        cmocka_unit_test(test_a_namespace_shares_no_keys_and_no_environment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
