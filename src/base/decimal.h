/* Numbers in decimal, as Java prints them, in any locale. Each function needs DECIMAL_ROOM bytes,
 * adds no NUL, and returns the end of what it wrote. */
#ifndef FARO_BASE_DECIMAL_H
#define FARO_BASE_DECIMAL_H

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

#endif
