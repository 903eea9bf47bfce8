/* All ranks look at their hosts, and rank 0 gets what they found. */
#ifndef FARO_DOCTOR_SURVEY_H
#define FARO_DOCTOR_SURVEY_H

#include "doctor/request.h"
#include "net/team.h"

#include <jansson.h>

/* This starts MPI in a zeroed team, which the caller stops. `test_directory` is the launcher's,
 * and empty if it could make none; with NULL, rank 0 makes one.
 *
 * On rank 0 it sets "hosts" in `site`, each with its "ranks", or else "start_error" or
 * "survey_error". It may set "directory_error". */
void survey_run(struct team *team, const struct doctor_request *request, const char *test_directory,
                json_t *site);

#endif
