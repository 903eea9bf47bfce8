#include "plan/setup_cost.h"

#include "format/splits.h"
#include "plan/inputs.h"

/* A refusal is left for the maps to meet, since it may only be for want of a part to write to. */
static int try_setup(faro_task *task)
{
    task_emit_to_nowhere(task);
    bool failed = task_call(task, "map_setup", task->job->map_setup) ||
                  task_call(task, "map_cleanup", task->job->map_cleanup);
    task->out = (struct emitter){.target = EMIT_FORBIDDEN};
    return failed && !task->error.permanent
               ? error_prefix(&task->error, "while trying the job's .map_setup")
               : 0;
}

int fit_splits_to_setup(faro_task *task, const struct job_to_plan *job,
                        const struct input_format *format, struct input_plan *plan,
                        struct job_spec *spec)
{
    if (!format || !task->job->map_setup || task->kind || plan->sizing == SIZING_OF_FIRST_RELEASE ||
        plan->splits.count <= FEWEST_SPLITS || split_size_is_asked(&spec->params))
        return 0;
    if (!job->broadcast && format->kind == DATA_TABLE && try_setup(task))
        return -1;
    plan->setup_bytes = job->broadcast ? dataset_size(job->broadcast) : task->table_bytes_read;
    return plan->setup_bytes ? plan_inputs_again(job, format, plan, spec, &task->error) : 0;
}
