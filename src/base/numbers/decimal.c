#include "base/numbers/decimal.h"

#include "base/numbers/shortest.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* digits * 10^exponent */
struct decimal {
    int64_t digits;
    int exponent;
};

/* Finds most numbers that people write, without printf. Integers below 10^15 and powers of ten up
 * to 10^22 are exact in a double, so the division rounds just as reading the digits would. */
static bool find_short_decimal(double number, struct decimal *found)
{
    double scale = 1;
    for (int places = 0; places <= 22 && number * scale < 1e15; places++) {
        *found = (struct decimal){(int64_t)(number * scale + 0.5), -places};
        if ((double)((double)found->digits / scale) == number)
            return true;
        scale *= 10;
    }
    return false;
}

static struct decimal round_to_digits(double number, int count)
{
    char text[2 * DECIMAL_ROOM];
    snprintf(text, sizeof text, "%.*e", count - 1, number);
    struct decimal rounded = {0, 0};
    const char *at = text;
    for (; *at != 'e'; at++)
        if (isdigit((unsigned char)*at))
            rounded.digits = rounded.digits * 10 + (*at - '0');
    rounded.exponent = (int)strtol(at + 1, NULL, 10) - (count - 1);
    return rounded;
}

static double read_back(struct decimal decimal, bool as_float)
{
    char text[2 * DECIMAL_ROOM];
    char *end = print_long(text, decimal.digits);
    *end++ = 'e';
    *print_long(end, decimal.exponent) = '\0';
    return as_float ? strtof(text, NULL) : strtod(text, NULL);
}

/* Hadoop's Java keeps the digits of a whole float, short of those that its spacing swamps. */
static struct decimal round_whole_float(double number)
{
    int64_t whole = (int64_t)number, unit = 1;
    int exponent = 0, spare_bits = 63 - __builtin_clzll((uint64_t)whole) - FLT_MANT_DIG - 1;
    for (; spare_bits > 0 && 10 * unit <= (int64_t)1 << spare_bits; unit *= 10)
        exponent++;
    return (struct decimal){(whole + unit / 2) / unit, exponent};
}

/* The number is finite and not negative. The digits may end in zeros. */
static struct decimal find_shortest_decimal(double number, bool as_float)
{
    struct decimal found;
    if (as_float && number >= 0x1p24 && number < 0x1p63)
        return round_whole_float(number);
    if ((!as_float || number == 0) && find_short_decimal(number, &found))
        return found;
    if (!as_float && find_shortest_quickly(number, &found.digits, &found.exponent))
        return found;
    /* Rounding a normal number to DBL_DIG digits gives any shorter form, padded with zeros. */
    int least = number < (as_float ? FLT_MIN : DBL_MIN) ? 2 : as_float ? FLT_DIG : DBL_DIG;
    int most = as_float ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
    for (int count = least; count < most; count++) {
        found = round_to_digits(number, count);
        double nearest = read_back(found, as_float);
        if (nearest == number)
            return found;
        /* A power of two is nearer to the double below it than to the one above, so a decimal above
         * it can read back where a closer one below does not. */
        found.digits++;
        if (nearest < number && read_back(found, as_float) == number)
            return found;
    }
    return round_to_digits(number, most);
}

/* Puts the point after `point` digits, and pads with zeros to have a digit on both sides of it. */
static char *print_with_point(char *to, const char *digits, int count, int point)
{
    for (int i = MIN(0, point - 1); i < MAX(count, point + 1); i++) {
        if (i == point)
            *to++ = '.';
        *to++ = (char)(i >= 0 && i < count ? digits[i] : '0');
    }
    return to;
}

static char *print_real(char *to, double number, bool as_float)
{
    if (isnan(number))
        return mempcpy(to, "NaN", strlen("NaN"));
    if (signbit(number)) {
        *to++ = '-';
        number = -number;
    }
    if (isinf(number))
        return mempcpy(to, "Infinity", strlen("Infinity"));

    struct decimal decimal = find_shortest_decimal(number, as_float);
    char digits[DECIMAL_ROOM];
    int count = (int)(print_long(digits, decimal.digits) - digits);
    int point = count + decimal.exponent;
    while (count > 1 && digits[count - 1] == '0')
        count--;
    if (number == 0 || (number >= 1e-3 && number < 1e7))
        return print_with_point(to, digits, count, point);
    to = print_with_point(to, digits, count, 1);
    *to++ = 'E';
    return print_long(to, point - 1);
}

char *print_double(char *to, double number)
{
    return print_real(to, number, false);
}

char *print_float(char *to, float number)
{
    return print_real(to, number, true);
}
