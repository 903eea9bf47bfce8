/* Sums of doubles without rounding, so that order and grouping cannot show. */
#ifndef FARO_BASE_NUMBERS_EXACT_SUM_H
#define FARO_BASE_NUMBERS_EXACT_SUM_H

#include "base/hash.h"

#include <float.h>

/* Enough for 2^64 squares of the largest double, counted in squares of the smallest. */
#define EXACT_DIGITS 140
#define DIGIT_BITS 32
#define DIGIT_MASK 0xffffffff
/* A sum of doubles counts the smallest double, 2^-1074. */
#define UNIT_EXPONENT (DBL_MIN_EXP - DBL_MANT_DIG)
#define ADDITIONS_BETWEEN_CARRIES (1 << 26)

/* An integer in base 2^32. Carries wait in the upper halves of the digits. */
struct exact {
    int first, end; /* digits outside these are zero, and unset */
    int64_t digits[EXACT_DIGITS];
};

/* A finite double is sign * mantissa * 2^(shift + UNIT_EXPONENT). */
struct double_parts {
    uint64_t mantissa;
    unsigned shift;
    int64_t sign;
};

static inline struct double_parts parts_of(double number)
{
    uint64_t bits, top = (uint64_t)1 << (DBL_MANT_DIG - 1);
    memcpy(&bits, &number, sizeof bits);
    unsigned biased = (unsigned)(bits << 1 >> DBL_MANT_DIG);
    return (struct double_parts){(bits & (top - 1)) | (biased != 0) * top, biased - (biased != 0),
                                 (int64_t)bits >> 63 | 1};
}

static inline void exact_init(struct exact *exact)
{
    exact->first = exact->end = 0;
}

static inline void exact_widen(struct exact *exact, int first, int end)
{
    if (exact->first == exact->end)
        exact->first = exact->end = first;
    while (exact->first > first)
        exact->digits[--exact->first] = 0;
    while (exact->end < end)
        exact->digits[exact->end++] = 0;
}

/* Adds or subtracts a magnitude of up to 96 bits, shifted left. */
static inline void exact_add_shifted(struct exact *exact, uint128 magnitude, unsigned shift,
                                     int64_t sign)
{
    int first = (int)(shift / DIGIT_BITS);
    if (UNLIKELY(first < exact->first || first + 4 > exact->end))
        exact_widen(exact, first, first + 4);
    magnitude <<= shift % DIGIT_BITS;
    uint64_t low = (uint64_t)magnitude, high = (uint64_t)(magnitude >> 64);
    int64_t *digits = &exact->digits[first];
    digits[0] += sign * (int64_t)(low & DIGIT_MASK);
    digits[1] += sign * (int64_t)(low >> DIGIT_BITS);
    digits[2] += sign * (int64_t)(high & DIGIT_MASK);
    digits[3] += sign * (int64_t)(high >> DIGIT_BITS);
}

/* The number must be finite. */
void exact_add(struct exact *sum, double number);
/* Leaves each digit below 2^32, and only the last one negative; no zero digit is at either end. */
void exact_carry(struct exact *exact);
/* Returns the sign that it had. */
int exact_make_positive(struct exact *exact);
/* A positive number's top 64 bits, of which the last is set if any below it is, so that they round
 * as the whole would. *exponent is the power of two that they are to be multiplied by. */
uint64_t exact_leading_bits(const struct exact *exact, int *exponent);

/* Prints a sum below 10^50, divided by a count: the whole part in full, and up to six places.
 * Returns the end. */
#define EXACT_TEXT_ROOM 64
char *exact_print(char *to, const struct exact *sum, uint64_t divisor);

/* Encoding uses the number up. Adding cuts an encoding off *from, or returns false. */
char *exact_encode(char *to, struct exact *exact);
bool exact_add_encoded(struct exact *exact, faro_bytes *from, int most_digits);

/* ---- A sum of any doubles. Most fit in two doubles, which is much quicker. ---- */

struct double_sum {
    double high, low;
    double not_finite; /* the infinities and NaNs, added up; otherwise 0 */
    uint64_t spills;
    struct exact spilled; /* the terms that high and low could not take without rounding */
};

static inline void double_sum_init(struct double_sum *sum)
{
    sum->high = -0.0;
    sum->low = sum->not_finite = 0;
    sum->spills = 0;
    exact_init(&sum->spilled);
}

/* What rounding took from total = a + b, by Knuth's TwoSum. NaN after an overflow. */
static inline double rounding_error(double a, double b, double total)
{
    double b_taken = total - a;
    return (a - (total - b_taken)) + (b - b_taken);
}

void double_sum_spill(struct double_sum *sum, double term);
static inline void double_sum_add(struct double_sum *sum, double term)
{
    double high = sum->high + term, error = rounding_error(sum->high, term, high);
    double low = sum->low + error;
    if (LIKELY(rounding_error(sum->low, error, low) == 0))
        sum->high = high, sum->low = low;
    else
        double_sum_spill(sum, term);
}

/* The sum, rounded once. */
double double_sum_round(struct double_sum *sum);
/* Takes the sum apart into a few doubles that add up to it exactly. False with the last. */
bool double_sum_take(struct double_sum *sum, double *piece);

#endif
