/* Gathers all the facts of a site, in the way that suits how the doctor was started. The caller
 * owns `site`, an object. Besides what the survey sets, it gets the "launcher" (faro, mpirun, srun,
 * mpiexec or none), the number of "offered_hosts", this program's "build", the "directory", and the
 * trial as "job" if that could run. */
#ifndef FARO_DOCTOR_VISIT_H
#define FARO_DOCTOR_VISIT_H

#include "doctor/request.h"
#include "launch/mpirun.h"
#include "net/team.h"

#include <jansson.h>

/* As faro -np. `progress` is told what is being done. */
void visit_as_launcher(const struct doctor_request *request, struct placement placement,
                       void (*progress)(const char *step), json_t *site);
/* As the only rank, or as each of those of mpirun or srun, of which the first gets the facts, and
 * true. The caller stops the team. */
bool visit_as_rank(const struct doctor_request *request, struct team *team, json_t *site);

#endif
