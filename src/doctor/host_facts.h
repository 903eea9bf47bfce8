/* What a rank finds out by itself, through the code that a job's rank uses. The caller owns the
 * objects that these return. */
#ifndef FARO_DOCTOR_HOST_FACTS_H
#define FARO_DOCTOR_HOST_FACTS_H

#include "doctor/request.h"

#include <jansson.h>

/* Its "slots" and "memory", or the "error" that a job would meet, and what those come from. */
json_t *facts_of_rank(const struct doctor_request *request, const struct world *world);
/* Its name, versions, cores and memory. */
json_t *facts_of_host(const struct world *world);

/* Whether this host finds the test directory that another has made, and can write in it. */
json_t *facts_of_directory(const char *test_directory, const struct world *world);

/* Scratch is made if it is missing, as by a job, and may be shared. So all hosts look first, then
 * all try it, and then all remove what was missing. */
struct scratch_visit {
    const char *path;
    size_t existing; /* this much of the path was there before */
};

struct scratch_visit scratch_look(const struct doctor_request *request);
json_t *facts_of_scratch(struct scratch_visit visit);
void scratch_restore(struct scratch_visit visit);

#endif
