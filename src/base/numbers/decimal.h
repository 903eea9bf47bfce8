/* Numbers in decimal, in any locale. They are printed as Java prints them: each such function needs
 * DECIMAL_ROOM bytes, adds no NUL, and returns the end of what it wrote. */
#ifndef FARO_BASE_NUMBERS_DECIMAL_H
#define FARO_BASE_NUMBERS_DECIMAL_H

#include "base/bytes.h"

#define DECIMAL_ROOM 32

static inline char *print_long(char *to, int64_t number)
{
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    if (number < 0)
        *to++ = '-';
    char *end = to + 1;
    for (uint64_t power = 10; power <= rest; power *= 10)
        end++;
    for (char *digit = end; digit > to; rest /= 10)
        *--digit = (char)('0' + rest % 10);
    return end;
}

/* The fewest digits that read back: 3.0, 0.001, 1.0E7, 1.0E-4, NaN, -Infinity. */
char *print_double(char *to, double number);
char *print_float(char *to, float number);

/* A decimal number such as -12, .5 or 1.5e3, correctly rounded, in any locale. False for any other
 * text, and for a number too large for a double. */
bool parse_decimal(faro_bytes text, char point, double *number);

/* Completes a wide number, of which .rounded was read from this text and the others are zero. The
 * text may have marks between thousands. False for an integer that is too long. */
bool find_rest(faro_bytes text, char point, faro_exact *number);

#endif
