/* Before a merge: sorts the segments that their maps left unsorted. */
#ifndef FARO_SORT_PRESORT_H
#define FARO_SORT_PRESORT_H

#include "sort/merger.h"

/* How many unsorted segments there are in a row, from the one at `first`. */
static inline size_t count_unsorted(const segment_list *segments, size_t first)
{
    size_t past = first;
    while (past < segments->count && !segments->items[past].sorted)
        past++;
    return past - first;
}

/* Loads neighbouring segments into the merger's sorter, and sorts them as one. Returns 1, 0 if they
 * do not fit, or -1 after failing the merger. */
int presort_in_memory(struct merger *merger, const struct segment *segments, size_t count,
                      struct sorted_records *sorted);

/* Replaces the unsorted segments with sorted ones, which it writes, a sorter's filling at a time.
 */
int presort_by_rewriting(struct merger *merger, segment_list *segments);

#endif
