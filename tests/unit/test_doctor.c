/* Judging and showing a site that is too large to make. tests/e2e has the real faults. */
#include "support.h"

#include "doctor/host_names.h"
#include "doctor/judge.h"
#include "doctor/show.h"

#include <stdio.h>

#define HOSTS 500

static void assert_folded(const char *expected, size_t room, const char *const *names)
{
    struct buffer text = {0};
    size_t count = 0;
    while (names[count])
        count++;
    host_names_fold(names, count, room, &text);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static void names_fold(void **state)
{
    (void)state;
    assert_folded("n7", 50, NAMES("n7"));
    assert_folded("n[8-11,13]", 50, NAMES("n10", "n9", "n13", "n8", "n11"));
    assert_folded("n[1,02,009-010]", 50, NAMES("n010", "n009", "n1", "n02"));
    assert_folded("gpu2,login,n,n[1-2]", 50, NAMES("n1", "login", "n", "gpu2", "n2"));
    assert_folded("r1n[1-2]-ib.site2.org", 50, NAMES("r1n1-ib.site2.org", "r1n2-ib.site2.org"));
    assert_folded("10.0.0.[4-5]", 50, NAMES("10.0.0.4", "10.0.0.5"));
    assert_folded("n[1,3] and 3 more", 5, NAMES("n1", "n3", "n5", "n7", "x"));
}

/* No two hosts have the same sizes or times. */
static json_t *healthy_host(int index)
{
    char text[2048];
    snprintf(
        text, sizeof text,
        "{'name': 'n%03d', 'faro': '1', 'build': 'ab', 'mpi': 'Open MPI v5', 'libc': 'glibc',"
        " 'kernel': '6', 'processor': 'x86_64', 'cores': 64, 'installed_cores': 64,"
        " 'memory': 274877906944, 'transport': {'name': 'UCX', 'components': 'pml=ucx'},"
        " 'link': {'from': 'n%03d', 'rate': 10%03d000000, 'usual_rate': 10250000000},"
        " 'scratch': {'path': '/tmp', 'medium': 'disk', 'existed': true, 'free': 1%03d00000000},"
        " 'directory': {'shared': true}, 'clock': {'earliest': 9%03d000, 'latest': 9%03d900},"
        " 'libraries': [{'name': 'HDF5', 'built': true}], 'compilers': [{'name': 'C'}],"
        " 'ranks': [{'rank': %d, 'slots': 64, 'core_share': 64, 'bound_cores': 64,"
        "            'memory': 200%03d000000}]}",
        index + 1, index ? index : HOSTS, index, index, index, index, index, index);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *host = json_loads(text, 0, NULL);
    assert_non_null(host);
    return host;
}

static json_t *healthy_site(void)
{
    json_t *hosts = json_array();
    for (int i = 0; i < HOSTS; i++)
        json_array_append_new(hosts, healthy_host(i));
    return json_pack("{ss ss ss ss so s{ss si}}", "launcher", "faro", "mpirun", "mpirun", "build",
                     "ab", "directory", "/work", "hosts", hosts, "job", "survived", "restart",
                     "killed_rank", HOSTS - 1);
}

/* Hosts are numbered from 1, as they are named. `topic` may be NULL. */
static void set(json_t *site, int number, const char *topic, const char *fact, json_t *value)
{
    json_t *host = json_array_get(json_object_get(site, "hosts"), (size_t)number - 1);
    assert_int_equal(json_object_set_new(topic ? json_object_get(host, topic) : host, fact, value),
                     0);
}

/* Takes the site. */
static void assert_shown(json_t *site, size_t most_lines, const char *const *pieces)
{
    struct findings findings = {0};
    struct buffer text = {0};
    size_t lines = 0;
    judge_site(site, &findings);
    show_findings_as_text(site, &findings, &text);
    faro_bytes rest = buffer_bytes(&text);
    for (faro_bytes line; faro_next_line(&rest, &line); lines++)
        assert_in_range(line.size, 0, 100);
    assert_in_range(lines, 1, most_lines);
    for (; *pieces; pieces++)
        assert_contains(text.data, *pieces);
    findings_free(&findings);
    buffer_free(&text);
    json_decref(site);
}

static void hosts_that_agree_take_one_line_for_each_check(void **state)
{
    (void)state;
    assert_shown(healthy_site(), CHECK_COUNT + 2,
                 NAMES("/tmp on a local disk, with 93.1 GiB to 139.6 GiB free", "by a restart",
                       "No problems. Checked 500 ranks on 500 hosts: n[001-500]"));
}

static void the_odd_hosts_are_named(void **state)
{
    (void)state;
    json_t *site = healthy_site();
    set(site, 1, NULL, "mpi", json_string("Open MPI v4"));
    set(site, 1, "clock", "earliest", json_integer(69000000));
    set(site, 1, "clock", "latest", json_integer(69000900));
    set(site, 77, "link", "rate", json_integer(100 * MIB));
    set(site, 78, "link", "damaged", json_true());
    for (int number = 101; number <= 200; number++)
        set(site, number, "scratch", "medium", json_string("network"));
    assert_shown(site, 30,
                 NAMES("PROBLEM  versions   n001: Open MPI v4, where others have Open MPI v5",
                       "n001: 60 s ahead of the others", "n[002-500]: within 2 s",
                       "n077: UCX from n076 carries only 100 MiB/s",
                       "n078: data from n077 arrived damaged",
                       "n[101-200]: /tmp is on a network file system",
                       "n[001-100,201-500]: /tmp on", "2 problems, 3 warnings"));
}

static void hosts_that_all_differ_fit_on_a_page(void **state)
{
    (void)state;
    json_t *site = healthy_site();
    for (int number = 1; number <= HOSTS; number++) {
        set(site, number, "scratch", "error", json_sprintf("cannot use /local/%d", number));
        set(site, number, NULL, "kernel", json_sprintf("6.%d", number));
        set(site, number, "directory", "shared", json_boolean(number % 2));
    }
    assert_shown(site, 40, NAMES("and 495 more, which --json lists", "n[002,004,", "501 problems"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_fold),
        cmocka_unit_test(hosts_that_agree_take_one_line_for_each_check),
        cmocka_unit_test(the_odd_hosts_are_named),
        cmocka_unit_test(hosts_that_all_differ_fit_on_a_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
