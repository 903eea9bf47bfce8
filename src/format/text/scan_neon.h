/* The steps of scan_vector.c in NEON, which every 64-bit Arm that runs Linux has. */
#ifndef FARO_FORMAT_TEXT_SCAN_NEON_H
#define FARO_FORMAT_TEXT_SCAN_NEON_H

#include "base/bytes.h"
#include "base/neon.h"

#define VECTOR

enum { LINE_STRIDE = 16, BITS_FOR_BYTE = 4 };

static inline bool has_vectors(void)
{
    return true;
}

static inline size_t lowest_bit(uint64_t bits)
{
    return (size_t)(bits ? __builtin_ctzll(bits) : 64);
}

static inline uint8x16_t find_byte(const char *from, uint8_t byte)
{
    return vceqq_u8(neon_load(from), vdupq_n_u8(byte));
}

static inline uint64_t mask_of_line_ends(const char *from)
{
    return neon_nibble_mask(vorrq_u8(find_byte(from, '\n'), find_byte(from, '\r')));
}

static inline uint64_t line_ends_in_stride(const char *from)
{
    uint8x16_t lone_crs = vbicq_u8(find_byte(from, '\r'), find_byte(from + 1, '\n'));
    return vaddvq_u8(vshrq_n_u8(vorrq_u8(find_byte(from, '\n'), lone_crs), 7));
}

/* A byte past the table's end looks up as zero. */
static inline uint8x16_t find_separators(const char *from)
{
    const uint8x16_t controls = {0, 0, 0, 0, 0, 0, 0, 0, 0, 255, 255, 0, 255, 255, 0, 0};
    return vorrq_u8(vqtbl1q_u8(controls, neon_load(from)), find_byte(from, ' '));
}

static inline uint64_t mask_of_separators(const char *from)
{
    return neon_nibble_mask(find_separators(from));
}

static inline uint64_t separators_in_block(const char *from)
{
    return neon_bit_mask(find_separators(from), find_separators(from + 16),
                         find_separators(from + 32), find_separators(from + 48));
}

static inline uint64_t mask_past(size_t size)
{
    return size < 16 ? UINT64_MAX << size * BITS_FOR_BYTE : 0;
}

#endif
