/* The fewest digits that read back as a double, by 128-bit arithmetic. That is some twenty times as
 * quick as trying with printf, and covers the sizes that most results have. */
#ifndef FARO_BASE_NUMBERS_SHORTEST_H
#define FARO_BASE_NUMBERS_SHORTEST_H

#include "base/hash.h"

#include <float.h>
#include <math.h>

/* Gives digits * 10^exponent, where the digits may end in zeros; or false. */
static inline bool find_shortest_quickly(double number, int64_t *digits, int *exponent)
{
    if (!(number >= 1e-10 && number < 1e14))
        return false;
    int twos;
    uint64_t mantissa = (uint64_t)(frexp(number, &twos) * 0x1p53);
    /* The neighbours of a power of two are not equally far. */
    if (!(mantissa & (mantissa - 1)))
        return false;
    /* This starts at 14 or 15 digits, of which at most one choice can read back. */
    int places = DBL_DIG - 2 - (int)floor((twos - 1) * 0.30102999566398120);
    uint128 fives = 1;
    for (int i = 0; i < places; i++)
        fives *= 5;
    /* number * 10^places is scaled / 2^shift, and its neighbours are `fives` away from `scaled`. */
    for (;; places++, fives *= 5) {
        int shift = DBL_MANT_DIG - twos - places;
        uint128 scaled = mantissa * fives, unit = (uint128)1 << shift;
        uint128 nearest = scaled >> shift, below = scaled & (unit - 1);
        bool goes_up = 2 * below + (nearest & 1) > unit;
        if (2 * (goes_up ? unit - below : below) < fives) {
            *digits = (int64_t)nearest + goes_up;
            *exponent = -places;
            return true;
        }
    }
}

#endif
