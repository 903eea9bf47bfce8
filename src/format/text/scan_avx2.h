/* The steps of scan_vector.c in AVX2. */
#ifndef FARO_FORMAT_TEXT_SCAN_AVX2_H
#define FARO_FORMAT_TEXT_SCAN_AVX2_H

#include "base/bytes.h"

#include <immintrin.h>

#define VECTOR __attribute__((target("avx2,bmi,bmi2,popcnt")))

enum { LINE_STRIDE = 32, BITS_FOR_BYTE = 1 };

static inline bool has_vectors(void)
{
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
}

VECTOR static inline size_t lowest_bit(uint64_t bits)
{
    return _tzcnt_u64(bits);
}

VECTOR static inline uint32_t mask_of_byte(const char *from, char byte)
{
    __m256i bytes = _mm256_loadu_si256((const __m256i *)from);
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte)));
}

VECTOR static inline uint64_t mask_of_line_ends(const char *from)
{
    return mask_of_byte(from, '\n') | mask_of_byte(from, '\r');
}

VECTOR static inline uint64_t line_ends_in_stride(const char *from)
{
    uint32_t lone_crs = mask_of_byte(from, '\r') & ~mask_of_byte(from + 1, '\n');
    return (uint64_t)_mm_popcnt_u32(mask_of_byte(from, '\n') | lone_crs);
}

/* The five separators differ in their low four bits, so one table look-up finds them all. */
VECTOR static inline __m128i separator_table(void)
{
    return _mm_setr_epi8(' ', 0, 0, 0, 0, 0, 0, 0, 0, '\t', '\n', 0, '\f', '\r', 0, 0);
}

VECTOR static inline uint64_t mask_of_separators(const char *from)
{
    const __m128i table = separator_table();
    __m128i bytes = _mm_loadu_si128((const __m128i *)from);
    return (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_shuffle_epi8(table, bytes), bytes));
}

VECTOR static inline uint64_t separators_in_half_block(const char *from)
{
    __m256i table = _mm256_broadcastsi128_si256(separator_table());
    __m256i bytes = _mm256_loadu_si256((const __m256i *)from);
    return (uint32_t)_mm256_movemask_epi8(
        _mm256_cmpeq_epi8(_mm256_shuffle_epi8(table, bytes), bytes));
}

VECTOR static inline uint64_t separators_in_block(const char *from)
{
    return separators_in_half_block(from) | separators_in_half_block(from + 32) << 32;
}

VECTOR static inline uint64_t mask_past(size_t size)
{
    return UINT64_MAX << MIN(size, 16);
}

#endif
