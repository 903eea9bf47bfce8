/* What the doctor is asked to look at. All of it is borrowed.
 *
 * The doctor works in three steps. Gathering (visit.h) fills one JSON object with the facts of a
 * site, judging (judge.h) turns those into findings, and show.h prints both. */
#ifndef FARO_DOCTOR_REQUEST_H
#define FARO_DOCTOR_REQUEST_H

#include "graph/settings.h"

struct doctor_request {
    struct settings settings; /* of a job's ranks: only slots, memory and scratch */
    const char *directory;    /* absolute; where jobs would read and write */
    int64_t timeout;          /* for each step */
};

#endif
