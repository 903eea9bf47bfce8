#include "base/numbers/digits.h"

#include "base/ascii.h"
#include "base/numbers/decimal.h"

#include <stdio.h>

#define FAR_EXPONENT 100000000
#define MOST_DIGITS_OF_DOUBLE 767
#define MOST_DIGITS_IN_VALUE 19
/* A power of five that leaves room for a double's bits in 128. */
#define MOST_FIVES 32

/* Of text such as e-12, which may be empty. */
static long exponent_of(const char *at, const char *end)
{
    bool is_negative = at + 1 < end && at[1] == '-';
    long exponent = 0;
    for (; at < end; at++)
        exponent = is_digit(*at) ? MIN(exponent * 10 + (*at - '0'), FAR_EXPONENT) : 0;
    return is_negative ? -exponent : exponent;
}

struct digits digits_of(faro_bytes text, char point)
{
    const char *at = text.data, *end = at + text.size;
    struct digits digits = {0};
    long seen = 0; /* counts from the first digit that is not 0 */
    uint64_t value = 0;
    for (bool has_point = false; at < end && (*at | ' ') != 'e'; at++) {
        has_point |= *at == point;
        if (!is_digit(*at))
            continue;
        value = value * 10 + (uint64_t)(*at - '0');
        digits.places += has_point;
        seen += seen || *at != '0';
        if (*at != '0')
            digits.count = seen, digits.value = value;
    }
    digits.places -= exponent_of(at, end);
    digits.whole = seen ? seen - digits.places : 0;
    return digits;
}

static bool multiply_and_add(uint128 *number, unsigned digit)
{
    const uint128 most = ~(uint128)0;
    if (*number >= most / 10 && (*number > most / 10 || digit > most % 10))
        return false;
    *number = *number * 10 + digit;
    return true;
}

enum scaling scale_digits(faro_bytes text, char point, long scale, uint128 *size)
{
    const char *end = text.data + text.size, *mark = text.data;
    long places = scale;
    for (bool has_point = false; mark < end && (*mark | ' ') != 'e'; mark++) {
        has_point |= *mark == point;
        places += !has_point && is_digit(*mark);
    }
    places += exponent_of(mark, end);
    *size = 0;
    for (const char *at = text.data; at < mark; at++) {
        if (!is_digit(*at))
            continue;
        if (places-- > 0 && !multiply_and_add(size, (unsigned)(*at - '0')))
            return SCALED_TOO_LARGE;
        if (places < 0 && *at != '0')
            return SCALED_NOT_WHOLE;
    }
    while (*size && places-- > 0)
        if (!multiply_and_add(size, 0))
            return SCALED_TOO_LARGE;
    return SCALED;
}

bool parse_non_finite(faro_bytes text, double *number)
{
    faro_bytes word = after_sign(text);
    if (bytes_spell(word, "inf") || bytes_spell(word, "infinity"))
        *number = *text.data == '-' ? -INFINITY : INFINITY;
    else if (bytes_spell(word, "nan"))
        *number = NAN;
    else
        return false;
    return true;
}

/* Whether the number is within half a unit of the last digit, as far as 128 bits can tell. That
 * spares most numbers a printf, and allows for programs that round a half up. */
static bool is_quickly_near(struct digits digits, double number)
{
    long places = digits.count - digits.whole;
    if (digits.count > MOST_DIGITS_IN_VALUE || places < 0 || places > MOST_FIVES)
        return false;
    int twos;
    uint128 scaled = (uint64_t)(frexp(number, &twos) * 0x1p53), fives = 5;
    for (long rest = places; rest; rest /= 2, fives *= fives)
        scaled *= rest % 2 ? fives : 1;
    /* number * 10^places is scaled / 2^shift. */
    long shift = DBL_MANT_DIG - twos - places;
    if (shift <= 0)
        return scaled << -shift == digits.value;
    uint128 written = (uint128)digits.value << shift;
    return MAX(written, scaled) - MIN(written, scaled) <= (uint128)1 << (shift - 1);
}

/* Both have at least so many digits after their first zeros. */
static bool start_with_same_digits(const char *one, const char *other, long count)
{
    one += strcspn(one, "123456789");
    for (other += strcspn(other, "123456789"); count--; one++, other++) {
        while (!is_digit(*one))
            one++;
        while (!is_digit(*other))
            other++;
        if (*one != *other)
            return false;
    }
    return true;
}

bool spells_double(faro_bytes text, char point, double nearest)
{
    struct digits digits = digits_of(text, point);
    double number = fabs(nearest);
    if (!digits.count || (digits.count <= DBL_DIG && number >= DBL_MIN))
        return true;
    if (number == 0 || digits.count > MOST_DIGITS_OF_DOUBLE)
        return false;
    if (is_quickly_near(digits, number))
        return true;
    char printed[MOST_DIGITS_OF_DOUBLE + DECIMAL_ROOM];
    snprintf(printed, sizeof printed, "%.*e", (int)digits.count - 1, number);
    if (start_with_same_digits(text.data, printed, digits.count))
        return true;
    /* At a power of two, the shortest spelling need not be the nearest of its length. */
    char *end = print_double(printed, number);
    struct digits shortest = digits_of(bytes_of(printed, (size_t)(end - printed)), '.');
    return shortest.count == digits.count && shortest.value == digits.value;
}
