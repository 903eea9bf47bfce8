/* FARO_LONG and FARO_DOUBLE as bytes whose order is the numbers' order.
 *
 * A long starts with a tag: 0x00-0x07 for a negative of 8 to 1 more bytes, 0x80-0xf7 for 0 to 119
 * itself, 0xf8-0xff for a positive of 1 to 8 more bytes. No tag is printable ASCII, so text that is
 * passed for a number is noticed. A double is the tag 0x08 and its 8 bytes, made to sort. */
#ifndef FARO_BASE_NUMBERS_NUMBER_H
#define FARO_BASE_NUMBERS_NUMBER_H

#include "base/bytes.h"

#include <math.h>

enum { TAG_DOUBLE = 0x08, TAG_SMALL = 0x80, TAG_POSITIVE = 0xf8 };

static inline faro_bytes long_encode(char room[FARO_NUMBER_SIZE], int64_t number)
{
    if (LIKELY((uint64_t)number < TAG_POSITIVE - TAG_SMALL)) {
        room[0] = (char)(TAG_SMALL + number);
        return bytes_of(room, 1);
    }
    uint64_t sign = number < 0 ? UINT64_MAX : 0;
    unsigned unused = (unsigned)__builtin_clzll(((uint64_t)number ^ sign) | 1) / 8;
    room[0] = (char)(unused ^ ~sign);
    store64(room + 1, __builtin_bswap64((uint64_t)number << 8 * unused));
    return bytes_of(room, FARO_NUMBER_SIZE - unused);
}

static inline bool is_encoded_long(faro_bytes bytes)
{
    /* clang-format off */
    __extension__ static const unsigned char size_by_tag[256] = {
        9, 8, 7, 6, 5, 4, 3, 2, [TAG_SMALL ... TAG_POSITIVE - 1] = 1, 2, 3, 4, 5, 6, 7, 8, 9};
    /* clang-format on */
    return bytes.size && bytes.size == size_by_tag[(unsigned char)bytes.data[0]];
}

/* False if the bytes are not a long. */
static inline bool long_decode(faro_bytes bytes, int64_t *number)
{
    unsigned tag = bytes.size ? (unsigned char)bytes.data[0] : TAG_DOUBLE;
    *number = (int64_t)tag - TAG_SMALL;
    if (LIKELY(tag - TAG_SMALL < TAG_POSITIVE - TAG_SMALL))
        return bytes.size == 1;
    if (UNLIKELY(!is_encoded_long(bytes)))
        return false;
    uint64_t sign = tag < TAG_DOUBLE ? UINT64_MAX : 0, bits = sign;
    if (LIKELY(can_load_past_end(bytes.data, FARO_NUMBER_SIZE)))
        bits ^= (__builtin_bswap64(load64(bytes.data + 1)) ^ sign) >>
                8 * (FARO_NUMBER_SIZE - bytes.size);
    else
        for (size_t i = 1; i < bytes.size; i++)
            bits = bits << 8 | (unsigned char)bytes.data[i];
    *number = (int64_t)bits;
    return true;
}

/* As in Java, -0.0 comes before 0.0, and all NaNs are one value, which comes last. */
faro_bytes double_encode(char room[FARO_NUMBER_SIZE], double number);
bool double_decode(faro_bytes bytes, double *number);

/* From 2^53 on, a number is wide: doubles no longer hold every integer. Up to WIDEST_EXACT, a
 * second double holds all that the first leaves. */
#define WIDEST_EXACT 1e31
static inline bool is_wide(double number)
{
    return fabs(number) >= 0x1p53;
}

/* A 64-bit integer, signed or not, from its bits and its nearest double. */
static inline faro_exact exact_of_bits(uint64_t bits, double rounded)
{
    uint64_t size = fabs(rounded) < 0x1p64 ? (uint64_t)fabs(rounded) : 0;
    int64_t rest = (int64_t)(rounded < 0 ? bits + size : bits - size);
    return (faro_exact){rounded, (double)rest, is_wide(rounded)};
}

static inline bool is_of_type(faro_bytes bytes, faro_type type)
{
    if (type == FARO_LONG)
        return is_encoded_long(bytes);
    if (LIKELY(type < FARO_LONG))
        return true;
    return type == FARO_NONE ? !bytes.size
                             : bytes.size == FARO_NUMBER_SIZE && bytes.data[0] == TAG_DOUBLE;
}

const char *type_name(faro_type type);

#endif
