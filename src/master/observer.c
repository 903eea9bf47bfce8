#include "master/observer.h"

#include "base/clock.h"

void observer_notice(struct observer *observer, const char *format, va_list arguments)
{
    struct buffer text = {0};
    buffer_vprintf(&text, format, arguments);
    observer->notice(observer, buffer_text(&text));
    buffer_free(&text);
}

struct job_ending bare_ending(enum exit_status status, const char *cause)
{
    static const struct job_state no_job;
    static const struct counters no_counters;
    return (struct job_ending){status, cause, &no_job, .counters = &no_counters};
}

void observer_end_without_master(struct observer *observer, enum exit_status status,
                                 const char *cause, int64_t launch_time)
{
    struct job_ending ending = bare_ending(status, cause);
    ending.elapsed = clock_read(CLOCK_REALTIME) - launch_time;
    ending.lost_ranks = true;
    observer->ended(observer, &ending);
}
