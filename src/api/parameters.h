/* The parameters that a job declares. faro_get finds their defaults here, so that a default is
 * never among a request's parameters, and leaves its fingerprint alone. */
#ifndef FARO_API_PARAMETERS_H
#define FARO_API_PARAMETERS_H

#include "options/option.h"

/* The type whose values are taken in any case, and are given to the job in lower case. */
#define BOOLEAN_TYPE "true|false"

/* NULL if the list, which may be NULL, has no such name. */
const faro_parameter *parameter_find(const faro_parameter *list, const char *name);
/* It borrows the strings. The types INTEGER and NUMBER are text to it. */
struct option parameter_as_option(const faro_parameter *parameter);

#endif
