/* bzip2's blocks start at any bit. Bits count from the top of the first byte. */
#ifndef FARO_CODEC_BZIP2_BZIP2_BITS_H
#define FARO_CODEC_BZIP2_BZIP2_BITS_H

#include "base/bytes.h"

#define BLOCK_MARKER 0x314159265359
#define END_MARKER 0x177245385090
#define MARKER_BITS 48
#define NO_MARKER SIZE_MAX

/* A bit for each 16-bit value, set if the block marker has it near its start. */
struct marker_filter {
    uint64_t bits[65536 / 64];
};

/* Takes zeroed memory. */
void marker_filter_fill(struct marker_filter *filter);
/* The first whole block marker that starts at or after a bit, or NO_MARKER. */
size_t find_marker(const struct marker_filter *filter, faro_bytes bytes, size_t from_bit);

/* Up to 56 bits, which must all be there. */
uint64_t bits_at(faro_bytes bytes, size_t bit, unsigned count);
/* Copies `size` bytes that start `shift` bits into `from`, which must have one byte more. */
void copy_shifted(char *to, const char *from, size_t size, unsigned shift);

#endif
