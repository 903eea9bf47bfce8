/* The stages of a replay: whole ones that make an attempt's input, and that attempt. One stage runs
 * at a time, and all that it leaves lies in the crew's store. */
#ifndef FARO_REPLAY_STAGE_H
#define FARO_REPLAY_STAGE_H

#include "replay/crew.h"
#include "sort/runs/segment_index.h"

/* What one task has left. */
struct task_product {
    index_list indexes;
    segment_list segments; /* of a partition; or of a map's output, the replayed reducer's */
    extent_list extents;
    uint64_t digest, size;
};

struct stage_products {
    struct task_product *of_task;
    uint32_t count;
};

struct replay_step {
    struct buffer encoded_plan, spec_for_tasks; /* whose output is not the user's */
    struct job_plan plan;
    struct job_spec spec;
    struct stage_products dataset;
    struct counters counters;
    bool has_run, is_released;
};

/* By number, with gaps for those that are not planned. */
typedef ARRAY(struct replay_step) replay_steps;

/* The steps that it reads must have run. Failures end the replay. */
void step_run_whole(struct crew *crew, replay_steps *steps, uint32_t number);
/* The same for the step of the requested task, which ends the replay in any case. */
void step_replay_task(struct crew *crew, replay_steps *steps);

void stage_products_free(struct stage_products *products, struct run_space *space);

#endif
