/* Numbers with 64 significant bits, rounded to nearest or even. That is x86's long double. Arm's
 * has 113 bits, and would now and then give a result that differs in its last digit. */
#ifndef FARO_BASE_NUMBERS_EXTENDED_H
#define FARO_BASE_NUMBERS_EXTENDED_H

#include "base/hash.h"

/* bits * 2^exponent. The top bit is set, unless the number is zero. */
struct extended {
    uint64_t bits;
    int exponent;
};

struct extended extended_of(uint128 whole, int exponent);
/* The divisor must not be zero. */
struct extended extended_divide(struct extended dividend, struct extended divisor);
struct extended extended_root(struct extended square);
double extended_round(struct extended number);

#endif
