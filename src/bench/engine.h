/* One run of a workload through an exchange, as a job's rank drives it once its maps are done. */
#ifndef FARO_BENCH_ENGINE_H
#define FARO_BENCH_ENGINE_H

#include "bench/bench_rank.h"
#include "bench/sample.h"

/* All ranks call it. It fills in the phases of the run, and what it read. Where that was damaged,
 * the error says how, although the run returns 0. */
int engine_run(struct bench_rank *self, const struct workload *workload, struct point point,
               struct sample *sample, struct error *error);

#endif
