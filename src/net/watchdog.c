#include "net/watchdog.h"

#include "base/clock.h"
#include "base/system/helper_thread.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

#define TICK (200 * MILLISECOND)

/* A process has one MPI, and so one watchdog. */
static _Atomic uint64_t crossings; /* odd while inside MPI */
static _Atomic int64_t patience = INT64_MAX;
static _Atomic int status_on_exit;

/* It counts its own ticks and not the clock's, so time spent stopped by a signal is not held
 * against MPI. */
static void *watch(void *unused)
{
    (void)unused;
    for (int64_t stuck = 0; stuck < patience;) {
        uint64_t before = crossings;
        clock_sleep(TICK);
        stuck = before % 2 && before == crossings ? stuck + TICK : 0;
    }
    _exit(status_on_exit);
}

int watchdog_start(struct error *error)
{
    pthread_t thread;
    if ((errno = start_quiet_thread(&thread, watch, NULL)))
        return error_system(error, "cannot start the watchdog");
    pthread_detach(thread);
    return 0;
}

void watchdog_set(int64_t limit, int exit_status)
{
    status_on_exit = exit_status;
    patience = limit;
}

void watchdog_enter(void)
{
    crossings++;
}

void watchdog_leave(void)
{
    crossings++;
}
