/* count_by_value and distinct under --follow. In the shuffle, each spelling of a key is a group of
 * its own. Here they become one, under the canonical key, so that they share one state. */
#ifndef FARO_PYTHON_KEPT_COUNTS_H
#define FARO_PYTHON_KEPT_COUNTS_H

#include "api/job_kind.h"

/* No kept pair starts so. With --resume=force, a job may meet the states of another. */
#define KEPT_COUNT_MARK '\x01'
#define OTHER_SHUFFLE "the totals were made by another kind of shuffle; --overwrite starts anew"

/* Each group that `reduce` gets has one value: the mark, the count so far as a varint, and then the
 * key's spelling, if it has one. */
int reduce_kept_counts(faro_task *task, struct group_feed *new_groups,
                       int (*reduce)(faro_task *task, struct group_feed *groups));

#endif
