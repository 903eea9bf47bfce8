/* The part of judging that needs only one host's facts: its cores, memory, files and tools. */
#ifndef FARO_DOCTOR_JUDGE_HOST_H
#define FARO_DOCTOR_JUDGE_HOST_H

#include "doctor/findings.h"

#include <jansson.h>

void judge_host(const json_t *site, const json_t *host, struct findings *findings);

#endif
