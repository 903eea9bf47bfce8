/* For joins and secondary sorts. */
#ifndef FARO_GROUPS_H
#define FARO_GROUPS_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Keys in two parts, which sort by the first and then by the second ---- */

/* What these two give is valid until the same one is called again. */
FARO_API faro_bytes faro_pair(faro_task *task, faro_bytes first, faro_bytes second);
FARO_API faro_bytes faro_first(faro_task *task, faro_bytes pair);
FARO_API faro_bytes faro_second(faro_bytes pair);
/* As .partition and .group, these give one call of reduce all pairs with the same first part. */
FARO_API int faro_partition_by_first(faro_task *task, faro_bytes pair, int reducers);
FARO_API int faro_group_by_first(faro_bytes a, faro_bytes b);

/* ---- Going over a key's values again ---- */

/* Keeps a copy of a value until reduce returns, on disk if there are many. Each call of faro_held
 * starts a pass over them. */
FARO_API int faro_hold(faro_task *task, faro_bytes value);
FARO_API faro_values *faro_held(faro_task *task);

#ifdef __cplusplus
}
#endif

#endif
