/* The maps and the reducers of an embedded step. A map runs where its partition lies, the ranks
 * deal the splits of files evenly, and a reducer runs at its home. */
#ifndef FARO_EMBED_STAGES_H
#define FARO_EMBED_STAGES_H

#include "embed/step_state.h"

/* Collective, for a step that is planned. */
int stages_run(struct embedded_step *step, int status);

/* Runs a task here and now, and notes it among the step's attempts. The product may be NULL but for
 * a TASK_FINISH. */
int stages_run_task(struct embedded_step *step, struct task_spec spec, segment_list *input,
                    struct buffer *product);

#endif
