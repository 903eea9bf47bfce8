#include "database/names.h"
#include "database/url.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void secrets_leave_a_url(void **state)
{
    (void)state;
    static const char *const cases[][4] = {
        {"postgresql://ann:pw@db:5432/shop", "postgresql://ann@db:5432/shop", "pw", ""},
        {"postgresql://ann:a%40b%zz%@db", "postgresql://ann@db", "a@b%zz%", ""},
        {"postgresql://ann:a@b:c?d@db/shop", "postgresql://ann@db/shop", "a@b:c?d", ""},
        {"postgresql://ann:a/b@db/shop", "postgresql://ann@db/shop", "a/b", ""},
        {"postgresql://ann:a?b=c@db/shop", "postgresql://ann@db/shop", "a?b=c", ""},
        {"postgresql://db:5432/shop?user=ann@corp", "postgresql://db:5432/shop?user=ann@corp", "",
         ""},
        {"postgresql://[::1]:5432/a@b", "postgresql://[::1]:5432/a@b", "", ""},
        {"postgresql://db/shop?password=pw", "postgresql://db/shop", "pw", ""},
        {"postgresql://db:5432?password=a@b&user=ann", "postgresql://db:5432?user=ann", "a@b", ""},
        {"postgres://ann:old@db/?pass%77ord=pw&port=1&sslpassword=key&host=b",
         "postgres://ann@db/?port=1&host=b", "pw", "key"},
        {"jdbc:mysql://ann:pw@db", "jdbc:mysql://ann@db", "pw", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer secrets[URL_SECRETS] = {{0}};
        char *url = strdup(cases[i][0]);
        assert_true(looks_like_database_url(url));
        assert_int_equal(url_cut_secrets(url, secrets, &(struct error){0}), 0);
        assert_string_equal(url, cases[i][1]);
        for (size_t at = strlen(url); at < strlen(cases[i][0]); at++)
            assert_int_equal(url[at], 0);
        for (size_t secret = 0; secret < 2; secret++) {
            assert_string_equal(buffer_text(&secrets[secret]), cases[i][2 + secret]);
            buffer_free(&secrets[secret]);
        }
        free(url);
    }
}

static void names_are_split_outside_quotes(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"a, b c ,d", "a|b c|d|"},
                                           {" \"a,\"\" \" ,x\"y", "a,\" |x\"y|"},
                                           {"a,,b", ""},
                                           {"a,", ""},
                                           {"\"a", ""},
                                           {"\"a\"b", ""}};
    struct database db = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct name_list names = split_names(&db, cases[i][0], ',');
        const char *joined = "";
        for (size_t name = 0; name < names.count; name++)
            joined = db_text(&db, "%s%s|", joined, names.items[name]);
        assert_string_equal(joined, cases[i][1]);
    }
    database_close(&db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(secrets_leave_a_url),
                                       cmocka_unit_test(names_are_split_outside_quotes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
