/* The survey under faro -np: the launcher starts ranks as for a job, and rank 0 sends it the facts.
 * If they do not come, it tries each host alone, to find those at fault. */
#ifndef FARO_DOCTOR_LAUNCHED_SURVEY_H
#define FARO_DOCTOR_LAUNCHED_SURVEY_H

#include "doctor/request.h"
#include "launch/roll_call.h"

#include <jansson.h>

/* An option that only the launcher gives. Its value is the test directory, or empty. */
#define SURVEY_OPTION "--survey"

/* In the launcher. Sets what survey_run does, or else "launch_failure": what mpirun "said", and
 * whether it "timed_out". Hosts that fail alone are listed in "absent", in the same way and with
 * their "name", and the others in "working_alone". The placement then becomes the others' share,
 * borrowed from `call`. */
void launched_survey_run(const struct doctor_request *request, struct placement *placement,
                         struct roll_call *call, json_t *site);
/* In each of its ranks. */
void launched_survey_take_part(const struct doctor_request *request, const char *test_directory);

#endif
