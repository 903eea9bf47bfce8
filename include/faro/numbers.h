/* Numbers that must not be rounded, and statistics. */
#ifndef FARO_NUMBERS_H
#define FARO_NUMBERS_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Exact numbers and statistics ---- */

/* A number that keeps what a double loses: integers are exact up to 31 digits, and so at 64 bits,
 * signed or not. Two compare by .rounded, and then by .rest. */
typedef struct faro_exact {
    double rounded;      /* the nearest double */
    double rest;         /* the number less that; 0 below 2^53 */
    bool is_written_out; /* it is 2^53 or more in size, and had all its digits, unlike 1.7e18 */
} faro_exact;
/* False for text that is no decimal number, or is an integer of more than 31 digits. */
FARO_API bool faro_parse_exact(const char *text, faro_exact *number);
/* Bytes in numeric order, whatever is put after them: faro_double of .rounded and then, from 2^53
 * on, of .rest. Their type is FARO_TEXT. */
#define FARO_EXACT_SIZE 18
FARO_API faro_bytes faro_encode_exact(char room[FARO_EXACT_SIZE], const faro_exact *number);

/* Statistics of values made by faro_double, faro_long or faro_encode_exact, from exact sums, so
 * that they are the same in any order. NaNs are left out, and a result that does not exist is NaN.
 * To use the combiner, leave .value_type at its default. */
typedef struct faro_summary {
    int64_t count;
    double min, max, sum, mean, deviation; /* the deviation is the sample's */
} faro_summary;
FARO_API int faro_combine_summary(faro_task *task, faro_bytes key, faro_values *values);
FARO_API faro_summary faro_summarize(faro_task *task, faro_values *values);
/* In place of faro_summarize: puts those six as fields, as faro_put_number would, but with all
 * the digits of integers past 2^53. */
FARO_API void faro_put_summary(faro_task *task, faro_values *values);

#ifdef __cplusplus
}
#endif

#endif
