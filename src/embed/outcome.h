/* What a step's attempts have made. Each rank notes its own, and rank 0 adds them up for all. */
#ifndef FARO_EMBED_OUTCOME_H
#define FARO_EMBED_OUTCOME_H

#include "embed/embedding.h"

struct finished_attempt {
    struct attempt_id id;
    int rank;
    int64_t began, ended; /* microseconds since 1970 */
    struct task_result result;
};

void finished_attempt_encode(const struct finished_attempt *attempt, struct buffer *to);
/* False at the end. The caller frees the result's counters. */
bool finished_attempt_decode(struct finished_attempt *attempt, struct wire *from);

/* On rank 0, with the attempts of all ranks. */
int outcome_add_counters(faro_bytes attempts, struct counters *totals, struct error *error);

/* Collective. It gives the data its counters, and the sizes and holders of its partitions, which
 * are those of the attempts of that kind. It uses up this rank's attempts. */
int outcome_share(struct embedding *embedding, int status, struct buffer *attempts,
                  enum task_kind kind, uint32_t partitions, faro_data *data, struct error *error);

#endif
