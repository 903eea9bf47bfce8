/* What limited a job, in plain sentences. docs/report.md gives the rules. */
#ifndef FARO_REPORT_FINDINGS_FINDINGS_H
#define FARO_REPORT_FINDINGS_FINDINGS_H

#include "report/profile.h"

/* A list of objects with a "topic", a "text" and a "remedy", the costliest first. Options and
 * commands in a remedy stand in backquotes. That of skew also has the "partition": its "step", by
 * its place in the profile, its "reducer", and any hot "key" with its "records". The caller owns
 * it; NULL if memory ran out. */
json_t *profile_findings(const struct profile *profile);

#endif
