#include "format/text/scan.h"
#include "support.h"

#include <sys/mman.h>
#include <unistd.h>

static void assert_pieces(bool (*next)(faro_bytes *, faro_bytes *), faro_bytes text,
                          faro_bytes expected)
{
    struct buffer pieces = {0};
    for (faro_bytes piece; next(&text, &piece);) {
        buffer_append(&pieces, piece.data, piece.size);
        buffer_append(&pieces, "|", 1);
    }
    assert_bytes_equal(buffer_bytes(&pieces), expected);
    assert_int_equal(text.size, 0);
    buffer_free(&pieces);
}

static void words_end_at_five_separators(void **state)
{
    (void)state;
    assert_pieces(faro_next_word, LITERAL(" a\tbb\r\nc\fd\ve\0\xa0  "),
                  LITERAL("a|bb|c|d\ve\0\xa0|"));
    assert_pieces(faro_next_word, LITERAL("sixteen-letters! seventeen-letters"),
                  LITERAL("sixteen-letters!|seventeen-letters|"));
    assert_pieces(faro_next_word, LITERAL("                    "), FARO_EMPTY);
    assert_pieces(faro_next_word, bytes_of(NULL, 0), FARO_EMPTY);
}

static void lines_end_at_lf_cr_or_crlf(void **state)
{
    (void)state;
    faro_bytes text = LITERAL("a\nb\rc\r\n\n\r\r\nd");
    assert_pieces(faro_next_line, text, LITERAL("a|b|c||||d|"));
    assert_int_equal(count_lines(text), 7);
    assert_int_equal(find_last_line_start(text), text.size - 1);
    assert_pieces(faro_next_line, LITERAL("a\r"), LITERAL("a|"));
    assert_pieces(faro_next_line, bytes_of(NULL, 0), FARO_EMPTY);
    assert_int_equal(count_lines(FARO_EMPTY), 0);
}

static void assert_batches_are_the_words(const struct scanner *batching, faro_bytes text)
{
    faro_bytes rest = text, words[600], expected;
    size_t room = 1 + random_below(COUNT_OF(words));
    for (size_t count; (count = batching->next_words(&rest, words, room));) {
        assert_true(count <= room);
        for (size_t i = 0; i < count; i++) {
            assert_true(portable_scanner.next_word(&text, &expected));
            assert_memory_equal(&words[i], &expected, sizeof expected);
        }
    }
    assert_false(portable_scanner.next_word(&text, &expected));
}

static void assert_scanners_agree(const struct scanner *vector, faro_bytes text)
{
    assert_batches_are_the_words(vector, text);
    assert_batches_are_the_words(&portable_scanner, text);
    assert_int_equal(vector->find_line_end(text), portable_scanner.find_line_end(text));
    assert_int_equal(vector->count_line_ends(text), portable_scanner.count_line_ends(text));
    for (bool found = true; found;) {
        faro_bytes rest = text, word = {0}, expected = {0};
        found = portable_scanner.next_word(&text, &expected);
        assert_int_equal(vector->next_word(&rest, &word), found);
        assert_memory_equal(&word, &expected, sizeof word);
        assert_memory_equal(&rest, &text, sizeof rest);
    }
}

/* The texts lie between two unreadable pages, often right against one. */
static void vector_code_equals_its_portable_twin(void **state)
{
    (void)state;
    const struct scanner *vector = vector_scanner();
    if (!vector) {
        skip();
        return;
    }
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *guarded = mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(guarded != MAP_FAILED);
    char *bytes = guarded + page;
    assert_int_equal(mprotect(bytes, page, PROT_READ | PROT_WRITE), 0);
    for (int round = 0; round < 300; round++) {
        uint64_t percent_separators = random_below(random_below(2) ? 20 : 101);
        for (size_t i = 0; i < page; i++)
            bytes[i] = (char)(random_below(100) < percent_separators ? " \t\r\n\f"[random_below(5)]
                                                                     : (char)random_bits());
        assert_scanners_agree(vector, bytes_of(bytes, page));
        for (size_t size = 0; size < 150; size++) {
            assert_scanners_agree(vector, bytes_of(bytes, size));
            assert_scanners_agree(vector, bytes_of(bytes + random_below(page - size), size));
            assert_scanners_agree(vector, bytes_of(bytes + page - size, size));
        }
    }
    munmap(guarded, 3 * page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_end_at_five_separators),
        cmocka_unit_test(lines_end_at_lf_cr_or_crlf),
        cmocka_unit_test(vector_code_equals_its_portable_twin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
