/* Sums over a profile's attempts, which the findings are drawn from. */
#ifndef FARO_REPORT_FINDINGS_STUDY_H
#define FARO_REPORT_FINDINGS_STUDY_H

#include "history/partition_sizes.h"
#include "report/findings/slow_ranks.h"

/* Of attempts that finished. */
struct work {
    double count, tasks; /* a span is one attempt, and a task for each split */
    double time, cpu, waited, bytes, scratch;
};

struct study {
    const struct profile *profile;
    double slots, busy; /* busy: the time of all attempts */
    double remaking;    /* that of those which made a partition again */
    struct work kinds[STAGE_KINDS], all, remote;
    struct work slowed; /* by a slow rank */
    struct slow_ranks slow;
    struct partition_sizes *partitions; /* for each step */
    json_t **outlines;                  /* likewise: as counted_outline gives them */
    struct {
        uint32_t count;
        double time;
    } outcomes[OUTCOME_REPEATED + 1];
    uint32_t backups, winning_backups;
};

void work_add(struct work *work, const struct profile_attempt *attempt);

/* The attempt that counts, or NULL. Of a span, only the first map has one. */
const struct profile_attempt *finisher(const struct profile *profile,
                                       const struct profile_step *step, enum task_kind kind,
                                       uint32_t task);

/* A stage's outline with its counts so far, which the caller owns; NULL for any other step. */
json_t *counted_outline(const struct profile *profile, const struct profile_step *step);

/* It borrows the profile. False if memory ran out; otherwise the caller frees it. */
bool study_make(struct study *study, const struct profile *profile);
void study_free(struct study *study);

#endif
