/* What a rank measured about an attempt. Only the report reads it. */
#ifndef FARO_HISTORY_ATTEMPT_FACTS_H
#define FARO_HISTORY_ATTEMPT_FACTS_H

#include "base/wire.h"

#include <jansson.h>

/* Traffic is told by groups of neighbouring ranks, so that nothing grows with ranks x ranks. */
#define MAX_RANK_GROUPS 32

static inline uint32_t ranks_per_group(uint32_t ranks)
{
    return ranks ? (ranks - 1) / MAX_RANK_GROUPS + 1 : 1;
}

struct attempt_facts {
    int64_t waited;   /* a reducer, for its input */
    int64_t cpu;      /* with its children's */
    uint64_t scratch; /* bytes of a map's output, or a reducer's input, that were not in memory */
    uint32_t group_count;
    uint64_t sources[MAX_RANK_GROUPS]; /* a reducer's input from each group */
};

void attempt_facts_encode(const struct attempt_facts *facts, struct buffer *to);
void attempt_facts_decode(struct attempt_facts *facts, struct wire *from);

/* Takes the event, and returns it with the facts as fields; NULL if memory ran out. */
json_t *event_with_facts(json_t *event, const struct attempt_facts *facts);
void attempt_facts_from_event(struct attempt_facts *facts, const json_t *event);

#endif
