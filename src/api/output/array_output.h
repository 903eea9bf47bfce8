/* Attributes that tasks give the job's output. A task counts each under its name and value, so they
 * reach the finishing task as counters do: once, whatever was retried or resumed. */
#ifndef FARO_API_OUTPUT_ARRAY_OUTPUT_H
#define FARO_API_OUTPUT_ARRAY_OUTPUT_H

#include "base/params.h"
#include "history/counters.h"

#define OUTPUT_ATTRIBUTES "Output attributes"

/* Adds them to the parameters, where -D has not set them. Two values for one are an error. */
int add_output_attributes(struct params *params, const struct counters *totals,
                          struct error *error);

#endif
