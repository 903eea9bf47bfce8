/* What the engine calls while a cursor draws on its groups. */
#ifndef FARO_PYTHON_GROUPS_H
#define FARO_PYTHON_GROUPS_H

#include "engine.h"

/* For a follower: makes one pair of a key's kept and new ones, by the function of read_reduced.
 * That cursor passes an exception on. */
int combine_kept_pairs(faro_task *task, faro_bytes canonical, faro_values *pairs,
                       struct buffer *to);

#endif
