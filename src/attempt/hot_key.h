/* Puts a reducer's commonest key into words, with advice that fits its job. The report judges
 * whether it matters, since only that sees all the reducers. */
#ifndef FARO_ATTEMPT_HOT_KEY_H
#define FARO_ATTEMPT_HOT_KEY_H

#include "api/context.h"

/* After the last group, and before the task ends. The result borrows from `words`. It has no
 * records if no key stands out, or memory ran out. */
struct hot_key find_hot_key(faro_task *task, const struct largest_group *largest,
                            struct buffer *words);

#endif
