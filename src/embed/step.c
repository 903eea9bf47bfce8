#include "embed/step.h"

#include "embed/held.h"
#include "embed/outcome.h"
#include "embed/planning.h"
#include "embed/publishing.h"
#include "embed/stages.h"

static int run_into_memory(struct embedded_step *step, faro_data **output)
{
    struct embedding *embedding = step->embedding;
    const struct job_spec *spec = &embedding->runner.spec;
    int status = step_plan(step, 0);
    if (status)
        return -1;
    faro_data *data = *output = driver_add_output(&embedding->driver, &step->job->definition);
    if (data && (data->held = calloc(1, sizeof *data->held)))
        step->partitions = &data->held->outputs;
    else
        status = error_no_memory(step->error);
    if (stages_run(step, status))
        return -1;
    return outcome_share(embedding, 0, &step->attempts, final_kind(spec->reducers),
                         spec->reducers ? spec->reducers : spec->maps, data, step->error);
}

static int run_into_files(struct embedded_step *step, const char *directory)
{
    struct lockstep *ranks = &step->embedding->ranks;
    struct publisher publisher = {step, .as_typed = directory};
    bool leads = embedding_leads(step->embedding);
    bool failed = step_plan(step, leads ? publisher_claim(&publisher) : 0) || stages_run(step, 0) ||
                  lockstep_gather(ranks, 0, &step->attempts, step->error) ||
                  lockstep_meet(ranks, leads ? publisher_commit(&publisher) : 0, step->error);
    publisher_close(&publisher, failed);
    return failed ? -1 : 0;
}

int step_run(struct embedding *embedding, struct driven_job *job, const faro_data *input,
             const char *directory, faro_data **output, struct error *error)
{
    struct embedded_step step = {embedding, job, input, .error = error};
    int status = directory ? run_into_files(&step, directory) : run_into_memory(&step, output);
    lockstep_close_exchanges(&embedding->ranks);
    runner_empty(&embedding->runner);
    outputs_free(&step.maps, &embedding->space);
    ARRAY_FREE(&step.broadcast);
    job_plan_free(&step.plan);
    buffer_free(&step.encoded_plan);
    buffer_free(&step.attempts);
    return status;
}
