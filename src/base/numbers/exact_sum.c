#include "base/numbers/exact_sum.h"

#include <math.h>

#define PLACES 6
#define PLACES_SCALE 1000000
/* Shifted left by so many bits, a sum has its units in the digit UNIT_DIGIT. */
#define UNIT_DIGIT 34
#define UNIT_SHIFT (UNIT_DIGIT * DIGIT_BITS + UNIT_EXPONENT)

void exact_add(struct exact *sum, double number)
{
    struct double_parts parts = parts_of(number);
    if (parts.mantissa)
        exact_add_shifted(sum, parts.mantissa, parts.shift, parts.sign);
}

void exact_carry(struct exact *exact)
{
    int64_t carried = 0;
    for (int i = exact->first; i < exact->end; i++) {
        int64_t digit = exact->digits[i] + carried;
        exact->digits[i] = digit & DIGIT_MASK;
        carried = digit >> DIGIT_BITS;
    }
    if (carried == -1 && exact->digits[exact->end - 1])
        exact->digits[exact->end - 1] -= (int64_t)1 << DIGIT_BITS;
    else if (carried)
        exact->digits[exact->end++] = carried;
    while (exact->first < exact->end && !exact->digits[exact->end - 1])
        exact->end--;
    while (exact->first < exact->end && !exact->digits[exact->first])
        exact->first++;
}

int exact_make_positive(struct exact *exact)
{
    exact_carry(exact);
    if (exact->first == exact->end || exact->digits[exact->end - 1] > 0)
        return 1;
    for (int i = exact->first; i < exact->end; i++)
        exact->digits[i] = -exact->digits[i];
    exact_carry(exact);
    return -1;
}

uint64_t exact_leading_bits(const struct exact *exact, int *exponent)
{
    *exponent = 0;
    if (exact->first == exact->end)
        return 0;
    uint128 top = 0;
    for (int i = exact->end - 1; i >= exact->end - 4; i--)
        top = top << DIGIT_BITS | (uint64_t)(i >= exact->first ? exact->digits[i] : 0);
    int zeros = __builtin_clzll((uint64_t)(top >> 64));
    top <<= zeros;
    *exponent = (exact->end - 2) * DIGIT_BITS - zeros;
    return (uint64_t)(top >> 64) | ((uint64_t)top || exact->first < exact->end - 4);
}

/* The double nearest to a sum, or an infinity. */
static double exact_round(const struct exact *sum)
{
    struct exact size = *sum;
    int sign = exact_make_positive(&size), exponent;
    uint64_t top = exact_leading_bits(&size, &exponent);
    return sign * ldexp((double)top, exponent + UNIT_EXPONENT);
}

/* Of a positive number's digits from `first` on. Returns the remainder. */
static uint64_t divide(struct exact *exact, int first, uint64_t divisor)
{
    uint64_t remainder = 0;
    for (int i = exact->end - 1; i >= first; i--) {
        uint128 dividend = (uint128)remainder << DIGIT_BITS | (uint64_t)exact->digits[i];
        exact->digits[i] = (int64_t)(dividend / divisor);
        remainder = (uint64_t)(dividend % divisor);
    }
    while (exact->end > first && !exact->digits[exact->end - 1])
        exact->end--;
    return remainder;
}

char *exact_print(char *to, const struct exact *sum, uint64_t divisor)
{
    struct exact size = *sum, scaled;
    if (exact_make_positive(&size) < 0)
        *to++ = '-';
    exact_init(&scaled);
    for (int i = size.first; i < size.end; i++)
        exact_add_shifted(&scaled, (uint128)(uint64_t)size.digits[i] * PLACES_SCALE,
                          (unsigned)i * DIGIT_BITS + UNIT_SHIFT, 1);
    /* Half of the divisor makes the division round to the nearest. */
    exact_add_shifted(&scaled, divisor, UNIT_DIGIT * DIGIT_BITS - 1, 1);
    exact_carry(&scaled);
    exact_widen(&scaled, UNIT_DIGIT, UNIT_DIGIT);
    divide(&scaled, UNIT_DIGIT, divisor);

    char backwards[EXACT_TEXT_ROOM];
    int count = 0, zeros = 0;
    while (count <= PLACES || scaled.end > UNIT_DIGIT)
        backwards[count++] = (char)('0' + divide(&scaled, UNIT_DIGIT, 10));
    while (zeros < PLACES && backwards[zeros] == '0')
        zeros++;
    while (count > zeros) {
        if (count == PLACES)
            *to++ = '.';
        *to++ = backwards[--count];
    }
    return to;
}

/* ---- As bytes: the sign, the place and the digits ---- */

char *exact_encode(char *to, struct exact *exact)
{
    *to++ = (char)(exact_make_positive(exact) < 0);
    *to++ = (char)exact->first;
    *to++ = (char)exact->end;
    for (int i = exact->first; i < exact->end; i++, to += sizeof(uint32_t))
        store64(to, (uint64_t)exact->digits[i]);
    return to;
}

bool exact_add_encoded(struct exact *exact, faro_bytes *from, int most_digits)
{
    const unsigned char *head = (const unsigned char *)from->data;
    if (from->size < 3 || head[1] > head[2] || head[2] > most_digits)
        return false;
    int first = head[1], end = head[2];
    size_t size = 3 + (size_t)(end - first) * sizeof(uint32_t);
    if (from->size < size)
        return false;
    if (first < end)
        exact_widen(exact, first, end);
    for (int i = first; i < end; i++) {
        uint32_t digit;
        memcpy(&digit, head + 3 + (size_t)(i - first) * sizeof digit, sizeof digit);
        exact->digits[i] += head[0] ? -(int64_t)le32toh(digit) : le32toh(digit);
    }
    exact_carry(exact);
    *from = bytes_after(*from, size);
    return true;
}

/* ---- A sum of any doubles ---- */

void double_sum_spill(struct double_sum *sum, double term)
{
    if (!isfinite(term)) {
        sum->not_finite += term;
        return;
    }
    exact_add(&sum->spilled, term);
    if (++sum->spills % ADDITIONS_BETWEEN_CARRIES == 0)
        exact_carry(&sum->spilled);
}

double double_sum_round(struct double_sum *sum)
{
    if (sum->not_finite != 0)
        return sum->not_finite;
    /* A sum of nothing but -0 keeps its sign. */
    if (!sum->spills)
        return sum->low == 0 ? sum->high : sum->high + sum->low;
    exact_add(&sum->spilled, sum->high);
    exact_add(&sum->spilled, sum->low);
    sum->high = sum->low = 0;
    return exact_round(&sum->spilled);
}

bool double_sum_take(struct double_sum *sum, double *piece)
{
    if (!sum->spills && sum->not_finite == 0) {
        *piece = sum->high;
        sum->high = sum->low;
        sum->low = 0;
        return sum->high != 0;
    }
    *piece = double_sum_round(sum);
    if (sum->not_finite != 0)
        return false;
    /* A sum that is too large here may fit in the end. */
    *piece = MAX(-DBL_MAX, MIN(*piece, DBL_MAX));
    exact_add(&sum->spilled, -*piece);
    exact_carry(&sum->spilled);
    return sum->spilled.first < sum->spilled.end;
}
