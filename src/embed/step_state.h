/* What the parts of a step have in common. */
#ifndef FARO_EMBED_STEP_STATE_H
#define FARO_EMBED_STEP_STATE_H

#include "embed/embedding.h"

struct embedded_step {
    struct embedding *embedding;
    struct driven_job *job;
    const faro_data *input;
    struct error *error;

    struct exchange *broadcaster; /* or NULL */
    segment_list broadcast;
    struct buffer encoded_plan;
    struct job_plan plan; /* its spec is the runner's */

    struct outputs maps;
    struct outputs *partitions; /* of its data, or NULL if it writes files */
    struct buffer attempts;     /* this rank's, each a finished_attempt */
};

/* Collective. It begins an exchange on the embedding's store. */
static inline struct exchange *step_open_exchange(struct embedded_step *step, const char *strategy,
                                                  uint32_t maps, uint32_t reducers)
{
    struct embedding *embedding = step->embedding;
    struct exchange pattern = {.strategy = exchange_strategy_find(strategy),
                               .sites = embedding->sites,
                               .store = &embedding->store,
                               .space = &embedding->space};
    return lockstep_open_exchange(&embedding->ranks, pattern, maps, reducers, step->error);
}

#endif
