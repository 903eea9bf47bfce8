/* What differs from one processor to another. */
#include "base/crc32c.h"
#include "base/numbers/extended.h"
#include "base/numbers/moments.h"
#include "base/system/pages.h"
#include "format/csv/syntax.h"
#include "format/text/scan.h"
#include "support.h"

#include <math.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

/* The twins are compared elsewhere, which would show nothing if the portable one ran twice. */
static void the_processors_own_code_is_in_use(void **state)
{
    (void)state;
#ifdef __aarch64__
    bool has_crc = getauxval(AT_HWCAP) & HWCAP_CRC32, has_vectors = true;
#elif defined __x86_64__
    bool has_crc = __builtin_cpu_supports("sse4.2"), has_vectors = __builtin_cpu_supports("bmi2");
#else
    bool has_crc = false, has_vectors = false;
#endif
    if (!has_crc || !has_vectors)
        skip();
    assert_true(crc32c_has_instruction());
    assert_non_null(vector_scanner());
    assert_memory_equal(&scanner, vector_scanner(), sizeof scanner);
    assert_true(scanner.find_line_end != portable_scanner.find_line_end);
    assert_true(scanner.count_line_ends != portable_scanner.count_line_ends);
    assert_true(scanner.next_word != portable_scanner.next_word);
    assert_true(scanner.next_words != portable_scanner.next_words);
    assert_true(find_marks == vector_mark_finder() && find_marks != find_marks_portably);
}

static void chars_are_signed_and_products_are_rounded(void **state)
{
    (void)state;
    volatile char high = '\xe9';
    assert_int_equal(high, -23);
    volatile double tenth = 0.1, ten = 10;
    assert_true(tenth * ten - 1 == 0);
}

/* Long runs of ones and zeros lead to ties and carries. */
static uint64_t awkward_bits(void)
{
    uint64_t bits = random_bits() >> random_below(64) << random_below(64);
    return random_below(2) ? bits : ~bits;
}

static void assert_is(struct extended number, long double expected)
{
    if (ldexpl(number.bits, number.exponent) != expected)
        fail_msg("%La is not %La", ldexpl(number.bits, number.exponent), expected);
}

static void extended_numbers_are_those_of_x86(void **state)
{
    (void)state;
    if (LDBL_MANT_DIG != 64)
        skip();
    for (int round = 0; round < 200000; round++) {
        uint64_t a = awkward_bits(), b = awkward_bits();
        int exponent = (int)random_below(200) - 100;
        long double scaled = ldexpl(a, exponent);
        assert_is(extended_of((uint128)a * b, exponent), scaled * b);
        assert_is(extended_root(extended_of(a, exponent)), sqrtl(scaled));
        if (b)
            assert_is(extended_divide(extended_of(a, exponent), extended_of(b, 0)), scaled / b);
    }
}

/* The digest is what x86's long double gives. */
static void means_and_deviations_are_the_same_everywhere(void **state)
{
    (void)state;
    uint64_t digest = 0;
    for (uint64_t key = 0; key < 30000; key++) {
        struct moments moments;
        moments_init(&moments);
        for (uint64_t i = 0; i < 2 + key % 12; i++)
            moments_add(&moments, (double)(hash_words(key, i) >> 11) / 1e9 - 1e6);
        faro_summary summary = moments_summarize(&moments);
        digest = hash_chain(hash_chain(digest, load64(&summary.mean)), load64(&summary.deviation));
    }
    assert_int_equal(digest, 0x1ed9c79d9dafc957);
}

static int pretended_page_size;

int getpagesize(void)
{
    return pretended_page_size ? pretended_page_size : (int)getauxval(AT_PAGESZ);
}

static bool allocation_has_flag(int page_size, const char *flag)
{
    pretended_page_size = page_size;
    char *pages = pages_allocate(HUGE_PAGE), line[512];
    pretended_page_size = 0;
    FILE *maps = fopen("/proc/self/smaps", "re");
    assert_non_null(maps);
    for (bool is_found = false; fgets(line, sizeof line, maps);) {
        char *end;
        uintptr_t start = strtoull(line, &end, 16);
        if (*end == '-')
            is_found = start <= (uintptr_t)pages && (uintptr_t)pages < strtoull(end + 1, NULL, 16);
        else if (is_found && starts_with(line, "VmFlags:"))
            break;
    }
    fclose(maps);
    pages_free(pages, HUGE_PAGE);
    return strstr(line, flag);
}

static void huge_pages_are_taken_only_where_they_are_2_mib(void **state)
{
    (void)state;
    /* An emulator keeps the advice to itself. */
    if (getenv("FARO_TEST_EMULATOR") || access("/sys/kernel/mm/transparent_hugepage", F_OK))
        skip();
    assert_true(allocation_has_flag(4096, " hg"));
    assert_true(allocation_has_flag(65536, " nh"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_processors_own_code_is_in_use),
        cmocka_unit_test(chars_are_signed_and_products_are_rounded),
        cmocka_unit_test(extended_numbers_are_those_of_x86),
        cmocka_unit_test(means_and_deviations_are_the_same_everywhere),
        cmocka_unit_test(huge_pages_are_taken_only_where_they_are_2_mib),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
