/* The digits of a number as it is written, and whether a double or an integer has them all. */
#ifndef FARO_BASE_NUMBERS_DIGITS_H
#define FARO_BASE_NUMBERS_DIGITS_H

#include "base/hash.h"

#include <float.h>
#include <math.h>

/* Of 0120.50: 3 are whole, there are 2 places, and the 4 that count are 1205. */
struct digits {
    long whole;     /* negative for 0.01 */
    long places;    /* negative for 1e3 */
    long count;     /* from the first to the last that is not 0 */
    uint64_t value; /* of those, if there are at most 19 */
};

/* The text is a number, perhaps with marks between its thousands. */
struct digits digits_of(faro_bytes text, char point);

enum scaling { SCALED, SCALED_NOT_WHOLE, SCALED_TOO_LARGE };

/* The size of such a number, times 10 to the scale. */
enum scaling scale_digits(faro_bytes text, char point, long scale, uint128 *size);

/* inf, infinity or nan, in any case and with any sign. */
bool parse_non_finite(faro_bytes text, double *number);

/* For double_keeps_digits. */
bool spells_double(faro_bytes text, char point, double nearest);

/* Whether the text is how some program prints its nearest double: with the fewest digits that read
 * back, or rounded to as many as the text has before its last zeros. */
static inline bool double_keeps_digits(faro_bytes text, char point, double nearest)
{
    return (text.size <= DBL_DIG + 1 && fabs(nearest) >= DBL_MIN && fabs(nearest) < 0x1p53) ||
           spells_double(text, point, nearest);
}

#endif
