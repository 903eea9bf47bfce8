/* Sums of doubles, and of their squares, without rounding,
 * so that order and grouping cannot show. */
#ifndef FARO_BASE_EXACT_SUM_H
#define FARO_BASE_EXACT_SUM_H

#include "base/bytes.h"

/* Enough for 2^64 squares of the largest double, counted in squares of the smallest. */
#define EXACT_DIGITS 140

/* An integer in base 2^32. Carries wait in the upper halves of the digits. */
struct exact {
    int first, end; /* digits outside these are zero, and unset */
    int64_t digits[EXACT_DIGITS];
};

struct moments {
    int64_t count;
    double min, max;
    struct exact sum, squares;
};

void moments_init(struct moments *moments);
/* The number must be finite. */
void moments_add(struct moments *moments, double number);

/* The encoding starts with MOMENTS_TAG, as no encoded number does. Encoding and summarizing
 * use the moments up. Adding returns false for bytes that are no encoding. */
#define MOMENTS_TAG 0x09
#define MOMENTS_ROOM (64 + sizeof(uint32_t) * 2 * EXACT_DIGITS)
faro_bytes moments_encode(struct moments *moments, char room[MOMENTS_ROOM]);
bool moments_add_encoded(struct moments *moments, faro_bytes encoded);

faro_summary moments_summarize(struct moments *moments);

#endif
