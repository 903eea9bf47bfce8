#include "base/numbers/extended.h"

#include <math.h>

#define TOP_BIT ((uint64_t)1 << 63)

struct extended extended_of(uint128 whole, int exponent)
{
    if (!whole)
        return (struct extended){0};
    int zeros = whole >> 64 ? __builtin_clzll((uint64_t)(whole >> 64))
                            : 64 + __builtin_clzll((uint64_t)whole);
    whole <<= zeros;
    struct extended number = {(uint64_t)(whole >> 64), exponent + 64 - zeros};
    bool rounds_up = (uint64_t)whole > TOP_BIT - number.bits % 2;
    if (rounds_up && !++number.bits)
        return (struct extended){TOP_BIT, number.exponent + 1};
    return number;
}

struct extended extended_divide(struct extended dividend, struct extended divisor)
{
    uint128 wide = (uint128)dividend.bits << 64, rest = wide % divisor.bits << 2;
    /* Two more bits decide the rounding. The last is set if any below it is. */
    uint128 quotient = wide / divisor.bits << 2 | rest / divisor.bits | (rest % divisor.bits != 0);
    return extended_of(quotient, dividend.exponent - divisor.exponent - 66);
}

struct extended extended_root(struct extended square)
{
    if (!square.bits)
        return square;
    int shift = square.exponent % 2 ? 63 : 64;
    uint128 wide = (uint128)square.bits << shift, guess = (uint128)sqrt((double)wide);
    /* Newton's step never ends below the root. */
    uint128 root = MIN((guess + wide / guess) / 2, UINT64_MAX);
    while (root * root > wide)
        root--;
    return extended_of(root + (wide - root * root > root), (square.exponent - shift) / 2);
}

double extended_round(struct extended number)
{
    return (double)ldexpl(number.bits, number.exponent);
}
