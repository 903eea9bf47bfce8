/* How many tasks a stage gets. Like all of a plan, that follows from the input alone. */
#include "sql/distribute/stages.h"
#include "sql/job.h"
#include "sql/tables/table.h"

/* A reducer's hash tables take several times its input, and should not spill in a small slot. */
#define BYTES_FOR_REDUCER (48 * MIB)
/* Less than that is still spread over a few. */
#define FEW_REDUCERS 8
#define MOST_REDUCERS 4096
/* An estimate of what filters leave is trusted down to this share. */
#define LEAST_SELECTED (1.0 / 16)

double broadcast_limit(struct planner *planner)
{
    uint64_t limit = 0;
    const struct option *option = option_find(sql_parameters, SQL_BROADCAST_SIZE);
    must(planner, option_parse(option, option->name,
                               faro_param(planner->driver, option->name, option->preset), &limit,
                               planner_error(planner)));
    return (double)limit;
}

static void release_plan(void *plan)
{
    input_plan_free(plan);
}

const struct input_plan *split_scan(struct planner *planner, const struct input *scan,
                                    double broadcast_bytes)
{
    struct input_plan *plan = own(planner, allocate(planner, sizeof *plan), release_plan);
    must(planner, table_split(scan->table, scan->kept_files, (uint64_t)broadcast_bytes, plan,
                              planner_error(planner)));
    if (scan->most_splits)
        plan->splits.count = MIN(plan->splits.count, scan->most_splits);
    return plan;
}

size_t count_splits(struct planner *planner, const struct input *scan)
{
    return split_scan(planner, scan, 0)->splits.count;
}

static void add_up(struct planner *planner, const struct relation *maps, double *bytes,
                   size_t *tasks)
{
    struct relation at_least = *maps;
    at_least.rows = MAX(maps->rows, maps->most_rows * LEAST_SELECTED);
    *bytes += broadcast_size(planner, &at_least);
    EACH (fragment, maps->fragments) {
        const struct input *own = fragment->inputs.items[0];
        *tasks += own->table ? count_splits(planner, own)
                             : (size_t)MIN((double)own->stored->partitions, own->stored->rows / 2);
    }
}

static uint32_t choose_reducers(struct planner *planner, double bytes, size_t fewest)
{
    uint32_t reducers = 1;
    while (reducers < MOST_REDUCERS &&
           ((double)(reducers * BYTES_FOR_REDUCER) < bytes || reducers < MIN(fewest, FEW_REDUCERS)))
        reducers *= 2;
    return planner->stages->asked_reducers ? planner->stages->asked_reducers : reducers;
}

uint32_t reducers_for(struct planner *planner, const struct relation *relation)
{
    double bytes = 0;
    size_t maps = 0;
    EACH (input, relation->fragments.items->inputs) {
        if ((*input)->reducers)
            return (*input)->reducers;
        if ((*input)->route != ROUTE_TO_ALL && !relation->is_single)
            add_up(planner, (*input)->shuffled, &bytes, &maps);
    }
    return relation->is_single ? 1 : choose_reducers(planner, bytes, maps);
}

/* Sampling takes a stage, which few rows are not worth. */
uint32_t reducers_for_sort(struct planner *planner, const struct relation *relation)
{
    double bytes = broadcast_size(planner, relation);
    return choose_reducers(planner, bytes, (size_t)MIN(bytes / MIB, FEW_REDUCERS));
}
