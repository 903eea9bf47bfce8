/* Tells a slow rank from tasks that are merely long.
 *
 * Each attempt is measured against the usual pace of its stage. One that a backup outran counts for
 * the time that it had taken by then, since a slow rank may never finish a task. A rank is slow if
 * its attempts were late from some time on, and more often than chance would have it. */
#ifndef FARO_REPORT_FINDINGS_SLOW_RANKS_H
#define FARO_REPORT_FINDINGS_SLOW_RANKS_H

#include "report/profile.h"

struct slow_rank {
    uint32_t rank;
    uint32_t fault;        /* the --inject that slowed it, in the profile's texts; or 0 */
    bool in[STAGE_KINDS];  /* the kinds of task that showed it */
    double time, expected; /* of those; both are 0 if only the fault tells of it */
    bool is_lower_bound;   /* some of them did not finish */
    double awaited;        /* how long stages went on for its sake alone */
};

/* Its holder frees it, also after an error. */
struct slow_ranks {
    ARRAY(struct slow_rank) list; /* the one that lost the most time comes first */
    bool *is_slowed;              /* for each of the profile's attempts */
    bool *has_kept_pace;          /* for each rank: with at least one attempt */
};

/* Fills a zeroed one. False if memory ran out. */
bool slow_ranks_find(struct slow_ranks *slow, const struct profile *profile);
void slow_ranks_free(struct slow_ranks *slow);

#endif
