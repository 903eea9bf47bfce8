#include "history/counters.h"

#include "support.h"

#include <stdio.h>

static struct error error;

static struct counters sample(void)
{
    struct counters counters = {.values[MAP_INPUT_RECORDS] = INT64_MAX};
    assert_succeeds(counters_add_user(&counters, "b", "x", 1, &error));
    assert_succeeds(counters_add_user(&counters, "a", "z", INT64_MIN, &error));
    assert_succeeds(counters_add_user(&counters, "a", "", 0, &error));
    assert_succeeds(counters_add_user(&counters, "b", "x", 2, &error));
    return counters;
}

/* Frees the counters. */
static void assert_is_sample(struct counters *counters)
{
    json_t *json = counters_to_json(counters, false);
    char *text = json_dumps(json, JSON_COMPACT);
    assert_string_equal(text,
                        "{\"Map-Reduce Framework\":{\"MAP_INPUT_RECORDS\":9223372036854775807},"
                        "\"a\":{\"\":0,\"z\":-9223372036854775808},\"b\":{\"x\":3}}");
    free(text);
    json_decref(json);
    counters_free(counters);
}

static void counters_survive_the_wire_json_and_adding(void **state)
{
    (void)state;
    struct counters original = sample(), decoded = {0}, parsed = {0}, total = {0};
    struct buffer encoded = {0};
    counters_encode(&original, &encoded);
    assert_succeeds(
        counters_decode(&decoded, &(struct wire){buffer_bytes(&encoded), false}, &error));
    json_t *json = counters_to_json(&original, true);
    assert_succeeds(counters_from_json(&parsed, json, &error));
    assert_succeeds(counters_add_all(&total, &original, &error));

    assert_is_sample(&original);
    assert_is_sample(&decoded);
    assert_is_sample(&parsed);
    assert_is_sample(&total);
    json_decref(json);
    buffer_free(&encoded);
}

static void limits_are_refused(void **state)
{
    (void)state;
    struct counters counters = sample();
    char name[MAX_COUNTER_NAME + 2] = "";
    memset(name, 'n', sizeof name - 1);
    assert_refused(counters_add_user(&counters, "g", name, 1, &error), "bytes long");
    assert_refused(counters_add_user(&counters, "a", "z", -1, &error), "64 bits");
    assert_refused(counters_add_user(&counters, "Job Counters", "x", 1, &error), "Faro's own");
    while (counters.user.count < MAX_USER_COUNTERS) {
        snprintf(name, sizeof name, "%zu", counters.user.count);
        assert_succeeds(counters_add_user(&counters, "g", name, 1, &error));
    }
    assert_succeeds(counters_add_user(&counters, "b", "x", 1, &error));
    assert_refused(counters_add_user(&counters, "g", "last", 1, &error), "one too many");
    counters_free(&counters);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counters_survive_the_wire_json_and_adding),
        cmocka_unit_test(limits_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
