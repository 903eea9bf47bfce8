#include "base/numbers/moments.h"

#include "base/numbers/extended.h"
#include "base/numbers/number.h"

#include <math.h>

#define SUM_DIGITS (EXACT_DIGITS / 2 - 1)

void moments_init(struct moments *moments)
{
    moments->count = 0;
    moments->min = INFINITY;
    moments->max = -INFINITY;
    exact_init(&moments->sum);
    exact_init(&moments->squares);
    moments->least_wide = (faro_exact){.rounded = INFINITY};
    moments->most_wide = (faro_exact){.rounded = -INFINITY};
    moments->has_floats = false;
}

static inline void add_product(struct exact *squares, struct double_parts a, struct double_parts b)
{
    uint128 product = (uint128)a.mantissa * b.mantissa;
    exact_add_shifted(squares, (uint64_t)product, a.shift + b.shift, a.sign * b.sign);
    exact_add_shifted(squares, product >> 64, a.shift + b.shift + 64, a.sign * b.sign);
}

/* The parts are the number's, which is here rounded. */
static inline __attribute__((always_inline)) void add_parts(struct moments *moments, double number,
                                                            struct double_parts parts)
{
    number += 0.0; /* -0 would make the minimum depend on the order */
    moments->min = MIN(moments->min, number);
    moments->max = MAX(moments->max, number);
    if (UNLIKELY(++moments->count % ADDITIONS_BETWEEN_CARRIES == 0)) {
        exact_carry(&moments->sum);
        exact_carry(&moments->squares);
    }
    if (!parts.mantissa)
        return;
    exact_add_shifted(&moments->sum, parts.mantissa, parts.shift, parts.sign);
    parts.sign = 1;
    add_product(&moments->squares, parts, parts);
}

void moments_add(struct moments *moments, double number)
{
    add_parts(moments, number, parts_of(number));
}

/* Of two that are equal, the one that was written out wins, whichever came first. */
static void keep_extreme(faro_exact *kept, faro_exact number, double direction)
{
    double gain = direction * (number.rounded == kept->rounded ? number.rest - kept->rest
                                                               : number.rounded - kept->rounded);
    if (gain > 0 || (gain == 0 && number.is_written_out))
        *kept = number;
}

static void note_if_wide(struct moments *moments, faro_exact number)
{
    if (!is_wide(number.rounded))
        return;
    moments->has_floats |= !number.is_written_out;
    keep_extreme(&moments->least_wide, number, -1);
    keep_extreme(&moments->most_wide, number, 1);
}

void moments_add_exact(struct moments *moments, faro_exact number)
{
    note_if_wide(moments, number);
    /* An integer of 64 bits serves as a mantissa, which saves two products. */
    if (number.is_written_out && fabs(number.rounded) < 0x1p64 &&
        number.rest == (double)(int64_t)number.rest) {
        int64_t sign = number.rounded < 0 ? -1 : 1;
        uint64_t size = (uint64_t)fabs(number.rounded) + (uint64_t)(sign * (int64_t)number.rest);
        add_parts(moments, number.rounded, (struct double_parts){size, -UNIT_EXPONENT, sign});
        return;
    }
    moments_add(moments, number.rounded);
    if (number.rest == 0)
        return;
    /* (a + b)^2 = a^2 + 2ab + b^2 */
    struct double_parts rest = parts_of(number.rest);
    exact_add_shifted(&moments->sum, rest.mantissa, rest.shift, rest.sign);
    add_product(&moments->squares, parts_of(2 * number.rounded), rest);
    add_product(&moments->squares, rest, rest);
}

faro_exact moments_least(const struct moments *moments)
{
    return is_wide(moments->min) ? moments->least_wide : (faro_exact){.rounded = moments->min};
}

faro_exact moments_most(const struct moments *moments)
{
    return is_wide(moments->max) ? moments->most_wide : (faro_exact){.rounded = moments->max};
}

/* ---- As bytes: the tag, count, min, max and both sums; and a tail if a number was wide ---- */

enum { HAS_FLOATS = 1, LEAST_IS_WRITTEN_OUT = 2, MOST_IS_WRITTEN_OUT = 4 };
/* The rests of min and max, and those flags. */
#define TAIL_SIZE (2 * sizeof(double) + 1)

static char *put_word(char *to, const void *from)
{
    uint64_t word;
    memcpy(&word, from, sizeof word);
    store64(to, word);
    return to + sizeof word;
}

static double load_double(const char *from)
{
    uint64_t word = load64(from);
    double number;
    memcpy(&number, &word, sizeof number);
    return number;
}

faro_bytes moments_encode(struct moments *moments, char room[MOMENTS_ROOM])
{
    *room = MOMENTS_TAG;
    char *to =
        put_word(put_word(put_word(room + 1, &moments->count), &moments->min), &moments->max);
    to = exact_encode(exact_encode(to, &moments->sum), &moments->squares);
    if (UNLIKELY(is_wide(moments->min) || is_wide(moments->max))) {
        faro_exact least = moments_least(moments), most = moments_most(moments);
        to = put_word(put_word(to, &least.rest), &most.rest);
        *to++ =
            (char)(moments->has_floats * HAS_FLOATS | least.is_written_out * LEAST_IS_WRITTEN_OUT |
                   most.is_written_out * MOST_IS_WRITTEN_OUT);
    }
    return bytes_of(room, (size_t)(to - room));
}

bool moments_add_encoded(struct moments *moments, faro_bytes encoded)
{
    const size_t word = sizeof(uint64_t);
    if (encoded.size < 1 + 3 * word || *encoded.data != MOMENTS_TAG)
        return false;
    faro_exact least = {.rounded = load_double(encoded.data + 1 + word)};
    faro_exact most = {.rounded = load_double(encoded.data + 1 + 2 * word)};
    moments->count += (int64_t)load64(encoded.data + 1);
    moments->min = MIN(moments->min, least.rounded);
    moments->max = MAX(moments->max, most.rounded);
    encoded = bytes_after(encoded, 1 + 3 * word);
    if (!exact_add_encoded(&moments->sum, &encoded, SUM_DIGITS - 1) ||
        !exact_add_encoded(&moments->squares, &encoded, EXACT_DIGITS - 6))
        return false;
    if (UNLIKELY(encoded.size == TAIL_SIZE)) {
        char flags = encoded.data[2 * word];
        least.rest = load_double(encoded.data);
        most.rest = load_double(encoded.data + word);
        least.is_written_out = flags & LEAST_IS_WRITTEN_OUT;
        most.is_written_out = flags & MOST_IS_WRITTEN_OUT;
        moments->has_floats |= flags & HAS_FLOATS;
    }
    note_if_wide(moments, least);
    note_if_wide(moments, most);
    return !encoded.size || encoded.size == TAIL_SIZE;
}

/* ---- Results ---- */

/* From count * squares - sum^2, whose terms would cancel ruinously if they were rounded. */
static double deviation(const struct moments *moments)
{
    const struct exact *sum = &moments->sum, *squares = &moments->squares;
    struct exact spread;
    exact_init(&spread);
    for (int i = squares->first; i < squares->end; i++)
        exact_add_shifted(&spread, (uint128)(uint64_t)squares->digits[i] * (uint64_t)moments->count,
                          (unsigned)i * DIGIT_BITS, 1);
    for (int i = sum->first; i < sum->end; i++)
        for (int k = sum->first; k < sum->end; k++)
            exact_add_shifted(&spread, (uint128)(uint64_t)sum->digits[i] * (uint64_t)sum->digits[k],
                              (unsigned)(i + k) * DIGIT_BITS, -1);
    exact_make_positive(&spread);
    int exponent;
    uint64_t top = exact_leading_bits(&spread, &exponent), count = (uint64_t)moments->count;
    return extended_round(
        extended_root(extended_divide(extended_of(top, exponent + 2 * UNIT_EXPONENT),
                                      extended_of((uint128)count * (count - 1), 0))));
}

faro_summary moments_summarize(struct moments *moments)
{
    int64_t count = moments->count;
    if (!count)
        return (faro_summary){0, NAN, NAN, 0, NAN, NAN};
    int sign = exact_make_positive(&moments->sum), exponent;
    uint64_t top = exact_leading_bits(&moments->sum, &exponent);
    exact_carry(&moments->squares);
    exponent += UNIT_EXPONENT;
    return (faro_summary){
        .count = count,
        .min = moments->min,
        .max = moments->max,
        .sum = sign * ldexp((double)top, exponent),
        .mean = sign * extended_round(extended_divide(extended_of(top, exponent),
                                                      extended_of((uint64_t)count, 0))),
        .deviation = count > 1 ? deviation(moments) : NAN,
    };
}
