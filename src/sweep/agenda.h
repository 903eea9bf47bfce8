/* What planning tells a sweep's executors: all cases, and which of them each map is to run. */
#ifndef FARO_SWEEP_AGENDA_H
#define FARO_SWEEP_AGENDA_H

#include "api/self_recording.h"
#include "sweep/template.h"

/* It points into the job's attachment. */
struct agenda {
    uint64_t run; /* a case that has failed runs again only in another */
    /* The earliest epoch whose executors may have recorded more since planning looked, or 0. */
    uint32_t first_live_epoch;
    faro_bytes marks; /* of the index, where planning left off */
    faro_bytes names;
    faro_bytes cases; /* for agenda_next_case */
    faro_bytes open;
};

int agenda_plan(const struct job_request *request, struct open_tasks *tasks, struct error *error);
/* Only the checks of the command and the cases, for one who is about to queue the job. */
int agenda_check(const struct job_request *request, struct error *error);

struct agenda agenda_of(const struct job_spec *job);
bool agenda_next_case(faro_bytes *cases, struct sweep_case *next);
struct sweep_case agenda_case_of_map(const struct agenda *agenda, uint32_t map);

#endif
