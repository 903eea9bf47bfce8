#include "master/observer.h"

#include "base/clock.h"

void observer_notice(struct observer *observer, const char *format, va_list arguments)
{
    struct buffer text = {0};
    buffer_vprintf(&text, format, arguments);
    observer->notice(observer, buffer_text(&text));
    buffer_free(&text);
}

void observer_end_without_master(struct observer *observer, enum exit_status status,
                                 const char *cause, int64_t launch_time)
{
    static const struct job_state no_job;
    static const struct counters no_counters;
    struct job_ending ending = {.status = status,
                                .cause = cause,
                                .state = &no_job,
                                .counters = &no_counters,
                                .elapsed = clock_read(CLOCK_REALTIME) - launch_time,
                                .lost_ranks = true};
    observer->ended(observer, &ending);
}
