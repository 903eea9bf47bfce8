/* One thing that a report tells, as the rules make it. */
#ifndef FARO_REPORT_FINDINGS_FINDING_H
#define FARO_REPORT_FINDINGS_FINDING_H

#include "base/units.h"
#include "report/findings/study.h"

/* Of the job's time: what costs less is not worth telling. */
#define LEAST_FRACTION 0.1

/* Its holder frees the buffers and the partition. */
struct finding {
    struct buffer text; /* empty if the rule does not apply */
    double cost;
    bool always_told;
    bool comes_first; /* since it is about the answer, not the time */
    const char *topic, *remedy;
    struct buffer own_remedy; /* counts in place of a fixed one, unless it is empty */
    json_t *partition;        /* as findings.h says, or NULL */
};

struct short_text format_time(double micros);

#define DURATION(micros) format_time((double)(micros)).text
#define SIZE(bytes) format_size((uint64_t)(bytes)).text
#define COUNT(count) format_count((int64_t)(count)).text

/* Its maps are cases, and it takes none of the options that shape, copy or save other jobs' tasks.
 */
static inline bool is_sweep(const struct profile *profile)
{
    return profile->state.records_itself;
}

/* Replaces the text by the start of a sentence whose next word is in lower case. */
void name_step(const struct profile *profile, const struct profile_step *step, struct buffer *to);

#endif
