/* Reading decimal numbers. Where the digits and the power of ten are both exact, one multiplication
 * or division rounds correctly. The rest go to strtod. */
#include "base/numbers/decimal.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "base/numbers/number.h"

#include <float.h>
#include <math.h>

#define MOST_EXACT_DIGITS 19
#define MOST_DOUBLE_POWER 22
#define MOST_WIDE_POWER 27 /* of five, in 64 bits */
#define FAR_EXPONENT 1000000000

static inline const char *read_digits(const char *at, const char *end, uint64_t *digits)
{
    uint64_t value = *digits;
    for (unsigned digit; at < end && (digit = (unsigned char)*at - (unsigned)'0') < 10; at++)
        value = value * 10 + digit;
    *digits = value;
    return at;
}

/* What follows the "e". */
static bool read_exponent(const char *at, const char *end, int64_t *exponent)
{
    bool negative = at < end && *at == '-';
    at += negative || (at < end && *at == '+');
    if (at == end)
        return false;
    for (; at < end; at++) {
        if (*at < '0' || *at > '9')
            return false;
        *exponent = MIN(*exponent * 10 + (*at - '0'), FAR_EXPONENT);
    }
    *exponent = negative ? -*exponent : *exponent;
    return true;
}

static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

#if LDBL_MANT_DIG == 64

static inline bool scale_widely(uint64_t digits, int64_t exponent, double *number)
{
    int64_t size = llabs(exponent);
    long double power = (long double)powers[size / 2] * powers[size - size / 2];
    long double wide = exponent < 0 ? (long double)digits / power : (long double)digits * power;
    *number = (double)wide;
    /* Rounding twice can go wrong only from a point halfway between two doubles. */
    long double mirrored = wide + (wide - *number);
    return wide == *number || (double)mirrored != mirrored;
}

#else

/* In integers, since Arm's long double is software. Ten is five times two, and the twos are free.
 */
static inline bool scale_widely(uint64_t digits, int64_t exponent, double *number)
{
    uint64_t fives = 1;
    for (uint64_t size = (uint64_t)llabs(exponent), square = 5; size; size /= 2, square *= square)
        fives *= size % 2 ? square : 1;
    uint128 wide = (uint128)digits * fives;
    if (exponent < 0 && digits) {
        int shift = 64 + __builtin_clzll(digits);
        uint128 dividend = (uint128)digits << shift;
        wide = dividend / fives;
        wide |= wide * fives != dividend;
        exponent -= shift;
    }
    *number = ldexp((double)wide, (int)exponent);
    return true;
}

#endif

static inline bool scale_exactly(uint64_t digits, int64_t exponent, double *number)
{
    int64_t size = llabs(exponent);
    if (LIKELY(digits <= (uint64_t)1 << DBL_MANT_DIG && size <= MOST_DOUBLE_POWER)) {
        double exact = (double)(int64_t)digits;
        *number = exponent <= 0 ? exact / powers[size] : exact * powers[size];
        return true;
    }
    return size <= MOST_WIDE_POWER && scale_widely(digits, exponent, number);
}

/* Without a point in it, the text means the same in every locale. */
__attribute__((noinline)) static bool scale_slowly(faro_bytes whole, faro_bytes fraction,
                                                   int64_t exponent, double *number)
{
    struct buffer text = {0};
    buffer_append(&text, whole.data, whole.size);
    buffer_append(&text, fraction.data, fraction.size);
    buffer_printf(&text, "e%lld", (long long)exponent);
    *number = text.failed ? NAN : strtod(text.data, NULL);
    buffer_free(&text);
    return isfinite(*number);
}

bool parse_decimal(faro_bytes text, char point, double *number)
{
    const char *at = text.data, *end = at + text.size;
    bool negative = at < end && *at == '-';
    at += negative || (at < end && *at == '+');

    uint64_t digits = 0;
    faro_bytes whole = {at, 0}, fraction = FARO_EMPTY;
    at = read_digits(at, end, &digits);
    whole.size = (size_t)(at - whole.data);
    if (at < end && *at == point) {
        fraction.data = at + 1;
        at = read_digits(at + 1, end, &digits);
        fraction.size = (size_t)(at - fraction.data);
    }
    int64_t exponent = 0;
    size_t count = whole.size + fraction.size;
    if (!count || (at < end && ((*at | ' ') != 'e' || !read_exponent(at + 1, end, &exponent))))
        return false;
    exponent -= (int64_t)fraction.size;
    if (UNLIKELY(count > MOST_EXACT_DIGITS))
        for (at = whole.data; count && (*at == '0' || *at == point); at++)
            count -= *at == '0';
    if ((count > MOST_EXACT_DIGITS || !scale_exactly(digits, exponent, number)) &&
        !scale_slowly(whole, fraction, exponent, number))
        return false;
    /* Adding zero makes -0 the same number as 0. */
    *number = *number * (1 - 2 * negative) + 0.0;
    return true;
}

bool find_rest(faro_bytes text, char point, faro_exact *number)
{
    const char *end = text.data + text.size, *mark = text.data;
    uint64_t bits = 0;
    if (fabs(number->rounded) <= 0x1p64 && read_digits(mark + (*mark == '-'), end, &bits) == end) {
        *number = exact_of_bits(*mark == '-' ? -bits : bits, number->rounded);
        return true;
    }
    int64_t places = 0; /* the digits of the whole part */
    bool has_point = false;
    for (; mark < end && (*mark | ' ') != 'e'; mark++) {
        has_point |= *mark == point;
        places += !has_point && *mark >= '0';
    }
    if (fabs(number->rounded) > WIDEST_EXACT)
        return has_point || mark < end;
    int64_t exponent = 0;
    if (mark < end)
        read_exponent(mark + 1, end, &exponent);
    places += exponent;

    uint128 whole = 0;
    double fraction = 0, unit = 1;
    for (const char *at = text.data; at < mark; at++) {
        if (*at < '0')
            continue;
        if (places-- > 0)
            whole = whole * 10 + (unsigned)(*at - '0');
        else
            fraction += (*at - '0') * (unit /= 10);
    }
    for (; places > 0; places--)
        whole *= 10;
    double rest = (double)(int64_t)(whole - (uint128)fabs(number->rounded)) + fraction;
    number->rest = number->rounded < 0 ? 0 - rest : rest;
    number->is_written_out = mark == end;
    return true;
}
