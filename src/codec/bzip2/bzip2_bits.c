#include "codec/bzip2/bzip2_bits.h"

#include "codec/packed.h"

/* Of 16-bit probes this far apart, one lies wholly inside each marker. */
#define STRIDE_BITS 32

void marker_filter_fill(struct marker_filter *filter)
{
    for (int skipped = 0; skipped < STRIDE_BITS; skipped++) {
        uint16_t probe = (uint16_t)(BLOCK_MARKER >> (MARKER_BITS - 16 - skipped));
        filter->bits[probe / 64] |= (uint64_t)1 << probe % 64;
    }
}

uint64_t bits_at(faro_bytes bytes, size_t bit, unsigned count)
{
    size_t size = divide_up(bit % 8 + count, 8);
    uint64_t word = big_endian_at(bytes.data + bit / 8, size);
    return word >> (8 * size - bit % 8 - count) & (((uint64_t)1 << count) - 1);
}

size_t find_marker(const struct marker_filter *filter, faro_bytes bytes, size_t from_bit)
{
    for (size_t at = divide_up(from_bit, 8); at + 2 <= bytes.size; at += STRIDE_BITS / 8) {
        uint64_t probe = big_endian_at(bytes.data + at, 2);
        if (LIKELY(!(filter->bits[probe / 64] >> probe % 64 & 1)))
            continue;
        size_t bit = MAX(from_bit + STRIDE_BITS, 8 * at + 1) - STRIDE_BITS;
        for (; bit <= 8 * at && bit + MARKER_BITS <= 8 * bytes.size; bit++)
            if (bits_at(bytes, bit, MARKER_BITS) == BLOCK_MARKER)
                return bit;
    }
    return NO_MARKER;
}

void copy_shifted(char *to, const char *from, size_t size, unsigned shift)
{
    for (size_t i = 0; i < size; i++)
        to[i] = (char)(big_endian_at(from + i, 2) << shift >> 8);
}
