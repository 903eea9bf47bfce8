#include "base/exact_sum.h"

#include "base/hash.h"

#include <float.h>
#include <math.h>

#define DIGIT_BITS 32
#define DIGIT_MASK 0xffffffff
#define FRACTION_BITS (DBL_MANT_DIG - 1)
/* A sum counts the smallest double, 2^-1074. */
#define UNIT_EXPONENT (DBL_MIN_EXP - DBL_MANT_DIG)
#define SUM_DIGITS (EXACT_DIGITS / 2 - 1)
#define ADDITIONS_BETWEEN_CARRIES (1 << 28)

static void widen(struct exact *exact, int first, int end)
{
    if (exact->first == exact->end)
        exact->first = exact->end = first;
    while (exact->first > first)
        exact->digits[--exact->first] = 0;
    while (exact->end < end)
        exact->digits[exact->end++] = 0;
}

/* Adds or subtracts a magnitude of up to 96 bits, shifted left. */
static inline void add_shifted(struct exact *exact, uint128 magnitude, unsigned shift, int64_t sign)
{
    int first = (int)(shift / DIGIT_BITS);
    if (UNLIKELY(first < exact->first || first + 4 > exact->end))
        widen(exact, first, first + 4);
    magnitude <<= shift % DIGIT_BITS;
    uint64_t low = (uint64_t)magnitude, high = (uint64_t)(magnitude >> 64);
    int64_t *digits = &exact->digits[first];
    digits[0] += sign * (int64_t)(low & DIGIT_MASK);
    digits[1] += sign * (int64_t)(low >> DIGIT_BITS);
    digits[2] += sign * (int64_t)(high & DIGIT_MASK);
    digits[3] += sign * (int64_t)(high >> DIGIT_BITS);
}

/* Leaves each digit below 2^32, and only the last one negative; no zero digit is at either end. */
static void carry(struct exact *exact)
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

/* Returns the sign that it had. */
static int make_positive(struct exact *exact)
{
    carry(exact);
    if (exact->first == exact->end || exact->digits[exact->end - 1] > 0)
        return 1;
    for (int i = exact->first; i < exact->end; i++)
        exact->digits[i] = -exact->digits[i];
    carry(exact);
    return -1;
}

/* A positive number's top 64 bits, of which the last is set if any below it is, so that they round
 * as the whole would. *exponent is the power of two that they are to be multiplied by. */
static uint64_t leading_bits(const struct exact *exact, int *exponent)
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

void moments_init(struct moments *moments)
{
    moments->count = 0;
    moments->min = INFINITY;
    moments->max = -INFINITY;
    moments->sum.first = moments->sum.end = moments->squares.first = moments->squares.end = 0;
}

void moments_add(struct moments *moments, double number)
{
    number += 0.0; /* -0 would make the minimum depend on the order */
    moments->min = MIN(moments->min, number);
    moments->max = MAX(moments->max, number);
    if (UNLIKELY(++moments->count % ADDITIONS_BETWEEN_CARRIES == 0)) {
        carry(&moments->sum);
        carry(&moments->squares);
    }
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    if (!bits)
        return;
    unsigned biased = (unsigned)(bits << 1 >> DBL_MANT_DIG), shift = biased - (biased != 0);
    uint64_t mantissa = (bits & (((uint64_t)1 << FRACTION_BITS) - 1)) | (uint64_t)(biased != 0)
                                                                            << FRACTION_BITS;
    uint128 square = (uint128)mantissa * mantissa;
    add_shifted(&moments->sum, mantissa, shift, (int64_t)bits >> 63 | 1);
    add_shifted(&moments->squares, (uint64_t)square, 2 * shift, 1);
    add_shifted(&moments->squares, square >> 64, 2 * shift + 64, 1);
}

/* ---- As bytes: the tag, count, min and max; then for each sum its sign, place and digits ---- */

static char *put_exact(char *to, struct exact *exact)
{
    *to++ = (char)(make_positive(exact) < 0);
    *to++ = (char)exact->first;
    *to++ = (char)exact->end;
    for (int i = exact->first; i < exact->end; i++, to += sizeof(uint32_t))
        store64(to, (uint64_t)exact->digits[i]);
    return to;
}

static char *put_word(char *to, const void *from)
{
    uint64_t word;
    memcpy(&word, from, sizeof word);
    store64(to, word);
    return to + sizeof word;
}

faro_bytes moments_encode(struct moments *moments, char room[MOMENTS_ROOM])
{
    *room = MOMENTS_TAG;
    char *to =
        put_word(put_word(put_word(room + 1, &moments->count), &moments->min), &moments->max);
    to = put_exact(put_exact(to, &moments->sum), &moments->squares);
    return bytes_of(room, (size_t)(to - room));
}

static bool add_exact(struct exact *exact, faro_bytes *from, int most_digits)
{
    const unsigned char *head = (const unsigned char *)from->data;
    if (from->size < 3 || head[1] > head[2] || head[2] > most_digits)
        return false;
    int first = head[1], end = head[2];
    size_t size = 3 + (size_t)(end - first) * sizeof(uint32_t);
    if (from->size < size)
        return false;
    if (first < end)
        widen(exact, first, end);
    for (int i = first; i < end; i++) {
        uint32_t digit;
        memcpy(&digit, head + 3 + (size_t)(i - first) * sizeof digit, sizeof digit);
        exact->digits[i] += head[0] ? -(int64_t)le32toh(digit) : le32toh(digit);
    }
    carry(exact);
    *from = bytes_after(*from, size);
    return true;
}

bool moments_add_encoded(struct moments *moments, faro_bytes encoded)
{
    uint64_t words[3];
    double min, max;
    if (encoded.size < 1 + sizeof words || *encoded.data != MOMENTS_TAG)
        return false;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = load64(encoded.data + 1 + i * sizeof *words);
    memcpy(&min, &words[1], sizeof min);
    memcpy(&max, &words[2], sizeof max);
    moments->count += (int64_t)words[0];
    moments->min = MIN(moments->min, min);
    moments->max = MAX(moments->max, max);
    encoded = bytes_after(encoded, 1 + sizeof words);
    return add_exact(&moments->sum, &encoded, SUM_DIGITS - 1) &&
           add_exact(&moments->squares, &encoded, EXACT_DIGITS - 6) && !encoded.size;
}

/* ---- Results ---- */

/* From count * squares - sum^2, whose terms would cancel ruinously if they were rounded. */
static double deviation(const struct moments *moments)
{
    const struct exact *sum = &moments->sum, *squares = &moments->squares;
    struct exact spread;
    spread.first = spread.end = 0;
    for (int i = squares->first; i < squares->end; i++)
        add_shifted(&spread, (uint128)(uint64_t)squares->digits[i] * (uint64_t)moments->count,
                    (unsigned)i * DIGIT_BITS, 1);
    for (int i = sum->first; i < sum->end; i++)
        for (int k = sum->first; k < sum->end; k++)
            add_shifted(&spread, (uint128)(uint64_t)sum->digits[i] * (uint64_t)sum->digits[k],
                        (unsigned)(i + k) * DIGIT_BITS, -1);
    make_positive(&spread);
    int exponent;
    long double top = leading_bits(&spread, &exponent), count = moments->count;
    long double variance = top * (exponent % 2 ? 2 : 1) / (count * (count - 1));
    return (double)ldexpl(sqrtl(variance), (exponent >> 1) + UNIT_EXPONENT);
}

faro_summary moments_summarize(struct moments *moments)
{
    int64_t count = moments->count;
    if (!count)
        return (faro_summary){0, NAN, NAN, 0, NAN, NAN};
    int sign = make_positive(&moments->sum), exponent;
    uint64_t top = leading_bits(&moments->sum, &exponent);
    carry(&moments->squares);
    exponent += UNIT_EXPONENT;
    return (faro_summary){
        .count = count,
        .min = moments->min,
        .max = moments->max,
        .sum = sign * ldexp((double)top, exponent),
        .mean = sign * (double)ldexpl((long double)top / (long double)count, exponent),
        .deviation = count > 1 ? deviation(moments) : NAN,
    };
}
