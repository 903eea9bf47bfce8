/* The scanner in vector code. The header for each processor has these steps:
 *
 *   mask_of_line_ends    of LINE_STRIDE bytes, with BITS_FOR_BYTE bits for each, lowest first
 *   mask_of_separators   the same, of WORD_STRIDE bytes
 *   mask_past            the bits of such a mask that lie past a text of this size
 *   line_ends_in_stride  how many there are; it looks one byte further
 *   separators_in_block  of BLOCK bytes, with one bit for each
 *   lowest_bit           64 if there is none */
#include "format/text/scan.h"

#include "base/neon.h"

#ifdef __x86_64__
#include "format/text/scan_avx2.h"
#elif defined HAS_NEON
#include "format/text/scan_neon.h"
#endif

#ifdef VECTOR

enum { WORD_STRIDE = 16, BLOCK = 64, MOST_EDGES = 1024, EDGES_AT_ONCE = 8 };

VECTOR static inline size_t first_byte(uint64_t mask)
{
    return lowest_bit(mask) / BITS_FOR_BYTE;
}

VECTOR static size_t find_line_end(faro_bytes text)
{
    size_t at = 0;
    for (; text.size - at >= LINE_STRIDE; at += LINE_STRIDE) {
        uint64_t ends = mask_of_line_ends(text.data + at);
        if (ends)
            return at + first_byte(ends);
    }
    while (at < text.size && !is_line_end(text.data[at]))
        at++;
    return at;
}

VECTOR static uint64_t count_line_ends(faro_bytes text)
{
    uint64_t count = 0;
    for (; text.size > LINE_STRIDE; text = bytes_after(text, LINE_STRIDE))
        count += line_ends_in_stride(text.data);
    return count + portable_scanner.count_line_ends(text);
}

VECTOR static size_t find_separator(faro_bytes text, size_t at)
{
    for (; text.size - at >= WORD_STRIDE; at += WORD_STRIDE) {
        uint64_t separators = mask_of_separators(text.data + at);
        if (separators)
            return at + first_byte(separators);
    }
    while (at < text.size && !is_word_separator(text.data[at]))
        at++;
    return at;
}

VECTOR __attribute__((noinline)) static bool next_long_word(faro_bytes *text, faro_bytes *word)
{
    faro_bytes all = *text;
    size_t start = 0;
    while (start < all.size && is_word_separator(all.data[start]))
        start++;
    size_t end = find_separator(all, start);
    *text = bytes_after(all, end);
    if (end == start)
        return false;
    *word = bytes_of(all.data + start, end - start);
    return true;
}

VECTOR static bool next_word(faro_bytes *text, faro_bytes *word)
{
    const char *data = text->data;
    size_t size = text->size;
    if (!size)
        return false;
    if (UNLIKELY(!can_load_past_end(data, WORD_STRIDE)) && size < WORD_STRIDE)
        return next_long_word(text, word);

    /* All that is past the text counts as separators. */
    uint64_t separators = mask_of_separators(data) | mask_past(size);
    size_t start = first_byte(~separators);
    /* Adding 1 clears the run of separators at the front. */
    size_t end = first_byte(separators & (separators + 1));
    if (UNLIKELY(end >= WORD_STRIDE))
        return next_long_word(text, word);
    *text = bytes_of(data + end, size - end);
    *word = bytes_of(data + start, end - start);
    return true;
}

/* Lists the set bits, and some junk after them: a loop that knew where to stop would be
 * mispredicted. */
VECTOR static inline size_t list_bits(uint64_t bits, uint32_t base, uint32_t *to)
{
    size_t count = (size_t)__builtin_popcountll(bits);
    for (size_t listed = 0; listed < MAX(count, (size_t)3 * EDGES_AT_ONCE);
         listed += EDGES_AT_ONCE) {
#pragma GCC unroll 8
        for (size_t i = 0; i < EDGES_AT_ONCE; i++, bits &= bits - 1)
            to[listed + i] = base + (uint32_t)lowest_bit(bits);
    }
    return count;
}

/* An edge is where a word starts or ends. */
VECTOR static size_t next_words(faro_bytes *text, faro_bytes *words, size_t room)
{
    const char *data = text->data;
    uint32_t edges[MOST_EDGES];
    size_t found = 0, most = 2 * MIN(room, MOST_EDGES / 2), size = MIN(text->size, MIB);
    uint64_t after_separator = 1;
    for (uint32_t at = 0; at + BLOCK <= size && found + BLOCK <= most; at += BLOCK) {
        uint64_t separators = separators_in_block(data + at);
        uint64_t block_edges = separators ^ (separators << 1 | after_separator);
        if (LIKELY(block_edges))
            found += list_bits(block_edges, at, edges + found);
        after_separator = separators >> (BLOCK - 1);
    }
    size_t count = found / 2;
    for (size_t i = 0; i < count; i++)
        words[i] = bytes_of(data + edges[2 * i], edges[2 * i + 1] - edges[2 * i]);
    if (count)
        *text = bytes_after(*text, edges[2 * count - 1]);
    else
        while (count < room && next_word(text, &words[count]))
            count++;
    return count;
}

const struct scanner *vector_scanner(void)
{
    static const struct scanner vector = {find_line_end, count_line_ends, next_word, next_words};
    return has_vectors() ? &vector : NULL;
}

#else

const struct scanner *vector_scanner(void)
{
    return NULL;
}

#endif
