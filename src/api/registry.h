/* The jobs that FARO_JOB has registered in this process. */
#ifndef FARO_API_REGISTRY_H
#define FARO_API_REGISTRY_H

#include "graph/job_spec.h"

/* Those linked into the program come first, then those of libraries in the order of loading. */
size_t registry_count(void);
const faro_job *registry_job(size_t index);
/* The first of that name from index `first` on, or NULL. */
const faro_job *registry_find(const char *name, size_t first);

/* Where there is a driver, the jobs with no .help are only steps of chains. */
bool registry_is_step(const faro_job *job);
/* Of the jobs from `first` on, the only one, or the only driver. Otherwise NULL. */
const faro_job *registry_main_job(size_t first);

/* Copies a definition, which may be of an older ABI, and resolves its default types. */
int job_definition_adopt(faro_job *copy, const faro_job *registered, struct error *error);

/* Whether keys go to reducers by sampled ranges. A hash would scatter those that .compare ties. And
 * in a job that continues an output, each reducer would read and write all over that. */
static inline bool job_partitions_by_range(const faro_job *job, const struct params *params)
{
    return job->total_order || (!job->partition && (job->compare || job_continues(params)));
}

#endif
