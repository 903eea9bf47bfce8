/* Holds a request's parameters against those that its job declares, since a misspelt one would
 * silently change the answer. */
#ifndef FARO_PLAN_PARAM_CHECK_H
#define FARO_PLAN_PARAM_CHECK_H

#include "base/params.h"

/* `as_named` is the job's name or file. A job that declares nothing takes anything. */
int check_job_params(const faro_job *job, const char *as_named, const struct params *params,
                     struct error *error);

#endif
