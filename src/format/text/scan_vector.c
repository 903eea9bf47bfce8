/* The scanner in AVX2. In a mask, bit i stands for byte i. */
#include "format/text/scan.h"

#ifdef __x86_64__

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

enum { LINE_STRIDE = 32, WORD_STRIDE = 16, BLOCK = 64, MOST_EDGES = 1024, EDGES_AT_ONCE = 8 };

AVX2 static inline uint32_t mask_of_byte(const char *from, char byte)
{
    __m256i bytes = _mm256_loadu_si256((const __m256i *)from);
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte)));
}

AVX2 static size_t find_line_end(faro_bytes text)
{
    size_t at = 0;
    for (; text.size - at >= LINE_STRIDE; at += LINE_STRIDE) {
        uint32_t ends = mask_of_byte(text.data + at, '\n') | mask_of_byte(text.data + at, '\r');
        if (ends)
            return at + _tzcnt_u32(ends);
    }
    while (at < text.size && !is_line_end(text.data[at]))
        at++;
    return at;
}

AVX2 static uint64_t count_line_ends(faro_bytes text)
{
    uint64_t count = 0;
    for (; text.size > LINE_STRIDE; text = bytes_after(text, LINE_STRIDE)) {
        uint32_t lone_crs = mask_of_byte(text.data, '\r') & ~mask_of_byte(text.data + 1, '\n');
        count += (uint64_t)_mm_popcnt_u32(mask_of_byte(text.data, '\n') | lone_crs);
    }
    return count + portable_scanner.count_line_ends(text);
}

/* The five separators differ in their low four bits, so one table look-up finds them all. */
AVX2 static inline __m128i separator_table(void)
{
    return _mm_setr_epi8(' ', 0, 0, 0, 0, 0, 0, 0, 0, '\t', '\n', 0, '\f', '\r', 0, 0);
}

AVX2 static inline uint64_t wide_mask_of_separators(const char *from)
{
    __m256i table = _mm256_broadcastsi128_si256(separator_table());
    __m256i bytes = _mm256_loadu_si256((const __m256i *)from);
    return (uint32_t)_mm256_movemask_epi8(
        _mm256_cmpeq_epi8(_mm256_shuffle_epi8(table, bytes), bytes));
}

AVX2 static inline uint32_t mask_of_separators(const char *from)
{
    const __m128i table = separator_table();
    __m128i bytes = _mm_loadu_si128((const __m128i *)from);
    return (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_shuffle_epi8(table, bytes), bytes));
}

AVX2 static size_t find_separator(faro_bytes text, size_t at)
{
    for (; text.size - at >= WORD_STRIDE; at += WORD_STRIDE) {
        uint32_t separators = mask_of_separators(text.data + at);
        if (separators)
            return at + _tzcnt_u32(separators);
    }
    while (at < text.size && !is_word_separator(text.data[at]))
        at++;
    return at;
}

AVX2 __attribute__((noinline)) static bool next_long_word(faro_bytes *text, faro_bytes *word)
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

AVX2 static bool next_word(faro_bytes *text, faro_bytes *word)
{
    const char *data = text->data;
    size_t size = text->size;
    if (!size)
        return false;
    if (UNLIKELY(!can_load_past_end(data, WORD_STRIDE)) && size < WORD_STRIDE)
        return next_long_word(text, word);

    /* All that is past the text counts as separators. Where the text goes on, bit WORD_STRIDE stays
     * clear, so that a word that reaches it is seen not to have ended. */
    uint32_t separators = mask_of_separators(data) | UINT32_MAX << MIN(size, WORD_STRIDE + 1);
    size_t start = _tzcnt_u32(~separators);
    /* Adding 1 clears the run of separators at the front. */
    size_t end = _tzcnt_u32(separators & (separators + 1));
    if (UNLIKELY(end > WORD_STRIDE))
        return next_long_word(text, word);
    *text = bytes_of(data + end, size - end);
    *word = bytes_of(data + start, end - start);
    return true;
}

/* Lists the set bits, and some junk after them: a loop that knew where to stop would be
 * mispredicted. */
AVX2 static inline size_t list_bits(uint64_t bits, uint32_t base, uint32_t *to)
{
    size_t count = (size_t)_mm_popcnt_u64(bits);
    for (size_t listed = 0; listed < MAX(count, (size_t)3 * EDGES_AT_ONCE);
         listed += EDGES_AT_ONCE) {
#pragma GCC unroll 8
        for (size_t i = 0; i < EDGES_AT_ONCE; i++, bits = _blsr_u64(bits))
            to[listed + i] = base + (uint32_t)_tzcnt_u64(bits);
    }
    return count;
}

/* An edge is where a word starts or ends. */
AVX2 static size_t next_words(faro_bytes *text, faro_bytes *words, size_t room)
{
    const char *data = text->data;
    uint32_t edges[MOST_EDGES];
    size_t found = 0, most = 2 * MIN(room, MOST_EDGES / 2), size = MIN(text->size, MIB);
    uint64_t after_separator = 1;
    for (uint32_t at = 0; at + BLOCK <= size && found + BLOCK <= most; at += BLOCK) {
        uint64_t separators = wide_mask_of_separators(data + at) |
                              wide_mask_of_separators(data + at + BLOCK / 2) << BLOCK / 2;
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
    static const struct scanner avx2 = {find_line_end, count_line_ends, next_word, next_words};
    __builtin_cpu_init();
    bool supported = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
                     __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
    return supported ? &avx2 : NULL;
}

#else

const struct scanner *vector_scanner(void)
{
    return NULL;
}

#endif
