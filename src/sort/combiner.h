/* A job's combiner, as the collector calls it. */
#ifndef FARO_SORT_COMBINER_H
#define FARO_SORT_COMBINER_H

#include "sort/runs/record.h"

/* What the combiner is known to do with longs, so that it can be done in place. */
enum fold { FOLD_NONE, FOLD_SUM, FOLD_MIN, FOLD_MAX };

struct combiner {
    /* Puts the results, all under the same key, into the sink. Returns 0, or -1 after filling the
     * error that its maker chose. */
    int (*run)(struct combiner *combiner, faro_bytes key, faro_values *values,
               struct record_sink *sink);
    enum fold fold;
    /* Its results may show which values it got together, so it gets those of one split only. */
    bool rounds;
    uint64_t input_records, output_records;
};

/* False if a sum overflows, and then *total is unchanged. */
static inline bool fold_long(enum fold fold, int64_t *total, int64_t value)
{
    int64_t result;
    if (LIKELY(fold == FOLD_SUM)) {
        if (UNLIKELY(__builtin_add_overflow(*total, value, &result)))
            return false;
    } else {
        result = fold == FOLD_MIN ? MIN(*total, value) : MAX(*total, value);
    }
    *total = result;
    return true;
}

#endif
