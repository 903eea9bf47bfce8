/* Several jobs in one launch. docs/chains.md is the guide. */
#ifndef FARO_CHAINS_H
#define FARO_CHAINS_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Chains of jobs ----
 *
 * All but faro_shared are for a job's .drive. After a failure they do nothing, and give NULL or 0.
 * Data is a part of the command's input, or what a job left. It lives until the driver returns. */

typedef struct faro_data faro_data;

/* One INPUT argument, counted from 0, or all of them. NULL past the last. */
FARO_API faro_data *faro_input(faro_task *driver, int argument);
/* Runs the job of that name, and keeps its output in the ranks' memory. */
FARO_API faro_data *faro_run(faro_task *driver, const char *job, faro_data *input);
/* Names the job that writes OUTPUT; with NULL, the input's records are written as they are. The job
 * runs once the driver has returned. */
FARO_API int faro_finish(faro_task *driver, const char *job, faro_data *input);

/* A counter of the job that made the data. */
FARO_API int64_t faro_data_counter(const faro_data *data, const char *group, const char *name);
/* Its size in bytes. */
FARO_API int64_t faro_data_size(const faro_data *data);
/* What a job left, for faro_next_value and faro_value_key. It must fit in the driver's memory. */
FARO_API faro_values *faro_data_records(faro_data *data);
/* Frees the memory of what a job left. If it is used again, it is made again. */
FARO_API void faro_release(faro_data *data);

/* These two hold for the jobs that follow. */
FARO_API void faro_set_param(faro_task *driver, const char *name, const char *value);
FARO_API void faro_share(faro_task *driver, faro_bytes side_data);
/* What the driver shared, aligned for any type. */
FARO_API faro_bytes faro_shared(const faro_task *task);

#ifdef __cplusplus
}
#endif

#endif
