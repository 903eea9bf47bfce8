/* Before a merge of more sorted segments than the fan-in: merges some of them into new ones. */
#ifndef FARO_SORT_MERGE_PASSES_H
#define FARO_SORT_MERGE_PASSES_H

#include "sort/merger.h"

/* Only neighbours are merged, to keep the order of equal keys, and no more of them than needed. */
int reduce_to_fan_in(struct merger *merger, segment_list *segments, size_t fan_in);

#endif
