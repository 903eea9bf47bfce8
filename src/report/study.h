/* Sums over a profile's attempts, which the findings are drawn from. */
#ifndef FARO_REPORT_STUDY_H
#define FARO_REPORT_STUDY_H

#include "report/profile.h"

/* Of attempts that finished. */
struct work {
    double count, tasks; /* a span is one attempt, and a task for each split */
    double time, cpu, waited, bytes, scratch;
    int64_t last_end;
};

struct study {
    const struct profile *profile;
    double slots, busy; /* busy: the time of all attempts */
    double remaking;    /* that of those which made a partition again */
    struct work kinds[STAGE_KINDS], all, remote;
    struct work *maps_by_rank;
    struct {
        uint32_t count;
        double time;
    } outcomes[OUTCOME_REPEATED + 1];
    uint32_t backups, winning_backups;
};

void work_add(struct work *work, const struct profile_attempt *attempt);

/* It borrows the profile. False if memory ran out; otherwise the caller frees it. */
bool study_make(struct study *study, const struct profile *profile);
void study_free(struct study *study);

#endif
