/* Several jobs in one launch. docs/chains.md is the guide. */
#ifndef FARO_CHAINS_H
#define FARO_CHAINS_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Chains of jobs ----
 *
 * Those that take a `driver` or data are for a job's .drive. After a failure they do nothing, and
 * give NULL or 0. Data is a part of the command's input, or what a job left. It lives until the
 * driver returns. faro/mpi.h gives an MPI program a driver too. */

typedef struct faro_data faro_data;

/* One INPUT argument, counted from 0, or all of them. NULL past the last. */
FARO_API faro_data *faro_input(faro_task *driver, int argument);
/* Runs the job of that name, and keeps its output in the ranks' memory. */
FARO_API faro_data *faro_run(faro_task *driver, const char *job, faro_data *input);
/* The same without waiting, so that jobs run side by side. Whatever uses the data waits for it. */
FARO_API faro_data *faro_start(faro_task *driver, const char *job, faro_data *input);
/* Both as one input: all of the first, and then all of the second. Either may be a union itself. An
 * INPUT argument can be in it only once. */
FARO_API faro_data *faro_union(faro_task *driver, faro_data *first, faro_data *second);
/* Names the job that writes OUTPUT; with NULL, the input's records are written as they are. The job
 * runs once the driver has returned. */
FARO_API int faro_finish(faro_task *driver, const char *job, faro_data *input);

/* A counter of the job that made the data. */
FARO_API int64_t faro_data_counter(const faro_data *data, const char *group, const char *name);
/* Its size in bytes. */
FARO_API int64_t faro_data_size(const faro_data *data);
/* What a job left, for faro_next_value and faro_value_key. It must fit in the driver's memory. */
FARO_API faro_values *faro_data_records(faro_data *data);
/* Frees the memory of what a job left. If it is used again, it is made again; should it come out
 * differently, the driver starts anew. */
FARO_API void faro_release(faro_data *data);

/* These three hold for the jobs that follow. A NULL value unsets the parameter. */
FARO_API void faro_set_param(faro_task *driver, const char *name, const char *value);
FARO_API void faro_share(faro_task *driver, faro_bytes side_data);
/* Gives every map all that a job left, besides its own input. NULL ends that. */
FARO_API void faro_broadcast(faro_task *driver, faro_data *data);

/* What the driver shared, aligned for any type. */
FARO_API faro_bytes faro_shared(const faro_task *task);
/* In a map, or its setup or cleanup: starts a pass over what the driver has broadcast, for
 * faro_next_value and faro_value_key. */
FARO_API faro_values *faro_broadcast_records(faro_task *task);
/* In the same: which member of a union this map reads, counted from 0. */
FARO_API int faro_union_index(const faro_task *task);

#ifdef __cplusplus
}
#endif

#endif
