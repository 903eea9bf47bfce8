/* The tiny job: a word count by this very program, in which a rank gets a SIGKILL, and whose answer
 * is known. */
#ifndef FARO_DOCTOR_TRIAL_H
#define FARO_DOCTOR_TRIAL_H

#include "doctor/request.h"
#include "launch/mpirun.h"

#include <jansson.h>

/* With no ranks in the placement, the job is one rank without a launcher, which is resumed after
 * its death. That must come before MPI starts in this process. Unless `scratch_exists`, the job is
 * given other scratch, so that it makes no directory that would stay.
 *
 * The caller owns the result. It has the job's "ranks", the "killed_rank" and "seconds", and either
 * an "error" or how it "survived", as recovery_name has it. It is NULL if the directory
 * cannot be written, which the survey finds too. */
json_t *trial_run(const struct doctor_request *request, struct placement placement,
                  bool scratch_exists);

#endif
