/* Turning NEON's comparisons into masks, for which it has no one instruction as x86 has. */
#ifndef FARO_BASE_NEON_H
#define FARO_BASE_NEON_H

#if defined __aarch64__ && defined __AARCH64EL__
#define HAS_NEON 1

#include <arm_neon.h>
#include <stdint.h>

static inline uint8x16_t neon_load(const char *from)
{
    return vld1q_u8((const uint8_t *)from);
}

/* Four bits for each byte, which is the quickest to make. */
static inline uint64_t neon_nibble_mask(uint8x16_t matches)
{
    return vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(matches), 4)), 0);
}

/* Bit i stands for byte i of the 64. */
static inline uint64_t neon_bit_mask(uint8x16_t a, uint8x16_t b, uint8x16_t c, uint8x16_t d)
{
    const uint8x16_t bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201u));
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(vandq_u8(a, bits), vandq_u8(b, bits)),
                                vpaddq_u8(vandq_u8(c, bits), vandq_u8(d, bits)));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

#endif

#endif
