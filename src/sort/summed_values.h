/* A group's doubles, with each key's added up. A combiner of exact sums leaves pieces that depend
 * on the memory; through this, a job's own reduce sees only their total. */
#ifndef FARO_SORT_SUMMED_VALUES_H
#define FARO_SORT_SUMMED_VALUES_H

#include "sort/runs/record.h"

/* Starts zeroed, and serves one group after another. Its holder frees the key. */
struct summed_values {
    faro_values values;
    faro_values *pieces; /* borrowed */
    bool has_piece;      /* the current one of them is not yet in a total */
    struct buffer key;   /* `failed` if memory ran out, which ends the values early */
    char total[FARO_NUMBER_SIZE];
};

faro_values *summed_values_start(struct summed_values *summed, faro_values *pieces);

#endif
