/* The count, the extremes, and the exact sums of some numbers and of their squares. */
#ifndef FARO_BASE_NUMBERS_MOMENTS_H
#define FARO_BASE_NUMBERS_MOMENTS_H

#include "base/numbers/exact_sum.h"

struct moments {
    int64_t count;
    double min, max;
    struct exact sum, squares;
    /* Of the numbers that are wide, as number.h has it. */
    faro_exact least_wide, most_wide;
    bool has_floats; /* one was not written out, so the sum's last digits mean nothing */
};

void moments_init(struct moments *moments);
/* The first is for a number that is not wide, and the second for any finite one. */
void moments_add(struct moments *moments, double number);
void moments_add_exact(struct moments *moments, faro_exact number);

/* There must be a number. */
faro_exact moments_least(const struct moments *moments);
faro_exact moments_most(const struct moments *moments);

/* The encoding starts with MOMENTS_TAG, as no encoded number does. Encoding uses the moments
 * up. Adding returns false for bytes that are no encoding. */
#define MOMENTS_TAG 0x09
#define MOMENTS_ROOM (64 + sizeof(uint32_t) * 2 * EXACT_DIGITS)
faro_bytes moments_encode(struct moments *moments, char room[MOMENTS_ROOM]);
bool moments_add_encoded(struct moments *moments, faro_bytes encoded);

/* Leaves the sum without its sign. */
faro_summary moments_summarize(struct moments *moments);

#endif
