/* A span is the consecutive splits of one map attempt. While it runs, its executor and its rank
 * share one word, in which the executor claims splits from the front and the rank cuts them off the
 * end. So a cut needs no answer from an executor, which may be slow or hung. */
#ifndef FARO_GRAPH_SPAN_H
#define FARO_GRAPH_SPAN_H

#include "base/hash.h"
#include "base/task_id.h"

#include <stdatomic.h>

/* The first split is begun from the start, so begun and splits are both at least 1. */
struct span_state {
    uint32_t begun, splits;
};

typedef _Atomic uint64_t span_word;

void span_start(span_word *word, uint32_t splits);
struct span_state span_read(const span_word *word);

/* For the executor. False if the span ends before that many splits. */
bool span_claim(span_word *word, uint32_t begun);
/* For the rank. The span keeps the splits that it has begun, and about that part of what it has
 * left after `progress` splits. At least one split goes, unless all are begun. */
struct span_state span_cut(span_word *word, double progress, double kept);

/* The digest of a span, from that of its first `index` splits and that of the next. */
static inline uint64_t span_digest_add(uint64_t digest, uint32_t index, uint64_t of_split)
{
    return index ? hash_chain(digest, of_split) : of_split;
}

#endif
