/* The median of any number of durations, to within 7%, in fixed space. A zeroed one is empty. */
#ifndef FARO_SCHED_DURATIONS_H
#define FARO_SCHED_DURATIONS_H

#include <stdint.h>

enum { DURATION_STEPS = 8, DURATION_DOUBLINGS = 42 };

struct durations {
    uint32_t count;
    uint32_t buckets[DURATION_DOUBLINGS * DURATION_STEPS];
};

void durations_add(struct durations *durations, int64_t duration);
/* The lower of the two middle ones; 0 if there are none, and positive otherwise. */
int64_t durations_median(const struct durations *durations);

#endif
