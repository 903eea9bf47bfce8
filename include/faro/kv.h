/* Keyed tables. docs/kv.md is the guide. */
#ifndef FARO_KV_H
#define FARO_KV_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Keyed tables ----
 *
 * All tasks of a job see the same version of a table, whatever is changed meanwhile. */

/* Finds the value in one column of a key's row, as text. It is valid until the next look-up in that
 * table. False if there is no such row, if the row has no value there, or if the attempt has
 * failed. With a NULL column, it gives all the row's values with tabs between them.
 *
 * The key is text. In a table whose keys are numbers, one from faro_long or faro_double will do
 * too. A key of several columns is their fields, as faro_fields gives them. */
FARO_API bool faro_kv_get(faro_task *task, const char *table, faro_bytes key, const char *column,
                          faro_bytes *value);

/* Whether the job's input is only one batch, which it adds to the totals in a keyed table, as under
 * --follow. For a .check that refuses parameters with which that cannot work. */
FARO_API bool faro_continues(const faro_task *task);

#ifdef __cplusplus
}
#endif

#endif
