/* A sweep: a self-recording job that runs a command once for each case. */
#include "api/job_kind.h"
#include "sweep/agenda.h"
#include "sweep/conclusion.h"
#include "sweep/runner.h"

static int define(const struct params *params, faro_job *job, struct error *error)
{
    (void)params, (void)error;
    *job = (faro_job){.name = SWEEP_JOB, .reducers = FARO_MAP_ONLY};
    return 0;
}

static const struct self_recording recording = {agenda_plan, sweep_run_case, sweep_sync_records,
                                                sweep_conclude};

JOB_KIND(.name = SWEEP_JOB, .mark = SWEEP_DIRECTORY, .define = define, .self_recording = &recording)
