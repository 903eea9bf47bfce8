/* Whether one partition is so much larger than the others that the user should hear of it. */
#ifndef FARO_REPORT_SKEW_H
#define FARO_REPORT_SKEW_H

#include "base/buffer.h"

/* Records count too, because those that repeat may take next to no bytes. */
enum skew_measure { SKEW_BYTES, SKEW_RECORDS, SKEW_MEASURES };

struct partition {
    uint32_t reducer;
    uint64_t sizes[SKEW_MEASURES];
    uint64_t keys; /* 0 after an unsorted shuffle, which does not count them */
};

/* Starts zeroed, but for the slots. */
struct skew {
    uint32_t slots, count;
    uint64_t totals[SKEW_MEASURES];
    struct partition largest[SKEW_MEASURES];
};

void skew_add(struct skew *skew, struct partition partition);
/* The partition that stands out, or NULL. The other two need one. */
const struct partition *skew_find(const struct skew *skew);
/* Appends "reducer 3 got 80% of ...", with no full stop. */
void skew_describe(const struct skew *skew, struct buffer *to);
const char *skew_remedy(const struct skew *skew);

#endif
