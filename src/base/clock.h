/* Time, in microseconds. */
#ifndef FARO_BASE_CLOCK_H
#define FARO_BASE_CLOCK_H

#include "base/units.h"

#include <time.h>

static inline int64_t clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

/* Never steps back, and means nothing on another host. */
static inline int64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* Since 1970. */
static inline int64_t seconds_now(void)
{
    return clock_read(CLOCK_REALTIME) / SECOND;
}

static inline struct timespec clock_span(int64_t micros)
{
    return (struct timespec){micros / SECOND, micros % SECOND * 1000};
}

static inline void clock_sleep(int64_t micros)
{
    struct timespec span = clock_span(micros);
    nanosleep(&span, NULL);
}

#endif
