/* Runs all that a plan asks for. */
#ifndef FARO_BENCH_SWEEP_H
#define FARO_BENCH_SWEEP_H

#include "bench/bench_rank.h"

/* All ranks call it. The first adds the machine, the options and the results to the document, and
 * those that were finished stay there after an error. An invalid run is an error, at the end. */
int sweep_run(struct bench_rank *self, json_t *document, struct error *error);

#endif
