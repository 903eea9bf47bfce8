/* Whether one partition is so much larger than the others that the user should hear of it. */
#ifndef FARO_REPORT_SKEW_H
#define FARO_REPORT_SKEW_H

#include "base/buffer.h"

/* Starts zeroed. */
struct skew {
    uint32_t partitions, largest;
    uint64_t total_bytes, largest_bytes, largest_keys;
};

void skew_add(struct skew *skew, uint32_t reducer, uint64_t bytes, uint64_t keys);
bool skew_is_marked(const struct skew *skew);
/* Appends "reducer 3 got 80% of ...", with no full stop. */
void skew_describe(const struct skew *skew, struct buffer *to);
const char *skew_remedy(const struct skew *skew);

#endif
