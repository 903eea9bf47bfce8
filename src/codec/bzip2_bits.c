#include "codec/bzip2_bits.h"

#include "codec/packed.h"

/* Of 16-bit probes this far apart, one lies wholly inside each marker. */
#define STRIDE_BITS 32

void marker_filter_fill(struct marker_filter *filter)
{
    static const uint64_t markers[] = {BLOCK_MARKER, END_MARKER};
    for (size_t i = 0; i < COUNT_OF(markers); i++) {
        for (int skipped = 0; skipped < STRIDE_BITS; skipped++) {
            uint16_t probe = (uint16_t)(markers[i] >> (MARKER_BITS - 16 - skipped));
            filter->bits[probe / 64] |= (uint64_t)1 << probe % 64;
        }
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
        for (; bit <= 8 * at && bit + MARKER_BITS <= 8 * bytes.size; bit++) {
            uint64_t found = bits_at(bytes, bit, MARKER_BITS);
            if (found == BLOCK_MARKER || found == END_MARKER)
                return bit;
        }
    }
    return NO_MARKER;
}

void copy_shifted(char *to, const char *from, size_t size, unsigned shift)
{
    size_t done = 0;
    /* A word yields seven whole bytes. */
    for (; done + 8 <= size; done += 7)
        store64(to + done, __builtin_bswap64(__builtin_bswap64(load64(from + done)) << shift));
    for (; done < size; done++)
        to[done] = (char)(big_endian_at(from + done, 2) << shift >> 8);
}
