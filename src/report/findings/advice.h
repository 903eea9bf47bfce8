/* What the closing summary says of idle slots and of skew. */
#ifndef FARO_REPORT_FINDINGS_ADVICE_H
#define FARO_REPORT_FINDINGS_ADVICE_H

#include "master/observer.h"

/* A list of objects with a "topic", a "text" and a "remedy". The caller owns it; NULL if memory ran
 * out. */
json_t *advice_as_json(const struct job_ending *ending);

#endif
