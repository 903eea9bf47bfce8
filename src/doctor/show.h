/* The doctor's findings, for people and for programs. */
#ifndef FARO_DOCTOR_SHOW_H
#define FARO_DOCTOR_SHOW_H

#include "doctor/findings.h"

#include <jansson.h>

/* Appends about a screenful, however many hosts there are. */
void show_findings_as_text(const json_t *site, const struct findings *findings, struct buffer *to);
/* All findings and all hosts. The caller owns it. */
json_t *show_findings_as_json(const json_t *site, const struct findings *findings);

#endif
