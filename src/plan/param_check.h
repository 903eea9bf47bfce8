/* Holds a request's parameters against those that its job declares, since a misspelt one would
 * silently change the answer. */
#ifndef FARO_PLAN_PARAM_CHECK_H
#define FARO_PLAN_PARAM_CHECK_H

#include "base/params.h"

/* `as_named` is the job's name or file. A job that declares nothing takes anything. */
int check_job_params(const faro_job *job, const char *as_named, const struct params *params,
                     struct error *error);
/* For parameters that several jobs of the program get. A name that this one does not declare is
 * refused only if it is nearly one of its own, and no other job's. */
int check_shared_params(const faro_job *job, const struct params *params, struct error *error);

#endif
