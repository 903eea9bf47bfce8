/* Rank 0 plans an embedded step for all, so that files are listed once. */
#ifndef FARO_EMBED_PLANNING_H
#define FARO_EMBED_PLANNING_H

#include "embed/step_state.h"

/* Collective. It gives every rank the plan and the broadcast, and loads the job into its runner. */
int step_plan(struct embedded_step *step, int status);

#endif
