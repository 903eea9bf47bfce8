/* Hadoop's aggregate reducer. A key is FUNCTION:ID, and the result is written under the ID. */
#ifndef FARO_STREAMING_AGGREGATE_H
#define FARO_STREAMING_AGGREGATE_H

#include "base/buffer.h"
#include "base/numbers/exact_sum.h"

/* Holds the sum of as many 64-bit numbers as can be counted. */
__extension__ typedef __int128 wide_sum;

/* Starts zeroed. Its holder frees it. Errors fail the task. */
struct aggregate {
    faro_task *task;
    const struct aggregate_function *function; /* NULL between keys */
    struct buffer id, text;
    wide_sum whole;
    int64_t distinct;
    struct double_sum real;
    faro_index *names, *counts; /* of a histogram: each name's counts, and their totals as keys */
};

int aggregate_begin(struct aggregate *aggregate, faro_task *task, faro_bytes key);
/* Values come in byte order, each once, with how often it occurred. */
int aggregate_add(struct aggregate *aggregate, faro_bytes value, int64_t times);

/* For going on later. Either all values must be kept for that, or else the second gives a few that
 * stand for those so far. */
bool aggregate_needs_all_values(const struct aggregate *aggregate);
typedef void value_keeper(void *context, faro_bytes value, int64_t times);
void aggregate_summarize(const struct aggregate *aggregate, value_keeper *keep, void *context);

/* Leaves the result in `text`. */
int aggregate_end(struct aggregate *aggregate);
void aggregate_free(struct aggregate *aggregate);

#endif
