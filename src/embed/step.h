/* One job of an embedding program, from its plan to its output. */
#ifndef FARO_EMBED_STEP_H
#define FARO_EMBED_STEP_H

#include "embed/embedding.h"

/* Collective, after the ranks have met for it. The job goes into that directory, and then gives no
 * data, or without one into the ranks' memory. */
int step_run(struct embedding *embedding, struct driven_job *job, const faro_data *input,
             const char *directory, faro_data **output, struct error *error);

#endif
