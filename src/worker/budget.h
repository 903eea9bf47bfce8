/* How a rank divides its share of the machine. */
#ifndef FARO_WORKER_BUDGET_H
#define FARO_WORKER_BUDGET_H

#include "attempt/slot_memory.h"
#include "graph/settings.h"
#include "net/world.h"

struct budget {
    uint32_t slots;
    uint64_t memory;      /* in all */
    uint64_t slot_memory; /* for each executor's sorting and merging */
    uint64_t arena;       /* for runs */
    uint64_t landing;     /* of the arena, for the input of the reducers that run and come next */
    const char *scratch;
    uint32_t scratch_files; /* 0 where scratch is memory too, which the arena then stands in for */
};

struct limits {
    double memory, cores;
};

/* What this host, its control groups and Slurm allow all ranks here, and this rank's share of it.
 */
struct limits budget_host_limits(void);
struct limits budget_allowance(const struct world *world);

/* Fills all but the scratch. */
int budget_divide(struct budget *budget, const struct settings *settings, const struct world *world,
                  struct error *error);
/* Fills all, and makes the scratch directory if it is missing. */
int budget_plan(struct budget *budget, const struct settings *settings, const struct world *world,
                struct error *error);

#endif
