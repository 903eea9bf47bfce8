/* Turns the facts of a site into findings, each fault with its cure. It looks at nothing else.
 * The findings borrow from the facts. */
#ifndef FARO_DOCTOR_JUDGE_H
#define FARO_DOCTOR_JUDGE_H

#include "doctor/findings.h"

#include <jansson.h>

void judge_site(const json_t *site, struct findings *findings);

#endif
