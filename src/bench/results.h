/* A benchmark's samples as figures. They are JSON, from which every other form is made; the fields
 * are in docs/shuffle.md. The caller owns what these return, which is NULL if memory ran out. */
#ifndef FARO_BENCH_RESULTS_H
#define FARO_BENCH_RESULTS_H

#include "bench/sample.h"
#include "net/topology.h"

#define RESULTS_VERSION 1

/* Whether all that was written was read, and nothing else. There is a sample for each rank. */
bool run_is_valid(const struct sample *samples, int ranks);

/* The samples are those of all ranks, run after run. Their waits are filled in here. */
json_t *result_as_json(struct point point, struct sample *samples, size_t runs, int ranks,
                       bool valid);
/* Sets a result's rate as a fraction of that of the limit's result. */
void result_compare(json_t *result, const json_t *limit);

json_t *machine_as_json(const struct world *world, const struct rank_site *sites);
json_t *options_as_json(const struct plan *plan, uint64_t memory);

#endif
