#include "sched/durations.h"

#include "base/bytes.h"

/* Buckets are numbered like floating-point numbers: doublings first, then equal steps. */
void durations_add(struct durations *durations, int64_t duration)
{
    size_t doublings = 0;
    for (duration = MAX(duration, DURATION_STEPS); duration / DURATION_STEPS > 1; duration /= 2)
        doublings++;
    size_t bucket = doublings * DURATION_STEPS + (size_t)(duration - DURATION_STEPS);
    durations->buckets[MIN(bucket, COUNT_OF(durations->buckets) - 1)]++;
    durations->count++;
}

int64_t durations_median(const struct durations *durations)
{
    if (!durations->count)
        return 0;
    size_t bucket = 0;
    for (uint64_t seen = durations->buckets[0]; 2 * seen < durations->count;)
        seen += durations->buckets[++bucket];
    int64_t step = (int64_t)1 << (bucket / DURATION_STEPS);
    return (int64_t)(DURATION_STEPS + bucket % DURATION_STEPS) * step + step / 2;
}
