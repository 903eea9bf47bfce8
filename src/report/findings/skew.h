/* Whether one partition or one key has so much more than the others that the user should hear of
 * it, for the summary and the report. */
#ifndef FARO_REPORT_FINDINGS_SKEW_H
#define FARO_REPORT_FINDINGS_SKEW_H

#include "history/partition_sizes.h"

/* It borrows from the sizes. */
struct skew {
    const struct partition_sizes *sizes;
    const struct partition_size *partition; /* that stands out, or NULL. Those below need one */
    enum measure by;
    struct hot_key key;    /* without records unless it is the cause */
    const json_t *outline; /* of its step, or NULL */
};

struct skew skew_find(const struct partition_sizes *sizes, uint32_t slots, const json_t *outline);
/* Whether more reducers would leave the largest one about as large. This needs no partition. */
bool skew_defeats_reducers(const struct skew *skew);
/* Appends "reducer 3 got 80% of ..." or "the key ... has", with no full stop. */
void skew_describe(const struct skew *skew, struct buffer *to);
/* Appends whole sentences. */
void skew_advise(const struct skew *skew, struct buffer *to);

#endif
