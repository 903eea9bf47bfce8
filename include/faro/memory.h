/* A job's own memory: its share of the budget, state that outlives a split, and records that need
 * not fit. docs/jobs.md is the guide. */
#ifndef FARO_MEMORY_H
#define FARO_MEMORY_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- A job's own memory ---- */

/* How many bytes the job's own code may allocate in this slot: .memory_percent of the slot's memory
 * or, in a map-only job, all of it. It varies, so it must not change the answer. */
FARO_API size_t faro_memory(const faro_task *task);

/* What `make` returns. It is called only once in each executor, and what it made serves the job's
 * later splits and tasks there, until Faro passes it to `release`. So it must not point to what
 * belongs to an attempt, such as faro_state or columns. In `make`, emitting is an error and
 * counting does nothing. NULL once the attempt has failed, as it does if `make` returns NULL. */
FARO_API void *faro_cached(faro_task *task, void *(*make)(faro_task *task),
                           void (*release)(void *made));

/* ---- Records in the order of their keys' bytes, with equal keys in the order of adding ----
 *
 * An index takes up to `memory` bytes, but at least 64 KiB and room for a few records. What does
 * not fit lies in scratch. It belongs to no attempt, so it can be cached. */

typedef struct faro_index faro_index;

/* NULL once the attempt has failed. The functions below take that too, and then do nothing. */
FARO_API faro_index *faro_index_new(faro_task *task, size_t memory);
/* All adding comes before all reading, until the index is cleared. */
FARO_API int faro_index_add(faro_task *task, faro_index *index, faro_bytes key, faro_bytes value);
/* Each starts a pass, for faro_next_value and faro_value_key, and ends the one before. */
FARO_API faro_values *faro_index_find(faro_task *task, faro_index *index, faro_bytes key);
FARO_API faro_values *faro_index_records(faro_task *task, faro_index *index);
FARO_API void faro_index_clear(faro_index *index);
FARO_API void faro_index_free(faro_index *index);

#ifdef __cplusplus
}
#endif

#endif
